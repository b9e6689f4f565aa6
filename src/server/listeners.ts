import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo, Server } from 'node:net';
import type { SecureContextOptions } from 'node:tls';
import type { Certificates } from './certificates.js';
import { refuseStalledBodies, SWEEP_MS } from './stalled-requests.js';

export interface Listener {
  port: number;
  /** Stops accepting, and resolves when the calls in flight have ended. */
  drain: () => Promise<void>;
}

export interface ListenAddress {
  host: string;
  port: number;
}

// Karmada holds about one connection per group and watched kind: 1,000 groups with 30 kinds.
const MAX_CONNECTIONS = 32_768;
// Room for one lost packet, which TCP sends again after a second.
export const HANDSHAKE_TIMEOUT_MS = 1800;

const HTTP_LIMITS = {
  headersTimeout: 1500,
  // Karmada itself gives up on a call after 32 s.
  requestTimeout: 35_000,
  connectionsCheckingInterval: SWEEP_MS,
  // Longer than the 90 s for which a Go client keeps an idle connection, so that it is the one to close.
  keepAliveTimeout: 95_000,
};

export async function listen(server: Server, address: ListenAddress): Promise<number> {
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen({ ...address, backlog: 4096 }), 'listening');
  return (server.address() as AddressInfo).port;
}

export async function listenHttp(server: http.Server, address: ListenAddress): Promise<Listener> {
  refuseStalledBodies(server);
  return {
    port: await listen(server, address),
    async drain() {
      // close() drops only the connections that are idle at that moment.
      const sweep = setInterval(() => server.closeIdleConnections(), 100);
      await once(server.close(), 'close');
      clearInterval(sweep);
    },
  };
}

export function plainServer(handler: http.RequestListener): http.Server {
  return http.createServer(HTTP_LIMITS, handler);
}

export function secureServer(certificates: Certificates, handler: http.RequestListener): https.Server {
  const identity = (): SecureContextOptions => ({ ...certificates.current, ca: undefined });
  const server = https.createServer(
    { ...HTTP_LIMITS, ...identity(), handshakeTimeout: HANDSHAKE_TIMEOUT_MS },
    handler,
  );
  certificates.on('change', () => server.setSecureContext(identity()));
  return server;
}
