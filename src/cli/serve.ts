import { once, setMaxListeners } from 'node:events';
import type { RequestListener } from 'node:http';
import { pino, type Logger } from 'pino';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { createInterpreter } from '../interpreter/app.js';
import { pause } from '../kube/waiting.js';
import { Certificates } from './certificates.js';
import { snapshotEstimator } from './estimator-wiring.js';
import { tuneHeap } from './heap.js';
import { listenGrpc, listenHttp, plainServer, secureServer, type Binding } from './listeners.js';
import type { Backend, Runtime } from './serve-live.js';
import type { ServeOptions } from './serve-options.js';

export interface Serving {
  webhookPort: number;
  estimatorPort: number;
  /** Answers the calls under way, then stops. */
  stop(): Promise<void>;
}

// Within Kubernetes' default grace period of 30 s, after the chart's preStop wait.
const DRAIN_MS = 15_000;

function probesAndMetrics(registry: Registry, isReady: () => boolean): RequestListener {
  return ({ url = '' }, response) => {
    const reply = (code: number, text: string, type = 'text/plain'): void =>
      void response.writeHead(code, { 'content-type': type }).end(text);
    const [path] = url.split('?');
    if (path === '/healthz' || (path === '/readyz' && isReady())) reply(200, 'ok\n');
    else if (path === '/readyz') reply(503, 'starting or stopping\n');
    else if (path === '/metrics')
      void registry.metrics().then((text) => reply(200, text, registry.contentType));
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
  const certificates = await Certificates.load(options.certDir);
  void certificates.follow(signals, running.signal);
  const at = (port: number): Binding => ({ host: options.bindAddress, port });

  let phase: 'starting' | 'ready' | 'stopping' = 'starting';
  const probeServer = plainServer(probesAndMetrics(signals.registry, () => phase === 'ready'));
  const probes = await listenHttp(probeServer, at(options.metricsPort));
  const backend = await backendFor(options, { ...signals, certificates, signal: running.signal });
  const hooks = await listenHttp(
    secureServer(certificates, createInterpreter(signals)),
    at(options.webhookPort),
  );
  const estimator = await listenGrpc(backend.estimator, certificates, at(options.estimatorPort));
  const ports = { webhookPort: hooks.port, estimatorPort: estimator.port };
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
      await Promise.all([hooks.drain(), estimator.drain(), stopBackend?.()]);
      running.abort();
      await probes.drain();
    },
  };
}

export async function serveUntilSignal(options: ServeOptions): Promise<void> {
  tuneHeap();
  const log = pino({
    level: options.logLevel,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
  });
  const serving = await serve(options, log);
  await Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  log.info('draining');
  await Promise.race([serving.stop(), pause(DRAIN_MS)]);
  log.info('stopped');
  process.exit(0);
}
