import type { RequestListener } from 'node:http';
import type { Registry } from 'prom-client';
import type { InterpreterThread } from './interpreter-thread.js';

/** Serves /healthz, /readyz and /metrics. A probe passes only if the interpreter's thread answers too. */
export function probesAndMetrics(
  registry: Registry,
  { rpc }: InterpreterThread,
  isReady: () => boolean,
): RequestListener {
  return ({ url = '' }, response) => {
    const reply = (code: number, text: string, type = 'text/plain'): void =>
      void response.writeHead(code, { 'content-type': type }).end(text);
    const [path] = url.split('?');
    if (path === '/healthz' || (path === '/readyz' && isReady()))
      void rpc.ping().then(() => reply(200, 'ok\n'));
    else if (path === '/readyz') reply(503, 'starting or stopping\n');
    else if (path === '/metrics')
      void Promise.all([registry.metrics(), rpc.metrics()]).then((texts) =>
        reply(200, texts.join('\n'), registry.contentType),
      );
    else reply(404, 'try /metrics, /healthz or /readyz\n');
  };
}
