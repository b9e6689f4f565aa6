// Reconciles a NodeGroup. Each step depends only on stored state, so any leader can take the next one.
import min from 'lodash/min.js';
import { GROUP_FINALIZER, GROUP_LABEL } from '../../api/labels.js';
import { NODE_GROUPS, type NodeGroup } from '../../api/node-group.js';
import type { ClusterAccess } from '../../groups/group-cluster.js';
import { conditionOf } from '../../kube/conditions.js';
import { hasFinalizer, isTerminating } from '../../kube/objects.js';
import { labelOf } from '../../kube/selectors.js';
import type { ReconcileContext } from '../context.js';
import type { HostCache } from '../host-cache.js';
import { hostUnreachable, NotReadyError, readyCondition } from '../ready-condition.js';
import { DONE, type Reconciler, type ReconcileResult } from '../reconciler.js';
import type { RetainedState } from '../retained/returning-groups.js';
import { isRefusal, setFinalizer } from '../writes.js';
import { checkAgentSettings } from './agent.js';
import { checkClusterName, syncCluster, syncClusterWithoutNodes } from './cluster.js';
import { createGroupContext, type GroupContext } from './context.js';
import { watchGroups, watchNodesOfGroups } from './handlers.js';
import { syncOverrides } from './overrides.js';
import { syncSecrets } from './secrets.js';
import { writeGroupStatus, type GroupResult } from './status.js';
import { tearDownGroup } from './teardown.js';

const NOT_READY_RETRY_MS = 30_000;

/** Throws unless this installation can serve the group. */
function checkCanServe(ctx: GroupContext, group: NodeGroup): void {
  const { cluster: hostName, syncMode = 'Push' } = group.spec;
  const [host, cluster] = [hostName, group.metadata.name].map((it) => ctx.fleet.clusters.get(it));
  if (syncMode !== ctx.syncMode) {
    const needed = syncMode === 'Pull' ? `inside ${hostName}, with --local-host` : 'that Karmada can reach';
    throw new NotReadyError('WrongSyncMode', `syncMode ${syncMode} needs an installation ${needed}`);
  }
  if (syncMode === 'Pull') checkAgentSettings(ctx);
  else if (!host)
    throw new NotReadyError('HostNotFound', `no Cluster named ${hostName} is joined to Karmada`);
  if (isTerminating(host)) throw new NotReadyError('HostLeaving', `the host ${hostName} is leaving Karmada`);
  if (labelOf(host?.metadata.labels, GROUP_LABEL) !== undefined)
    throw new NotReadyError('HostIsGroup', `${hostName} is a group, not a host: use within`);
  checkClusterName(group, cluster);
}

async function addFinalizer({ karmada }: GroupContext, group: NodeGroup): Promise<NodeGroup> {
  const stored = await setFinalizer(karmada, NODE_GROUPS, group, {
    finalizer: GROUP_FINALIZER,
    present: true,
  });
  // The response is the group as stored. Keep the spec and labels that its set may be about to give it.
  return { ...group, metadata: { ...stored.metadata, labels: group.metadata.labels } };
}

async function syncGroupWithNodes(
  ctx: GroupContext,
  group: NodeGroup,
  cache: HostCache,
  access: ClusterAccess,
): Promise<GroupResult> {
  const { name } = group.metadata;
  const counts = { nodes: cache.membership.nodesOf(name).size, readyNodes: cache.readyNodesOf(name) };
  const problem = cache.membership.problemOf(name);
  const unresolved = problem === undefined ? undefined : readyCondition('False', 'WithinUnresolved', problem);
  // Overrides come before the Cluster is created or untainted. A workload that arrived without them would roll later.
  const { overrides, requeueAfterMs } = unresolved ? {} : await syncOverrides(ctx, group, cache);
  const result = await syncCluster(ctx, group, cache, { access, counts, unresolved, overrides });
  return {
    ...result,
    status: result.status && { ...result.status, counts, overrides },
    requeueAfterMs: min([requeueAfterMs, result.requeueAfterMs]),
  };
}

async function syncGroup(ctx: GroupContext, group: NodeGroup): Promise<GroupResult> {
  const host = ctx.fleet.clusters.get(group.spec.cluster);
  const access = host && ctx.syncMode === 'Push' ? await syncSecrets(ctx, group, host) : {};
  const cache = ctx.hostCacheOf(group.spec.cluster);
  if (cache?.syncState === 'synced') return syncGroupWithNodes(ctx, group, cache, access);
  await syncClusterWithoutNodes(ctx, group, access);
  return cache?.syncState === 'unreachable' ? { status: { ready: hostUnreachable(cache) } } : DONE;
}

async function reportNotReady(
  ctx: GroupContext,
  group: NodeGroup,
  reason: string,
  message: string,
): Promise<void> {
  // With two installations, the one in the wrong mode must not overwrite the status that the right one wrote.
  if (reason === 'WrongSyncMode' && conditionOf(group, 'Ready') !== undefined) return;
  await writeGroupStatus(ctx, group, { ready: readyCondition('False', reason, message) });
}

function belongsToAnotherInstallation(ctx: GroupContext, group: NodeGroup): boolean {
  return (
    !ctx.fleet.isOurs(group.spec.cluster) || (hasFinalizer(group, GROUP_FINALIZER) && !ctx.serves(group))
  );
}

function needsTeardown(ctx: GroupContext, group: NodeGroup): boolean {
  return (
    ctx.serves(group) && (isTerminating(group) || isTerminating(ctx.fleet.clusters.get(group.spec.cluster)))
  );
}

async function reconcileGroup(ctx: GroupContext, name: string): Promise<ReconcileResult> {
  let group = ctx.fleet.groups.get(name);
  if (!group) {
    // If someone removed its finalizer by hand, its Cluster stays, and so do its overrides and Secrets.
    ctx.statusWrittenAt.delete(name);
    ctx.policiesWrittenAt.delete(name);
    return DONE;
  }
  if (belongsToAnotherInstallation(ctx, group)) return DONE;
  try {
    let result: GroupResult = DONE;
    if (needsTeardown(ctx, group)) {
      result = await tearDownGroup(ctx, group);
    } else if (!isTerminating(group)) {
      checkCanServe(ctx, group);
      group = await addFinalizer(ctx, group);
      result = await syncGroup(ctx, group);
    }
    if (result.status) await writeGroupStatus(ctx, group, result.status);
    return result;
  } catch (error) {
    if (isRefusal(error)) await reportNotReady(ctx, group, 'Refused', error.message);
    if (!(error instanceof NotReadyError)) throw error;
    await reportNotReady(ctx, group, error.reason, error.message);
    return { requeueAfterMs: NOT_READY_RETRY_MS };
  }
}

/** The key is a NodeGroup's name. */
export function groupReconciler(shared: ReconcileContext, { scannedGroups }: RetainedState): Reconciler {
  const ctx = createGroupContext(shared, scannedGroups);
  return {
    reconcile: (name) => reconcileGroup(ctx, name),
    hostOf: (name) => ctx.fleet.groups.get(name)?.spec.cluster,
    watch: (queue) => watchGroups(ctx, queue),
    watchHost: (queue, cache) => watchNodesOfGroups(ctx, queue, cache),
  };
}
