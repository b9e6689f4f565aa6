import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Sandbox } from './sandbox.js';

/** An HTTPS server in the test's own process, with the sandbox's certificate, until the sandbox stops. */
export async function listenOnLoopback(sandbox: Sandbox, handler: RequestListener) {
  const [cert, key] = ['crt', 'key'].map((it) => readFileSync(sandbox.path(`pki/tls.${it}`)));
  const server = createServer({ cert, key }, handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  sandbox.onStop(() => server.close().closeAllConnections());
  return { server, port: (server.address() as AddressInfo).port };
}
