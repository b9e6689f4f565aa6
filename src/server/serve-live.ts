import { isIPv6 } from 'node:net';
import type { Server as GrpcServer } from '@grpc/grpc-js';
import { Counter } from 'prom-client';
import type { ControllerSettings } from '../controller/controller.js';
import { LiveFleet } from '../fleet/live-fleet.js';
import { createGateway } from '../gateway/gateway.js';
import { Client } from '../kube/client.js';
import { kubeconfigEndpoint } from '../kube/kubeconfig.js';
import type { Telemetry } from '../util/telemetry.js';
import { sleep } from '../util/waiting.js';
import type { Certificates } from './certificates.js';
import { recordEstimatorCalls } from './estimator-calls.js';
import { prepareLiveEstimator } from './estimator-wiring.js';
import { reportFleet } from './fleet-metrics.js';
import { runForLeader } from './leader.js';
import { listenHttp, secureServer } from './listeners.js';
import type { ServeOptions } from './options.js';

export interface Backend {
  estimator: GrpcServer;
  whenReady: Promise<void>;
  /** Called once the other ports listen. Returns how to stop. */
  start?(ports: { webhookPort: number; estimatorPort: number }): Promise<() => Promise<void>>;
}

export interface Runtime extends Telemetry {
  certificates: Certificates;
  /** Aborts when the last call has been answered. */
  signal: AbortSignal;
}

// A host that has not been read by then is left out of readiness, and answered with 503 and -1.
const HOST_PATIENCE_MS = 60_000;

async function untilReady(fleet: LiveFleet, signal: AbortSignal): Promise<void> {
  await Promise.all([fleet.groups.whenSynced, fleet.clusters.whenSynced]);
  const deadline = performance.now() + HOST_PATIENCE_MS;
  const isLoading = (): boolean => fleet.hosts().some(({ source }) => source.isLoading());
  while (isLoading() && performance.now() < deadline && !signal.aborted) await sleep(50, signal);
}

function caOf(certificates: Certificates): ControllerSettings['ca'] {
  return {
    current: () => certificates.current.ca,
    onChange(listener, signal) {
      certificates.on('change', listener);
      signal.addEventListener('abort', () => certificates.off('change', listener), { once: true });
    },
  };
}

/** The parts that need Karmada's API server: the fleet, its estimator, the gateway and the controller. */
export async function liveBackend(options: ServeOptions, runtime: Runtime): Promise<Backend> {
  const { certificates, signal, ...signals } = runtime;
  const { bindAddress, advertiseHost = bindAddress } = options;
  if (advertiseHost === '0.0.0.0' || isIPv6(advertiseHost))
    throw new Error('--advertise-host is needed: the name by which Karmada calls us');
  const apiCalls = new Counter({
    name: 'edgegroups_api_requests_total',
    help: "This service's own calls to Karmada and to hosts.",
    labelNames: ['api', 'method', 'code'],
    registers: [signals.registry],
  });
  const countFor = (api: string) => (method: string, code: number) => apiCalls.inc({ api, method, code });
  const karmada = new Client(await kubeconfigEndpoint(options), countFor('karmada'));
  const attachEstimator = await prepareLiveEstimator({ ...signals, rule: options.rule, signal });

  const fleet = new LiveFleet(karmada, {
    ...options,
    log: signals.log,
    signal,
    onHostAnswer: countFor('host'),
  });
  const { server: estimator, summaryOf } = attachEstimator(fleet);
  const gateway = createGateway(fleet, options.namespace, signals);
  const whenReady = untilReady(fleet, signal);
  reportFleet(fleet, summaryOf, signals.registry);
  void recordEstimatorCalls(karmada, options.namespace, signals, signal);

  return {
    estimator,
    whenReady,
    async start(ports) {
      const server = secureServer(certificates, gateway.request).on('upgrade', gateway.upgrade);
      const listener = await listenHttp(server, { host: bindAddress, port: options.gatewayPort });
      const resign = new AbortController();
      const address = { ...ports, advertiseHost, gatewayPort: listener.port };
      const campaign = runForLeader(
        { ...options, ...signals, ...address, fleet, summaryOf, whenReady, ca: caOf(certificates) },
        resign.signal,
      );
      fleet.start();
      return async () => {
        resign.abort();
        const drained = listener.drain();
        gateway.endStreams();
        await Promise.all([drained, campaign]);
      };
    },
  };
}
