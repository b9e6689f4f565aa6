// Creates and updates the Cluster that represents a group in Karmada.
import { isDeepStrictEqual } from 'node:util';
import { HOST_FINALIZER } from '../../api/labels.js';
import { DEFAULT_MIN_READY_NODES, type NodeGroup } from '../../api/node-group.js';
import {
  clusterFor,
  hasNodesTaint,
  isClusterOf,
  NODES_READY,
  patchForCluster,
  type ClusterAccess,
} from '../../groups/group-cluster.js';
import { conditionOf, mergeConditions, type ConditionUpdate } from '../../kube/conditions.js';
import { hasFinalizer, isTerminating } from '../../kube/objects.js';
import { CLUSTERS } from '../../kube/resources.js';
import type { Cluster } from '../../kube/types.js';
import { joinTruncated } from '../../util/text.js';
import { isServiceMissing, whyNoServiceFor } from '../estimator-services.js';
import { recordEvent } from '../events.js';
import type { HostCache } from '../host-cache.js';
import { mislabelledNodes } from '../node-labels.js';
import { NotReadyError, readyCondition } from '../ready-condition.js';
import type { FollowUp } from '../reconciler.js';
import { mayHaveRetainedCopies } from '../retained/returning-groups.js';
import { AGENT_RESYNC_MS, syncAgent } from './agent.js';
import { finishClusterRemoval } from './cluster-removal.js';
import type { GroupContext } from './context.js';
import type { OverridesStatus } from './overrides.js';
import type { GroupResult, NodeCounts } from './status.js';

// Most groups start within this time, and what they wait for until then is not worth a status write.
const QUIET_START_MS = 3000;
// Groups that return together are scanned together, so that a workload gets all its shares back at once.
const SCAN_DELAY_MS = 1000;

/** What the earlier steps of a reconcile have found. */
interface ClusterInputs {
  access: ClusterAccess;
  counts: NodeCounts;
  /** The Ready condition of a group whose `within` cannot be resolved. */
  unresolved: ConditionUpdate | undefined;
  overrides: OverridesStatus | undefined;
}

const starting = (what: string): ConditionUpdate =>
  readyCondition('False', 'Starting', `waiting for ${what}`);

export function checkClusterName(group: NodeGroup, cluster: Cluster | undefined): void {
  if (cluster && !isClusterOf(group, cluster))
    throw new NotReadyError('NameTaken', `another Cluster is named ${group.metadata.name}`);
}

function nodesReadyCondition({ spec }: NodeGroup, { nodes, readyNodes }: NodeCounts): ConditionUpdate {
  const { minReadyNodes = DEFAULT_MIN_READY_NODES } = spec;
  // The healthy message has no counts, because each write to a Cluster wakes several of Karmada's controllers.
  return readyNodes >= minReadyNodes
    ? {
        type: NODES_READY,
        status: 'True',
        reason: 'EnoughNodes',
        message: `minReadyNodes (${minReadyNodes}) is met`,
      }
    : {
        type: NODES_READY,
        status: 'False',
        reason: 'NotEnoughNodes',
        message: `${readyNodes} of ${nodes} nodes are Ready; minReadyNodes is ${minReadyNodes}`,
      };
}

function readyConditionFor(cluster: Cluster, nodes: ConditionUpdate): ConditionUpdate {
  const clusterReady = conditionOf(cluster, 'Ready');
  if (nodes.status === 'False') return readyCondition('False', nodes.reason, nodes.message);
  if (!clusterReady) return starting('the first status of the Cluster');
  if (clusterReady.status !== 'True')
    return readyCondition('False', 'ClusterNotReady', `Karmada reports: ${clusterReady.message}`);
  return readyCondition('True', 'Ready', 'the Cluster is Ready and has enough Ready nodes');
}

async function createCluster(ctx: GroupContext, group: NodeGroup, wanted: Cluster): Promise<Cluster> {
  const created = await ctx.karmada.create(CLUSTERS, wanted);
  const message = whyNoServiceFor(ctx, group.metadata.name) ?? whyNoServiceFor(ctx, group.spec.cluster);
  if (message) await recordEvent(ctx, group, { type: 'Warning', reason: 'NoEstimator', message });
  return created;
}

async function patchCluster(ctx: GroupContext, actual: Cluster, wanted: Cluster): Promise<Cluster> {
  const patch = patchForCluster(actual, wanted);
  return patch ? ctx.karmada.patch(CLUSTERS, { name: actual.metadata.name }, patch) : actual;
}

