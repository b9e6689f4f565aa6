// Runs the reconcilers, each with its own work queue, while this replica is the leader.
import { setMaxListeners } from 'node:events';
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
import { createQueueStarter, type Queues, type Reconcilers } from './queues.js';
import { receiptReconciler } from './receipts.js';
import type { QueueName } from './reconciler.js';
import { retainedCopyReconciler } from './retained/reconciler.js';
import type { RetainedState } from './retained/returning-groups.js';
import { hostScanReconciler } from './retained/scan.js';
import { templateRetryReconciler } from './retries/templates.js';
import { workRetryReconciler } from './retries/works.js';
import { setReconciler } from './set/reconciler.js';
import type { ControllerSettings } from './settings.js';

export type { ControllerSettings };

function createReconcilers(ctx: ReconcileContext, outageAt: number | undefined): Reconcilers {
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

function addEventHandlers(ctx: ReconcileContext, reconcilers: Reconcilers, queues: Queues): void {
  const names = Object.keys(reconcilers) as QueueName[];
  for (const name of names) reconcilers[name].watch?.(queues[name]);
  ctx.fleet.perHost((host) => {
    const cache = ctx.hostCacheOf(host.name);
    if (!cache) return;
    const signal = AbortSignal.any([ctx.signal, host.signal]);
    signal.addEventListener('abort', () => cache.removeAllListeners());
    for (const name of names) reconcilers[name].watchHost?.(queues[name], cache, signal);
    void cache.pollSyncState(signal);
  }, ctx.signal);
}

/** Returns what a leader runs for one term: it reconciles until the signal aborts. */
export function createController(
  settings: ControllerSettings,
): (term: AbortSignal, outageAt: number | undefined) => Promise<void> {
  const hostCacheOf = startHostCaches(settings);
  const startQueues = createQueueStarter(settings);
  return async (signal, outageAt) => {
    setMaxListeners(0, signal);
    const ctx = createReconcileContext(settings, hostCacheOf, signal);
    const reconcilers = createReconcilers(ctx, outageAt);
    await waitForCacheSync(ctx);
    if (signal.aborted) return;
    addEventHandlers(ctx, reconcilers, startQueues(reconcilers, signal));
    await aborted(signal);
  };
}
