// Chooses the groups that a workload should return to, because they hold its volume claims. Pure.
import { isAssigned, type Binding, type AssignedCluster } from '../kube/karmada/bindings.js';
import {
  choosesClusters,
  isDivided,
  isEligible,
  matchesPlacement,
  maxClustersOf,
  unassignedReplicas,
} from '../kube/karmada/placement.js';
import { isTerminating } from '../kube/objects.js';
import type { Cluster } from '../kube/types.js';

/** A Ready group that has a claim of the workload. */
export interface GroupWithClaim {
  cluster: Cluster;
  /** When the workload left the group. Empty if that is unknown. */
  keptSince: string;
  /** How many more replicas fit there. */
  room(): number;
}

/** The binding's clusters that the scheduler is going to leave in place. */
function remainingClusters(
  binding: Binding,
  findCluster: (name: string) => Cluster | undefined,
): AssignedCluster[] {
  return (binding.spec.clusters ?? []).filter(({ name }) => {
    const cluster = findCluster(name);
    return cluster !== undefined && !isTerminating(cluster) && matchesPlacement(binding, cluster);
  });
}

/** The first sites with capacity, `count` at most. Undefined if the needed replicas do not fit in them. */
function chooseSites(
  candidates: GroupWithClaim[],
  count: number,
  needed: number,
): GroupWithClaim[] | undefined {
  const chosen: GroupWithClaim[] = [];
  let room = 0;
  for (const site of candidates) {
    const fits = site.room();
    if (fits > 0) chosen.push(site);
    room += fits;
    if (chosen.length === count || (site.keptSince === '' && room >= needed)) break;
  }
  return room < needed ? undefined : chosen;
}

/**
 * The only groups for which the estimator should report capacity: those that the workload left most recently. Undefined
 * if the scheduler may choose freely, as when those groups cannot take all the unassigned replicas.
 */
export function preferredGroups(
  binding: Binding,
  sites: readonly GroupWithClaim[],
  findCluster: (name: string) => Cluster | undefined,
): Set<string> | undefined {
  const remaining = remainingClusters(binding, findCluster);
  const needed = isDivided(binding) ? unassignedReplicas(binding, remaining) : (binding.spec.replicas ?? 0);
  const count = Math.min(needed, maxClustersOf(binding) - remaining.length);
  if (!choosesClusters(binding) || count <= 0) return undefined;
  // A running workload may scale up anywhere, unless it has left data behind.
  const candidates = sites
    .filter(({ cluster }) => isEligible(binding, cluster) && !isAssigned(binding, cluster.metadata.name))
    .filter(({ keptSince }) => keptSince !== '' || remaining.length === 0)
    .toSorted((a, b) => b.keptSince.localeCompare(a.keptSince));
  const chosen = chooseSites(candidates, count, needed);
  if (!chosen) return undefined;
  const ties = candidates.filter(({ keptSince }) => keptSince === chosen.at(-1)?.keptSince);
  return new Set([...chosen, ...ties].map(({ cluster }) => cluster.metadata.name));
}
