import { once, setMaxListeners } from 'node:events';
import type { RequestListener } from 'node:http';
import type { Logger } from 'pino';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { sleep } from '../util/waiting.js';
import { Certificates, readCertDir } from './certificates.js';
import { snapshotEstimator } from './estimator-wiring.js';
import { listenGrpc } from './grpc-listener.js';
import { tuneHeap } from './heap.js';
import { HookThread } from './hook-thread.js';
import { listenHttp, plainServer, type ListenAddress } from './listeners.js';
import { createLog } from './log.js';
import type { ServeOptions } from './options.js';
import type { Backend, Runtime } from './serve-live.js';

export interface Serving {
  webhookPort: number;
  estimatorPort: number;
  /** Answers the calls under way, then stops. */
  stop(): Promise<void>;
}

// Within Kubernetes' default grace period of 30 s, after the chart's preStop wait.
const DRAIN_MS = 15_000;

function probesAndMetrics(registry: Registry, hooks: HookThread, isReady: () => boolean): RequestListener {
  return ({ url = '' }, response) => {
    const reply = (code: number, text: string, type = 'text/plain'): void =>
      void response.writeHead(code, { 'content-type': type }).end(text);
    const [path] = url.split('?');
    if (path === '/healthz' || (path === '/readyz' && isReady()))
      void hooks.ask('ping').then(() => reply(200, 'ok\n'));
    else if (path === '/readyz') reply(503, 'starting or stopping\n');
    else if (path === '/metrics')
      void Promise.all([registry.metrics(), hooks.ask('metrics')]).then((texts) =>
        reply(200, texts.join('\n'), registry.contentType),
      );
    else reply(404, 'try /metrics, /healthz or /readyz\n');
  };
}

async function backendFor(options: ServeOptions, runtime: Runtime): Promise<Backend> {
  if (options.snapshot === undefined) return (await import('./serve-live.js')).liveBackend(options, runtime);
  const estimator = await snapshotEstimator(options.snapshot, { ...runtime, rule: options.rule });
  return { estimator, whenReady: Promise.resolve() };
}

/** Starts every part. Probes listen first, and hooks before a leader can register them. */
export async function serve(options: ServeOptions, log: Logger): Promise<Serving> {
  const running = new AbortController();
  setMaxListeners(0, running.signal);
  const signals = { log, registry: new Registry() };
  collectDefaultMetrics({ register: signals.registry });
  const certificates = new Certificates(await readCertDir(options.certDir));
  void certificates.follow(options.certDir, signals, running.signal);
  const at = (port: number): ListenAddress => ({ host: options.bindAddress, port });

  const hooks = new HookThread(at(options.webhookPort), certificates, log.level);

  let phase: 'starting' | 'ready' | 'stopping' = 'starting';
  const probeServer = plainServer(probesAndMetrics(signals.registry, hooks, () => phase === 'ready'));
  const probes = await listenHttp(probeServer, at(options.metricsPort));
  const backend = await backendFor(options, { ...signals, certificates, signal: running.signal });
  const webhookPort = await hooks.ask('listen');
  const estimator = await listenGrpc(backend.estimator, certificates, at(options.estimatorPort));
  const ports = { webhookPort, estimatorPort: estimator.port };
  const stopBackend = await backend.start?.(ports);
  void backend.whenReady.then(() => {
    if (phase !== 'starting') return;
    phase = 'ready';
    log.info({ ...ports, metricsPort: probes.port }, 'ready');
  });

  return {
    ...ports,
    async stop() {
      phase = 'stopping';
      await Promise.all([hooks.ask('drain'), estimator.drain(), stopBackend?.()]);
      running.abort();
      await probes.drain();
      await hooks.end();
    },
  };
}

export async function serveUntilSignal(options: ServeOptions): Promise<void> {
  tuneHeap();
  const log = createLog(options.logLevel);
  const serving = await serve(options, log);
  await Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  log.info('draining');
  await Promise.race([serving.stop(), sleep(DRAIN_MS)]);
  log.info('stopped');
  process.exit(0);
}
