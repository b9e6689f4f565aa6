// The components that need Karmada's API server: the caches, their estimator, the gateway and the controller.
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
import { estimatorCallRecorder } from './estimator-calls.js';
import { liveEstimator } from './estimator-wiring.js';
import { registerFleetMetrics } from './fleet-metrics.js';
import { createLeader, type RunForLeader } from './leader.js';
import type { ServeOptions } from './options.js';

interface LiveComponents {
  gateway: ReturnType<typeof createGateway>;
  createLeader(ports: Record<'webhookPort' | 'estimatorPort' | 'gatewayPort', number>): RunForLeader;
  /** Resolves when the caches have synced. */
  startCaches(): Promise<void>;
}

interface Runtime extends Telemetry {
  certificates: Certificates;
  /** Aborts when the last call has been answered. */
  signal: AbortSignal;
}

// A host that has not synced by then is left out of readiness, and answered for with 503 and -1.
const HOST_SYNC_TIMEOUT_MS = 60_000;

async function startCaches(fleet: LiveFleet, signal: AbortSignal): Promise<void> {
  fleet.start();
  await Promise.all([fleet.groups.whenSynced, fleet.clusters.whenSynced]);
  const deadline = performance.now() + HOST_SYNC_TIMEOUT_MS;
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

export async function createLiveComponents(
  options: ServeOptions,
  { certificates, signal, ...telemetry }: Runtime,
): Promise<{ estimator: GrpcServer; live?: LiveComponents }> {
  const { bindAddress, advertiseHost = bindAddress, namespace, rule } = options;
  const { log, registry } = telemetry;
  if (advertiseHost === '0.0.0.0' || isIPv6(advertiseHost))
    throw new Error('--advertise-host is needed: the name by which Karmada calls us');
  const apiCalls = new Counter({
    name: 'edgegroups_api_requests_total',
    help: "This service's own calls to Karmada and to hosts.",
    labelNames: ['api', 'method', 'code'],
    registers: [registry],
  });
  const countFor = (api: string) => (method: string, code: number) => apiCalls.inc({ api, method, code });
  const karmada = new Client(await kubeconfigEndpoint(options), countFor('karmada'));
  const fleet = new LiveFleet(karmada, { ...options, log, signal, onHostResponse: countFor('host') });

  const onCall = estimatorCallRecorder(karmada, namespace, log, signal);
  const { server: estimator, summaryOf } = await liveEstimator(fleet, { ...telemetry, rule, onCall });
  registerFleetMetrics(fleet, summaryOf, registry);
  const controllerSettings = {
    ...options,
    ...telemetry,
    advertiseHost,
    fleet,
    summaryOf,
    ca: caOf(certificates),
  };
  return {
    estimator,
    live: {
      gateway: createGateway(fleet, namespace, telemetry),
      createLeader: (ports) => createLeader({ ...controllerSettings, ...ports }),
      startCaches: () => startCaches(fleet, signal),
    },
  };
}
