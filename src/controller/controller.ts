// Runs the reconcilers, each with its own work queue, while this replica is the leader.
import { setMaxListeners } from 'node:events';
import { Counter, Gauge, Histogram } from 'prom-client';
import { hasCode } from '../kube/errors.js';
import { WorkQueue } from '../kube/work-queue.js';
import { messageOf } from '../util/errors.js';
import { SetMap } from '../util/set-map.js';
import { aborted } from '../util/waiting.js';
import { bindingCleanupReconciler } from './binding-cleanup.js';
import { createReconcileContext, type ReconcileContext } from './context.js';
import { cronJobSuspensionReconciler } from './cron-job-suspension.js';
import { estimatorServiceReconciler } from './estimator-services.js';
import { groupReconciler } from './group/reconciler.js';
import { HostCache } from './host-cache.js';
import { hostFinalizerReconciler } from './host-finalizer.js';
import { hostWorkReconciler } from './host-works.js';
import { nodeLabelReconciler } from './node-labels.js';
import { receiptReconciler } from './receipts.js';
import type { QueueName, Reconciler } from './reconciler.js';
import { retainedCopyReconciler } from './retained/reconciler.js';
import type { RetainedState } from './retained/returning-groups.js';
import { hostScanReconciler } from './retained/scan.js';
import { templateRetryReconciler } from './retries/templates.js';
import { workRetryReconciler } from './retries/works.js';
import { setReconciler } from './set/reconciler.js';
import type { ControllerSettings } from './settings.js';

export type { ControllerSettings };

type Queues = Map<QueueName, WorkQueue>;

// Each host is a lane, so eight hosts can hang at once before any other has to wait.
const WORKERS = { workersPerLane: 8, workers: 72 };

function createReconcilers(
  ctx: ReconcileContext,
  outageAt: number | undefined,
): Record<QueueName, Reconciler> {
  const retained: RetainedState = { copies: new SetMap(), scannedGroups: new Set() };
  return {
    group: groupReconciler(ctx, retained),
    node: nodeLabelReconciler(ctx),
    set: setReconciler(ctx),
    host: hostFinalizerReconciler(ctx),
    service: estimatorServiceReconciler(ctx),
    receipt: receiptReconciler(ctx),
    scan: hostScanReconciler(ctx, retained),
    retained: retainedCopyReconciler(ctx, retained),
    binding: bindingCleanupReconciler(ctx, retained),
    closed: cronJobSuspensionReconciler(ctx),
    hostWork: hostWorkReconciler(ctx),
    works: workRetryReconciler(ctx, outageAt),
    templates: templateRetryReconciler(ctx, outageAt),
  };
}

function startHostCaches({ fleet }: ControllerSettings): ReconcileContext['hostCacheOf'] {
  const hostCacheOf = fleet.perHost((host) => {
    const cache = new HostCache(host);
    for (const group of fleet.groups.values())
      if (group.spec.cluster === host.name) cache.onGroupChange(undefined, group, group.metadata.name);
    return cache;
  });
  fleet.groups.onChange((previous, current, name) => {
    for (const host of new Set([previous?.spec.cluster, current?.spec.cluster]))
      if (host !== undefined) hostCacheOf(host)?.onGroupChange(previous, current, name);
  });
  return hostCacheOf;
}

/** A standby's caches may be behind what the last leader acted on. Reconciling from them would restore old values. */
async function waitForCacheSync(ctx: ReconcileContext): Promise<void> {
  const { fleet, signal } = ctx;
  const shared = [fleet.storedGroups, fleet.sets, fleet.clusters].map((it) => it.catchUp());
  fleet.perHost(({ name }) => ctx.hostCacheOf(name)?.markPendingUntilCaughtUp(), signal);
  const own = [fleet.groups, ctx.services, ctx.policies, ctx.bindings].map((it) => it.whenSynced);
  await Promise.race([Promise.all([...shared, ...own]), aborted(signal)]);
}

function addEventHandlers(ctx: ReconcileContext, running: [Reconciler, WorkQueue][]): void {
  for (const [reconciler, queue] of running) reconciler.watch?.(queue);
  ctx.fleet.perHost((host) => {
    const cache = ctx.hostCacheOf(host.name);
    if (!cache) return;
    const signal = AbortSignal.any([ctx.signal, host.signal]);
    signal.addEventListener('abort', () => cache.removeAllListeners());
    for (const [reconciler, queue] of running) reconciler.watchHost?.(queue, cache, signal);
    void cache.pollSyncState(signal);
  }, ctx.signal);
}

/** Returns what a leader runs for one term: it reconciles until the signal aborts. */
export function createController(
  settings: ControllerSettings,
): (term: AbortSignal, outageAt: number | undefined) => Promise<void> {
  const { log, registry } = settings;
  const hostCacheOf = startHostCaches(settings);
  let activeQueues: Queues | undefined;
  const reconciles = new Counter({
    name: 'edgegroups_controller_reconciles_total',
    help: 'Reconciles, by result: done, stale (another write came first) or error.',
    labelNames: ['queue', 'result'],
    registers: [registry],
  });
  const durations = new Histogram({
    name: 'edgegroups_controller_reconcile_duration_seconds',
    help: 'How long one reconcile took.',
    labelNames: ['queue'],
    buckets: [0.001, 0.01, 0.1, 1, 10],
    registers: [registry],
  });
  new Gauge({
    name: 'edgegroups_controller_queue_depth',
    help: 'Keys that wait to be reconciled.',
    labelNames: ['queue'],
    registers: [registry],
    collect() {
      this.reset();
      for (const [queue, { depth }] of activeQueues ?? []) this.set({ queue }, depth);
    },
  });

  function createQueue(
    name: QueueName,
    reconciler: Reconciler,
    queues: Queues,
    signal: AbortSignal,
  ): WorkQueue {
    return new WorkQueue({
      ...WORKERS,
      signal,
      laneOf: (key) => reconciler.hostOf?.(key) ?? '',
      async work(key) {
        const stopTimer = durations.startTimer({ queue: name });
        const { requeueAfterMs, followUps = [] } = await reconciler.reconcile(key).finally(stopTimer);
        reconciles.inc({ queue: name, result: 'done' });
        if (requeueAfterMs !== undefined) queues.get(name)?.addAfter(key, requeueAfterMs);
        for (const { queue, key: next, afterMs } of followUps) {
          if (afterMs === undefined) queues.get(queue)?.add(next);
          else queues.get(queue)?.addAfter(next, afterMs);
        }
      },
      onFailure(key, error) {
        const isStale = hasCode(error, 409) || (hasCode(error, 404) && error.status.details?.name === key);
        reconciles.inc({ queue: name, result: isStale ? 'stale' : 'error' });
        log[isStale ? 'debug' : 'warn'](
          { [name]: key, error: messageOf(error) },
          'reconcile failed; retrying',
        );
      },
    });
  }

  return async (signal, outageAt) => {
    setMaxListeners(0, signal);
    const ctx = createReconcileContext(settings, hostCacheOf, signal);
    const reconcilers = Object.entries(createReconcilers(ctx, outageAt)) as [QueueName, Reconciler][];
    await waitForCacheSync(ctx);
    if (signal.aborted) return;
    const queues: Queues = new Map();
    const running = reconcilers.map(([name, reconciler]): [Reconciler, WorkQueue] => {
      const queue = createQueue(name, reconciler, queues, signal);
      queues.set(name, queue);
      return [reconciler, queue];
    });
    activeQueues = queues;
    addEventHandlers(ctx, running);
    await aborted(signal);
    activeQueues = undefined;
  };
}
