// Makes Karmada retry a group's Works after an outage.
import type { NodeGroup } from '../../api/node-group.js';
import { conditionOf } from '../../kube/conditions.js';
import { hasCode } from '../../kube/errors.js';
import { workNamespaceOf, WORKS, type Work } from '../../kube/karmada/works.js';
import { isTerminating } from '../../kube/objects.js';
import type { WorkQueue } from '../../kube/work-queue.js';
import type { ReconcileContext } from '../context.js';
import { DONE, type Reconciler, type ReconcileResult } from '../reconciler.js';
import { onGroupReadyAgain, OUTAGE_DETECTION_MS } from './outages.js';

// Karmada's own cache must first show that the Cluster is Ready.
const START_DELAY_MS = 500;
const INTERVAL_MS = 3000;
// Karmada's watch of a group can take a minute to reconnect. Until then its writes may be based on an old version.
const RECOVERY_MS = 60_000;

/** What is left to retry in one group. Times are from Date.now(). */
interface Recovery {
  /** Works that have changed since this time may never have been sent. Infinity after the first pass. */
  changedSince: number;
  until: number;
}

function hasFailed(work: Work): boolean {
  return (
    isTerminating(work) || (conditionOf(work, 'Applied')?.status !== 'True' && !work.spec.suspendDispatching)
  );
}

/** A Work's status does not say which of its generations was applied. */
function hasChangedSince({ metadata }: Work, time: number): boolean {
  return metadata.managedFields?.some((it) => !it.subresource && Date.parse(it.time ?? '') >= time) ?? false;
}

/** Karmada reconciles a Work only when its spec changes. For this field, absent and false mean the same. */
async function retryWork({ karmada }: ReconcileContext, { metadata, spec }: Work): Promise<void> {
  if (spec.suspendDispatching) return;
  const change = spec.suspendDispatching === undefined ? { op: 'add', value: false } : { op: 'remove' };
  const path = '/spec/suspendDispatching';
  const patch = [
    { op: 'test', path: '/metadata/generation', value: metadata.generation },
    { ...change, path },
  ];
  await karmada.patch(WORKS, metadata, patch).catch((error: unknown) => {
    // The Work was deleted or changed in the meantime, so it needs no retry.
    if (!hasCode(error, 404, 422)) throw error;
  });
}

async function retryWorks(
  ctx: ReconcileContext,
  recoveries: Map<string, Recovery>,
  group: string,
): Promise<ReconcileResult> {
  const recovery = recoveries.get(group);
  const cluster = ctx.fleet.clusters.get(group);
  // A Cluster that is not Ready gets a new recovery when it turns Ready. A terminating one drops its Works either way.
  if (!recovery || (conditionOf(cluster, 'Ready')?.status !== 'True' && !isTerminating(cluster))) return DONE;
  const { changedSince, until } = recovery;
  const works = await ctx.karmada.list(WORKS, { namespace: workNamespaceOf(group), fromCache: true });
  const due = works.filter((work) => hasFailed(work) || hasChangedSince(work, changedSince));
  for (const work of due) await retryWork(ctx, work);
  if (recoveries.get(group) !== recovery) return DONE;
  if (due.length === 0 || Date.now() > until) {
    recoveries.delete(group);
    return DONE;
  }
  recoveries.set(group, { changedSince: Infinity, until });
  return { requeueAfterMs: INTERVAL_MS };
}

/** The key is a group's name. `outageAt` is when a replica last ran, if none has run between then and this one. */
export function workRetryReconciler(ctx: ReconcileContext, outageAt: number | undefined): Reconciler {
  const recoveries = new Map<string, Recovery>();

  /** Retries the group's failed Works. Given the time at which an outage was noticed, also retries the changed ones. */
  function startRecovery(queue: WorkQueue, group: string, noticedAt = Infinity): void {
    const changedSince = Math.min(
      noticedAt - OUTAGE_DETECTION_MS,
      recoveries.get(group)?.changedSince ?? Infinity,
    );
    recoveries.set(group, { changedSince, until: Date.now() + RECOVERY_MS });
    queue.addAfter(group, START_DELAY_MS);
  }

  function startRecoveries(queue: WorkQueue, groups: Iterable<NodeGroup>, noticedAt?: number): void {
    for (const group of groups) if (ctx.serves(group)) startRecovery(queue, group.metadata.name, noticedAt);
  }

  return {
    reconcile: (group) => retryWorks(ctx, recoveries, group),
    watch(queue) {
      ctx.fleet.clusters.onChange((_previous, current, name) => {
        if (!current) recoveries.delete(name);
      }, ctx.signal);
      onGroupReadyAgain(ctx, (group, noticedAt) => startRecovery(queue, group, noticedAt));
      // Even without an outage: the last leader's gateway may have failed calls, and its recoveries are lost.
      startRecoveries(queue, ctx.fleet.groups.values(), outageAt);
    },
    watchHost(queue, cache, signal) {
      const { name: host, health } = cache.host;
      cache.namespaces.onChange((previous, current) => {
        // If someone deleted the namespace on the host, Karmada could not recreate its objects while it was terminating.
        if (previous && !current && ctx.serves(ctx.groupOn(host, previous.group)))
          startRecovery(queue, previous.group);
      }, signal);
      let downAt = Date.now();
      const onHealthChange = (): void => {
        if (health.failure !== undefined) downAt = Date.now();
        else startRecoveries(queue, ctx.groupsOfHost(host), downAt);
      };
      health.on('change', onHealthChange);
      signal.addEventListener('abort', () => health.off('change', onHealthChange));
    },
  };
}