async function setNodesReady(
  ctx: GroupContext,
  { metadata, status }: Cluster,
  condition: ConditionUpdate,
): Promise<void> {
  const conditions = mergeConditions(status?.conditions, [condition]);
  if (isDeepStrictEqual(conditions, status?.conditions)) return;
  const { name, resourceVersion } = metadata;
  await ctx.karmada.patch(
    CLUSTERS,
    { name, subresource: 'status' },
    { metadata: { resourceVersion }, status: { conditions } },
  );
}

/** Names an object or label that has to exist before the Cluster is created. */
function missingPrerequisite(
  ctx: GroupContext,
  { metadata: { name }, spec }: NodeGroup,
  cache: HostCache,
): string | undefined {
  const host = ctx.fleet.clusters.get(spec.cluster);
  if (host && !hasFinalizer(host, HOST_FINALIZER)) return `a finalizer on the host ${spec.cluster}`;
  const withoutService = [name, spec.cluster].find((it) => isServiceMissing(ctx, it));
  if (withoutService) return `the estimator Service of ${withoutService}`;
  const nodes = mislabelledNodes(cache, name);
  return nodes.length > 0 ? `the labels of the nodes ${joinTruncated(nodes.sort())}` : undefined;
}

function reportIfSlow({ metadata }: NodeGroup, waitingFor: string): GroupResult {
  const isSlow = Date.now() - Date.parse(metadata.creationTimestamp ?? '') > QUIET_START_MS;
  return isSlow ? { status: { ready: starting(waitingFor) } } : { requeueAfterMs: QUIET_START_MS };
}

/** Returns the result of this reconcile if the Cluster cannot be created yet. */
function postponeCreation(
  ctx: GroupContext,
  group: NodeGroup,
  cache: HostCache,
  { unresolved, overrides }: ClusterInputs,
): GroupResult | undefined {
  if (unresolved) return { status: { ready: unresolved } };
  if (
    overrides?.blockedKinds.length &&
    !isDeepStrictEqual(overrides.blockedKinds, group.status?.blockedKinds)
  )
    return { status: { ready: starting('the gateway to learn what to refuse') } };
  if (!ctx.scannedGroups.has(group.metadata.name) && mayHaveRetainedCopies(ctx, group)) {
    const scan: FollowUp = { queue: 'scan', key: group.spec.cluster, afterMs: SCAN_DELAY_MS };
    return { ...reportIfSlow(group, 'its retained copies to be found'), followUps: [scan] };
  }
  const missing = missingPrerequisite(ctx, group, cache);
  return missing === undefined ? undefined : reportIfSlow(group, missing);
}

export async function syncCluster(
  ctx: GroupContext,
  group: NodeGroup,
  cache: HostCache,
  inputs: ClusterInputs,
): Promise<GroupResult> {
  const cluster = ctx.fleet.clusters.get(group.metadata.name);
  checkClusterName(group, cluster);
  if (cluster && isTerminating(cluster)) {
    const { waitingFor, requeueAfterMs } = await finishClusterRemoval(ctx, cluster);
    return { status: { ready: starting(waitingFor) }, requeueAfterMs };
  }
  const postponed = cluster ? undefined : postponeCreation(ctx, group, cache, inputs);
  if (postponed) return postponed;
  ctx.signal.throwIfAborted();
  const nodesReady = nodesReadyCondition(group, inputs.counts);
  const wanted = clusterFor(group, inputs.access, nodesReady.status === 'False');
  const current = await patchCluster(ctx, cluster ?? (await createCluster(ctx, group, wanted)), wanted);
  await setNodesReady(ctx, current, nodesReady);
  const status = { ready: inputs.unresolved ?? readyConditionFor(current, nodesReady) };
  if (ctx.syncMode === 'Push') return { status };
  await syncAgent(ctx, group, cache.host.client);
  return { status, requeueAfterMs: AGENT_RESYNC_MS };
}

/** For a host that cannot be read. Nothing is known about the nodes, so the taint and condition for them stay. */
export async function syncClusterWithoutNodes(
  ctx: GroupContext,
  group: NodeGroup,
  access: ClusterAccess,
): Promise<void> {
  const cluster = ctx.fleet.clusters.get(group.metadata.name);
  checkClusterName(group, cluster);
  if (cluster) await patchCluster(ctx, cluster, clusterFor(group, access, hasNodesTaint(cluster)));
}
