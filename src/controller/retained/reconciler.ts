// Follows each retained copy of a returning group until Karmada adopts it, or removes it once its workload runs
// elsewhere. A copy whose template is missing stays, because Karmada may have lost its data.
import { conditionOf } from '../../kube/conditions.js';
import { bindingsOf, type Binding } from '../../kube/karmada/bindings.js';
import { isTerminating } from '../../kube/objects.js';
import { keyOf } from '../../kube/resources.js';
import type { Cluster } from '../../kube/types.js';
import { runsElsewhere } from '../../retention/retained-copies.js';
import type { ReconcileContext } from '../context.js';
import { readIfUnmanaged, removeCopy, type HostCopy } from '../copies.js';
import { recordEvent } from '../events.js';
import { DEBOUNCE_MS, hasChanged } from '../handlers.js';
import { DONE, type Reconciler, type ReconcileResult } from '../reconciler.js';
import { expectedCluster, type RetainedState } from './returning-groups.js';
import { bindingOfCopies, restoreShares } from './shares.js';

/** Decides from the cache first, and confirms with a fresh read of the binding. */
async function isSafeToRemove(
  ctx: ReconcileContext,
  binding: Binding,
  copy: HostCopy,
  cluster: Cluster,
): Promise<boolean> {
  const runsElsewhereBy = (it: Binding | undefined): boolean =>
    it !== undefined &&
    it.spec.resource.uid === copy.origin.templateUid &&
    runsElsewhere(it, { cluster, createdAt: copy.createdAt }, ctx.bindings.get);
  return (
    runsElsewhereBy(binding) &&
    runsElsewhereBy(await ctx.karmada.find(bindingsOf(binding.metadata), binding.metadata))
  );
}

function isAppliedIn({ status }: Binding, cluster: string): boolean {
  return status?.aggregatedStatus?.some((it) => it.clusterName === cluster && it.applied) ?? false;
}

/** Returns true if the copy no longer needs to be followed. */
async function resolveCopy(ctx: ReconcileContext, binding: Binding, copy: HostCopy): Promise<boolean> {
  const { host, origin } = copy;
  const [group, cluster] = [ctx.groupOn(host, origin.group), expectedCluster(ctx, host, origin.group)];
  if (!group || !cluster) return true;
  if (conditionOf(cluster, 'Ready')?.status !== 'True') return false;
  if (isAppliedIn(binding, origin.group)) return true;
  if (!(await isSafeToRemove(ctx, binding, copy, cluster))) return false;
  const current = await readIfUnmanaged(ctx, copy);
  if (typeof current === 'object' && (await removeCopy(ctx, group, copy.resource, current))) {
    const message = `removed the retained ${copy.resource.kind} ${keyOf(copy.address)}, which Karmada has placed elsewhere`;
    await recordEvent(ctx, group, { type: 'Normal', reason: 'RetainedCopyRemoved', message });
  }
  return current !== 'managed';
}

async function reconcileCopies(
  ctx: ReconcileContext,
  retained: RetainedState,
  key: string,
): Promise<ReconcileResult> {
  const copies = [...retained.copies.get(key)];
  const binding = bindingOfCopies(ctx, copies);
  if (!binding || isTerminating(binding)) return DONE;
  const returned = copies.filter(({ origin }) => ctx.fleet.clusters.get(origin.group));
  if (await restoreShares(ctx, binding, returned)) return DONE;
  for (const copy of returned) if (await resolveCopy(ctx, binding, copy)) retained.copies.delete(key, copy);
  return DONE;
}

/** The key is a binding's `<namespace>/<name>`. The host scan enqueues each key first. */
export function retainedCopyReconciler(ctx: ReconcileContext, retained: RetainedState): Reconciler {
  return {
    reconcile: (key) => reconcileCopies(ctx, retained, key),
    watch(queue) {
      const enqueueAll = (prefix = ''): void => {
        for (const key of retained.copies.keys())
          if (key.startsWith(prefix)) queue.addAfter(key, DEBOUNCE_MS);
      };
      ctx.bindings.onChange((_previous, current) => {
        // What happens to a dependency follows from the bindings that require it, which are in its namespace.
        if (current) enqueueAll(keyOf({ namespace: current.metadata.namespace, name: '' }));
      });
      ctx.fleet.clusters.onChange((previous, current, name) => {
        if (!ctx.serves(ctx.fleet.groups.get(name))) return;
        if (hasChanged(previous, current, (it) => [conditionOf(it, 'Ready')?.status, it.metadata.generation]))
          enqueueAll();
      }, ctx.signal);
    },
  };
}
