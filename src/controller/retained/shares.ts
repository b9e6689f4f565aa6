// Assigns a binding's unplaced replicas to the returning groups that still run them.
import { formatTime, mergeConditions } from '../../kube/conditions.js';
import { bindingsOf, type AssignedCluster, type Binding } from '../../kube/karmada/bindings.js';
import { isDivided, unassignedReplicas } from '../../kube/karmada/placement.js';
import type { KubeObject } from '../../kube/types.js';
import { sharesToRestore, type RetainedShare } from '../../retention/retained-copies.js';
import { valueAt } from '../../util/json-path.js';
import type { ReconcileContext } from '../context.js';
import { readIfUnmanaged, type HostCopy } from '../copies.js';
import { expectedCluster } from './returning-groups.js';

/** The cached binding of copies that all came from the same one. */
export function bindingOfCopies(
  { bindings }: ReconcileContext,
  [copy]: readonly HostCopy[],
): Binding | undefined {
  return copy?.origin.binding && bindings.get(copy.origin.binding);
}

function replicasIn(copy: KubeObject): number {
  return Number(valueAt(copy, ['spec', 'replicas']) ?? valueAt(copy, ['spec', 'parallelism']) ?? 1);
}

/** The scheduler skips a binding whose replicas all have a cluster, so it would never clear its last failure. */
async function markScheduled(ctx: ReconcileContext, binding: Binding): Promise<void> {
  if (!isDivided(binding) || unassignedReplicas(binding) !== 0) return;
  const message = 'edgegroups gave the replicas back to the groups that had retained them';
  const scheduled = { type: 'Scheduled', status: 'True', reason: 'Success', message };
  const conditions = mergeConditions(binding.status?.conditions, [scheduled]);
  const lastScheduledTime = formatTime();
  await ctx.karmada.patch(
    bindingsOf(binding.metadata),
    { ...binding.metadata, subresource: 'status' },
    { status: { conditions, lastScheduledTime } },
  );
}

/** Returns whether the binding was changed. */
export async function restoreShares(
  ctx: ReconcileContext,
  binding: Binding,
  copies: readonly HostCopy[],
): Promise<boolean> {
  const sharesOf = (copy: HostCopy, replicas: number): RetainedShare[] => {
    const cluster = expectedCluster(ctx, copy.host, copy.origin.group);
    return cluster ? [{ cluster, replicas, createdAt: copy.createdAt }] : [];
  };
  // Most bindings need no change, and assuming one replica for each copy shows that without reading any.
  const assumed = copies.flatMap((it) => sharesOf(it, 1));
  if (sharesToRestore(binding, assumed).length === 0) return false;
  const retained: RetainedShare[] = [];
  for (const copy of copies) {
    const current = await readIfUnmanaged(ctx, copy);
    if (typeof current === 'object') retained.push(...sharesOf(copy, replicasIn(current)));
  }
  const added = sharesToRestore(binding, retained);
  if (added.length === 0) return false;
  const clusters: AssignedCluster[] = [...(binding.spec.clusters ?? []), ...added];
  const { metadata } = binding;
  const patch = { metadata: { resourceVersion: metadata.resourceVersion }, spec: { clusters } };
  await markScheduled(ctx, await ctx.karmada.patch(bindingsOf(metadata), metadata, patch));
  return true;
}
