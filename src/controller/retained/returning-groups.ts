// A returning group has the name and host of an earlier group, which left copies on that host.
import { DEFAULT_MIN_READY_NODES, type NodeGroup } from '../../api/node-group.js';
import { clusterFor, isClusterOf } from '../../groups/group-cluster.js';
import { isTerminating } from '../../kube/objects.js';
import type { Cluster } from '../../kube/types.js';
import type { SetMap } from '../../util/set-map.js';
import type { ReconcileContext } from '../context.js';
import type { HostCopy } from '../copies.js';

const READINESS_TAINT = /^cluster\.karmada\.io\/(not-ready|unreachable)$/;

/** What the host scan has found. The next leader scans again, so none of it is stored. */
export interface RetainedState {
  /** By binding key: the retained copies that are not yet adopted or removed. */
  copies: SetMap<HostCopy>;
  /** The returning groups whose retained copies have been found. */
  scannedGroups: Set<string>;
}

function withoutReadinessTaints(cluster: Cluster): Cluster {
  const taints = cluster.spec.taints?.filter(({ key }) => !READINESS_TAINT.test(key));
  return { ...cluster, spec: { ...cluster.spec, taints } };
}

/** The group's Cluster as the scheduler will see it once it is Ready. Undefined if the group is not returning here. */
export function expectedCluster(ctx: ReconcileContext, host: string, name: string): Cluster | undefined {
  const [group, actual, cache] = [
    ctx.groupOn(host, name),
    ctx.fleet.clusters.get(name),
    ctx.hostCacheOf(host),
  ];
  if (!group || !cache || [group, actual, ctx.fleet.clusters.get(host)].some(isTerminating)) return undefined;
  if ((group.spec.syncMode ?? 'Push') !== ctx.syncMode || (actual && !isClusterOf(group, actual)))
    return undefined;
  if (actual) return withoutReadinessTaints(actual);
  const { minReadyNodes = DEFAULT_MIN_READY_NODES } = group.spec;
  return clusterFor(group, {}, cache.readyNodesOf(name) < minReadyNodes);
}

/** Whether an object on the host is older than the group's Cluster, and so was sent to an earlier one. */
export function predatesCluster(
  ctx: ReconcileContext,
  host: string,
  group: string,
  createdAt: string,
): boolean {
  const cluster = expectedCluster(ctx, host, group);
  const clusterCreatedAt = cluster?.metadata.creationTimestamp;
  return cluster !== undefined && (clusterCreatedAt === undefined || createdAt < clusterCreatedAt);
}

export function mayHaveRetainedCopies(
  ctx: ReconcileContext,
  { metadata: { name }, spec }: NodeGroup,
): boolean {
  const namespaces = ctx.hostCacheOf(spec.cluster)?.namespacesOf(name) ?? [];
  return namespaces.some(({ createdAt }) => predatesCluster(ctx, spec.cluster, name, createdAt));
}
