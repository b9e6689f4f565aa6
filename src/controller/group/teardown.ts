// Removes a group from Karmada, because the group is being deleted or its host is leaving.
import { GROUP_FINALIZER, SET_LABEL } from '../../api/labels.js';
import { NODE_GROUPS, type NodeGroup } from '../../api/node-group.js';
import { isClusterOf } from '../../groups/group-cluster.js';
import { groupForLabelValue, labelValueOfGroup } from '../../groups/set-groups.js';
import { isTerminating } from '../../kube/objects.js';
import { CLUSTERS } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import { sleep } from '../../util/waiting.js';
import { recordEvent } from '../events.js';
import { readyCondition } from '../ready-condition.js';
import { DONE } from '../reconciler.js';
import { isCrdBeingDeleted, setFinalizer } from '../writes.js';
import { removeAgent } from './agent.js';
import { finishClusterRemoval, unassignCluster } from './cluster-removal.js';
import type { GroupContext } from './context.js';
import { deleteGroupFromHost } from './host-cleanup.js';
import { removePolicies } from './overrides.js';
import { removeSecrets } from './secrets.js';
import type { GroupResult } from './status.js';

// Time for every replica's gateway to learn of a changed deletionPolicy.
const POLICY_PROPAGATION_MS = 2000;
const HOST_CLEANUP_INTERVAL_MS = 2000;

function terminating(waitingFor: string, requeueAfterMs?: number): GroupResult {
  return {
    status: { ready: readyCondition('False', 'Terminating', `waiting for ${waitingFor}`) },
    requeueAfterMs,
  };
}

/** A set's template takes a while to reach its groups, and never reaches one that is already being deleted. */
function isRetainedBySet({ fleet }: GroupContext, group: NodeGroup): boolean {
  const set = fleet.sets.get(labelOf(group.metadata.labels, SET_LABEL) ?? '');
  const value = set && labelValueOfGroup(set, group);
  return (
    set !== undefined &&
    value !== undefined &&
    groupForLabelValue(set, value, group).spec.deletionPolicy !== 'Delete'
  );
}

/** Changes Delete to Retain if nobody has asked for the workloads to be deleted. Returns whether it did. */
async function retainIfDeleteIsUnintended(ctx: GroupContext, group: NodeGroup): Promise<boolean> {
  if (group.spec.deletionPolicy !== 'Delete') return false;
  // Deleting the CRD deletes every group.
  if (!isRetainedBySet(ctx, group) && !(await isCrdBeingDeleted(ctx.karmada, NODE_GROUPS))) return false;
  await ctx.karmada.patch(NODE_GROUPS, group.metadata, { spec: { deletionPolicy: 'Retain' } });
  await sleep(POLICY_PROPAGATION_MS, ctx.signal);
  return true;
}

/** Returns what it is waiting for, or undefined when it is done. */
async function cleanUpHost(ctx: GroupContext, group: NodeGroup): Promise<string | undefined> {
  const { cluster: host, deletionPolicy } = group.spec;
  if (deletionPolicy !== 'Delete' && ctx.syncMode === 'Push') return undefined;
  const cache = ctx.hostCacheOf(host);
  if (!cache) {
    await recordEvent(ctx, group, {
      type: 'Warning',
      reason: 'NotSwept',
      message: `the host ${host} is not joined, so nothing on it was removed`,
    });
    return undefined;
  }
  if (cache.syncState !== 'synced') return `the host ${host} to be reachable`;
  if (ctx.syncMode === 'Pull') await removeAgent(ctx, group, cache.host.client);
  return deletionPolicy === 'Delete' ? deleteGroupFromHost(ctx, group, cache) : undefined;
}

/** Takes the next step: deletes the Cluster, then cleans up the host, then removes the finalizer. */
export async function tearDownGroup(ctx: GroupContext, group: NodeGroup): Promise<GroupResult> {
  const { fleet, karmada } = ctx;
  const { name } = group.metadata;
  // The cache may not yet hold a Cluster that was just created.
  const cluster = fleet.clusters.get(name) ?? (await karmada.find(CLUSTERS, { name }));
  const hasCluster = cluster !== undefined && isClusterOf(group, cluster);
  if (await retainIfDeleteIsUnintended(ctx, group)) return DONE;
  if (hasCluster && isTerminating(cluster)) {
    const { waitingFor, requeueAfterMs } = await finishClusterRemoval(ctx, cluster);
    return terminating(waitingFor, requeueAfterMs);
  }
  ctx.signal.throwIfAborted();
  if (hasCluster) {
    await karmada.remove(CLUSTERS, cluster.metadata);
    return terminating('Karmada to remove the Cluster');
  }
  // A host scan may have restored the group's shares in bindings, although its Cluster was never created.
  if (!cluster) await unassignCluster(ctx, name);
  const waitingFor = await cleanUpHost(ctx, group);
  if (waitingFor !== undefined) return terminating(waitingFor, HOST_CLEANUP_INTERVAL_MS);
  await removePolicies(ctx, name);
  if (ctx.syncMode === 'Push') await removeSecrets(ctx, name, fleet.clusters.get(group.spec.cluster));
  await setFinalizer(karmada, NODE_GROUPS, group, { finalizer: GROUP_FINALIZER, present: false });
  return DONE;
}
