// Karmada keeps a terminating Cluster for as long as any binding names it. Its scheduler removes the name only when it
// finds capacity for those replicas elsewhere, and never from a binding whose policy is deleted.
import { ignoreNotFound } from '../../kube/client.js';
import { bindingsOf, isAssigned, templateTitleOf, type Binding } from '../../kube/karmada/bindings.js';
import { workNamespaceOf, WORKS } from '../../kube/karmada/works.js';
import { keyOf } from '../../kube/resources.js';
import type { Cluster } from '../../kube/types.js';
import { joinTruncated } from '../../util/text.js';
import type { ReconcileContext } from '../context.js';

/** Time for the scheduler to move the replicas in one step. */
const SCHEDULER_GRACE_MS = 5000;
const RECHECK_MS = 2000;

const bindingsOn = (ctx: ReconcileContext, cluster: string): Binding[] =>
  ctx.bindings.values().filter((binding) => isAssigned(binding, cluster));

/** Removes a cluster from every binding. The scheduler places its replicas when there is capacity. */
export async function unassignCluster(ctx: ReconcileContext, cluster: string): Promise<void> {
  for (const { metadata, spec } of bindingsOn(ctx, cluster)) {
    const clusters = spec.clusters?.filter(({ name }) => name !== cluster);
    const patch = { metadata: { resourceVersion: metadata.resourceVersion }, spec: { clusters } };
    await ignoreNotFound(ctx.karmada.patch(bindingsOf(metadata), metadata, patch));
  }
}

/** Unblocks the deletion of a group's terminating Cluster. Returns what the deletion is waiting for. */
export async function finishClusterRemoval(
  ctx: ReconcileContext,
  { metadata }: Cluster,
): Promise<{ waitingFor: string; requeueAfterMs: number }> {
  const { name, deletionTimestamp = '' } = metadata;
  const bound = bindingsOn(ctx, name).map(templateTitleOf);
  const isOverdue = Date.now() - Date.parse(deletionTimestamp) > SCHEDULER_GRACE_MS;
  if (isOverdue) await unassignCluster(ctx, name);
  if (bound.length > 0)
    return {
      waitingFor: `Karmada to take ${joinTruncated(bound.sort())} off the Cluster`,
      requeueAfterMs: RECHECK_MS,
    };
  const works = isOverdue ? await ctx.karmada.list(WORKS, { namespace: workNamespaceOf(name) }) : [];
  const remaining = works
    .flatMap(({ spec }) => spec.workload?.manifests ?? [])
    .map((it) => `${it.kind} ${keyOf(it.metadata)}`);
  const waitingFor =
    remaining.length > 0
      ? `Karmada to let go of ${joinTruncated(remaining.sort())}`
      : 'Karmada to remove the Cluster';
  return { waitingFor, requeueAfterMs: SCHEDULER_GRACE_MS };
}
