// A finalizer keeps a host's Cluster, and with it the host's credentials, until its groups have been torn down.
import { GROUP_FINALIZER, HOST_FINALIZER, SET_FINALIZER } from '../api/labels.js';
import { hasFinalizer, isTerminating } from '../kube/objects.js';
import { CLUSTERS } from '../kube/resources.js';
import type { ReconcileContext } from './context.js';
import { onClusterSpecChange, onGroupServingChange } from './handlers.js';
import { DONE, type Reconciler, type ReconcileResult } from './reconciler.js';
import { setFinalizer } from './writes.js';

async function reconcileHost(ctx: ReconcileContext, name: string): Promise<ReconcileResult> {
  const { fleet, karmada } = ctx;
  const host = fleet.clusters.get(name);
  if (!host || !fleet.isOurs(name)) return DONE;
  const present =
    ctx.groupsOfHost(name).some((group) => hasFinalizer(group, GROUP_FINALIZER)) ||
    [...fleet.sets.values()].some((set) => set.spec.cluster === name && hasFinalizer(set, SET_FINALIZER));
  // No finalizer can be added to an object that is already being deleted.
  if (!(present && isTerminating(host)))
    await setFinalizer(karmada, CLUSTERS, host, { finalizer: HOST_FINALIZER, present });
  return DONE;
}

/** The key is a host's name. */
export function hostFinalizerReconciler(ctx: ReconcileContext): Reconciler {
  return {
    reconcile: (host) => reconcileHost(ctx, host),
    watch(queue) {
      onGroupServingChange(ctx, (host) => queue.add(host));
      onClusterSpecChange(ctx, (cluster) => queue.add(cluster));
      ctx.fleet.sets.onChange((previous, current) => {
        for (const set of [previous, current]) if (set) queue.add(set.spec.cluster);
      }, ctx.signal);
    },
  };
}
