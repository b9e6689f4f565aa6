// Decides what happens to the copies that a group finds on its host when it returns to Karmada. Pure.
import {
  isAssigned,
  targetsOf,
  type Binding,
  type BindingName,
  type AssignedCluster,
} from '../kube/karmada/bindings.js';
import {
  choosesClusters,
  isDivided,
  isEligible,
  matchesPlacement,
  maxClustersOf,
  unassignedReplicas,
} from '../kube/karmada/placement.js';
import type { Cluster } from '../kube/types.js';

export interface RetainedShare {
  /** The group's Cluster, as it is or is about to be. */
  cluster: Cluster;
  /** The copy's replicas and creation time. */
  replicas: number;
  createdAt: string;
}

/**
 * The clusters to add to a binding so that Karmada adopts retained copies, the newest first. The scheduler would not
 * choose them by itself, because it counts their pods as used capacity.
 */
export function sharesToRestore(binding: Binding, retained: readonly RetainedShare[]): AssignedCluster[] {
  const { replicas = 0, clusters = [], suspension } = binding.spec;
  if (suspension?.scheduling || !choosesClusters(binding) || (!isDivided(binding) && clusters.length > 0))
    return [];
  const candidates = retained
    .filter(({ cluster }) => !isAssigned(binding, cluster.metadata.name) && isEligible(binding, cluster))
    .toSorted((a, b) => b.createdAt.localeCompare(a.createdAt))
    .slice(0, Math.max(0, maxClustersOf(binding) - clusters.length));
  if (!isDivided(binding))
    return candidates.map(({ cluster }) => ({ name: cluster.metadata.name, replicas }));
  const added: AssignedCluster[] = [];
  for (const candidate of candidates) {
    const share = Math.min(candidate.replicas, unassignedReplicas(binding, [...clusters, ...added]));
    if (share > 0) added.push({ name: candidate.cluster.metadata.name, replicas: share });
  }
  return added;
}

function isRunningWhereAssigned({ spec, status }: Binding): boolean {
  const reports = new Map(status?.aggregatedStatus?.map((it) => [it.clusterName, it]));
  return (spec.clusters ?? []).every(({ name, replicas = 0 }) => {
    const report = reports.get(name);
    // The reported health may still refer to an earlier, smaller share.
    const ready = report?.status?.replicas === undefined ? replicas : (report.status.readyReplicas ?? 0);
    return report?.applied === true && report.health === 'Healthy' && ready >= replicas;
  });
}

function isPlacedElsewhere(
  binding: Binding,
  { cluster, createdAt }: Omit<RetainedShare, 'replicas'>,
): boolean {
  const { spec, status } = binding;
  if (isDivided(binding) && !spec.replicas) return true;
  // The scheduler is going to add such a cluster, at the latest when its taints are removed.
  if (!choosesClusters(binding) && matchesPlacement(binding, cluster)) return false;
  // A placement that is older than the copy comes from a backup, and says nothing about the copy.
  const isScheduledAfterCopy = (status?.lastScheduledTime ?? '') >= createdAt;
  const isComplete = isDivided(binding) ? unassignedReplicas(binding) <= 0 : Boolean(spec.clusters?.length);
  return isScheduledAfterCopy && isComplete && isRunningWhereAssigned(binding);
}

/** Whether a retained copy can be removed, because every workload that needs it is known to run in other clusters. */
export function runsElsewhere(
  binding: Binding,
  copy: Omit<RetainedShare, 'replicas'>,
  findBinding: (name: BindingName) => Binding | undefined,
): boolean {
  const { placement, requiredBy = [] } = binding.spec;
  const workloads = [...(placement ? [binding] : []), ...requiredBy.map(findBinding)];
  const excludesGroup = (it: Binding): boolean => !targetsOf(it).has(copy.cluster.metadata.name);
  return (
    workloads.length > 0 &&
    excludesGroup(binding) &&
    workloads.every((it) => it !== undefined && excludesGroup(it) && isPlacedElsewhere(it, copy))
  );
}
