import { Agent } from 'node:https';
import { createSecureContext } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import { HttpsProxyAgent } from 'hpagent';

/** How to reach an API server and verify its certificate. It holds no credentials. */
export interface Route {
  /** An https URL, which may have a path prefix. */
  server: string;
  ca?: string | undefined;
  serverName?: string | undefined;
  insecure?: boolean | undefined;
  proxy?: { url: string; headers?: Record<string, string> | undefined } | undefined;
}

export interface ClientCertificate {
  cert: string;
  key: string;
}

export interface Endpoint {
  route: Route;
  headers?: Record<string, string> | undefined;
  clientCertificate?: ClientCertificate | undefined;
}

/** Returns the current endpoint, so that credentials can rotate. Returns the same object while nothing changes. */
export type EndpointProvider = () => Endpoint | Promise<Endpoint>;

/** What https.request needs to reach a route over kept-alive connections. */
export interface Transport {
  agent: Agent;
  hostname: string;
  port: string;
  pathPrefix: string;
}

// Below the 90 s after which an API server closes an idle connection.
const IDLE_MS = 60_000;

export function createTransport(route: Route, clientCertificate?: ClientCertificate): Transport {
  const url = new URL(route.server);
  if (url.protocol !== 'https:') throw new Error(`the API server address ${route.server} is not https`);
  const options = {
    keepAlive: true,
    timeout: IDLE_MS,
    secureContext: createSecureContext({ ca: route.ca, ...clientCertificate }),
    rejectUnauthorized: route.insecure !== true,
    ...(route.serverName && { servername: route.serverName }),
  };
  const { proxy } = route;
  if (proxy && !/^https?:/.test(proxy.url))
    throw new Error(`the proxy for ${route.server} is not an HTTP or HTTPS proxy`);
  return {
    agent: proxy
      ? new HttpsProxyAgent({ ...options, proxy: proxy.url, proxyRequestOptions: { headers: proxy.headers } })
      : new Agent(options),
    hostname: url.hostname.replace(/^\[|\]$/g, ''),
    port: url.port,
    pathPrefix: url.pathname.replace(/\/$/, ''),
  };
}

/** Keeps one transport for as long as the route and the client certificate stay the same. */
export class TransportCache {
  #current?: { settings: unknown; transport: Transport };

  get(route: Route, clientCertificate?: ClientCertificate): Transport {
    const settings = [route, clientCertificate];
    // Requests in flight keep the old agent, whose connections close once they are idle.
    if (!this.#current || !isDeepStrictEqual(this.#current.settings, settings))
      this.#current = { settings, transport: createTransport(route, clientCertificate) };
    return this.#current.transport;
  }

  close(): void {
    this.#current?.transport.agent.destroy();
  }
}

/** Call this when a connection times out. The idle ones are probably dead too, and each would cost another timeout. */
export function dropIdleConnections({ freeSockets }: Agent): void {
  for (const socket of Object.values(freeSockets).flat()) socket?.destroy();
}
