// The one place that orders start-up, readiness, leadership and shutdown.
import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { Certificates, readCertDir } from './certificates.js';
import { snapshotEstimator } from './estimator-wiring.js';
import { listenGrpc } from './grpc-listener.js';
import { startInterpreterThread } from './interpreter-thread.js';
import { listenHttp, plainServer, secureServer, type ListenAddress } from './listeners.js';
import type { ServeOptions } from './options.js';
import { probesAndMetrics } from './probes.js';

export interface CallPorts {
  webhookPort: number;
  estimatorPort: number;
}

type StopStep = () => Promise<unknown>;

export class Manager {
  #phase: 'starting' | 'ready' | 'stopping' = 'starting';
  /** Aborts when shutdown begins, so that another replica can take the lease at once. */
  readonly #resign = new AbortController();
  /** Aborts when the last call has been answered. Caches and other background work run until then. */
  readonly #running = new AbortController();
  /** Each stops taking calls, and waits for those in flight. */
  readonly #drains: StopStep[] = [];
  /** Run in order, once all calls are answered. */
  readonly #closers: StopStep[] = [];

  constructor(
    private readonly options: ServeOptions,
    private readonly log: Logger,
  ) {
    setMaxListeners(0, this.#running.signal);
  }

  /** Resolves when every port listens. Readiness follows once the caches have synced. */
  async start(): Promise<CallPorts> {
    const { options, log } = this;
    const { signal } = this.#running;
    const registry = new Registry();
    collectDefaultMetrics({ register: registry });
    const at = (port: number): ListenAddress => ({ host: options.bindAddress, port });

    // 1. Certificates. Unusable ones stop the process before any port opens.
    const certificates = new Certificates(await readCertDir(options.certDir));
    void certificates.follow(options.certDir, { log, registry }, signal);

    // 2. Probes, so that the kubelet does not restart a replica that is still loading.
    const interpreter = startInterpreterThread(certificates, log.level);
    const handler = probesAndMetrics(registry, interpreter, () => this.#phase === 'ready');
    const probes = await listenHttp(plainServer(handler), at(options.metricsPort));
    this.#closers.push(probes.drain, () => interpreter.worker.terminate());

    // 3. Components. They subscribe to the caches, which stay empty until step 5.
    const runtime = { log, registry, certificates, signal };
    const { estimator, live } =
      options.snapshot === undefined
        ? await (await import('./live-components.js')).createLiveComponents(options, runtime)
        : { estimator: await snapshotEstimator(options.snapshot, { ...runtime, rule: options.rule }) };

    // 4. The ports that Karmada calls. They listen before a leader can register them.
    const webhookPort = await interpreter.rpc.listen(at(options.webhookPort));
    const grpc = await listenGrpc(estimator, certificates, at(options.estimatorPort));
    this.#drains.push(() => interpreter.rpc.drain(), grpc.drain);
    const ports = { webhookPort, estimatorPort: grpc.port };
    const becomeReady = (): void => {
      if (this.#phase !== 'starting') return;
      this.#phase = 'ready';
      log.info({ ...ports, metricsPort: probes.port }, 'ready');
    };
    if (!live) {
      becomeReady();
      return ports;
    }
    const server = secureServer(certificates, live.gateway.request).on('upgrade', live.gateway.upgrade);
    const gateway = await listenHttp(server, at(options.gatewayPort));
    const runForLeader = live.createLeader({ ...ports, gatewayPort: gateway.port });

    // 5. Caches, after the last subscriber, so that all subscribers share one watch for each kind.
    // 6. Readiness, once the caches have synced.
    const whenReady = live.startCaches().then(becomeReady);

    // 7. Leader election. The winner installs the CRDs at once, and reconciles only when it is ready.
    const election = runForLeader(whenReady, this.#resign.signal);
    this.#drains.push(() => {
      const drained = gateway.drain();
      live.gateway.endStreams();
      return Promise.all([drained, election]);
    });
    return ports;
  }

  /** Reports not ready, gives up the lease, answers the calls in flight, and then stops the rest. */
  async stop(): Promise<void> {
    this.#phase = 'stopping';
    this.#resign.abort();
    await Promise.all(this.#drains.map((drain) => drain()));
    this.#running.abort();
    for (const close of this.#closers) await close();
  }
}
