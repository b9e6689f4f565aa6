// Sends a returning workload back to the groups that have its volume claims. Pure.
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
export interface DataSite {
  cluster: Cluster;
  /** When the workload left it. Empty if that is not known. */
  keptSince: string;
  /** How many more replicas fit there. */
  room(): number;
}

/** The binding's clusters that the scheduler is going to leave in place. */
function stayingIn(binding: Binding, findCluster: (name: string) => Cluster | undefined): AssignedCluster[] {
  return (binding.spec.clusters ?? []).filter(({ name }) => {
    const cluster = findCluster(name);
    return cluster !== undefined && !isTerminating(cluster) && matchesPlacement(binding, cluster);
  });
}

/**
 * The only groups that the scheduler should be offered room in, or undefined if it may choose freely. They are those
 * that the workload left last, and only if they can take all the replicas that need a place.
 */
export function preferredGroups(
  binding: Binding,
  sites: readonly DataSite[],
  findCluster: (name: string) => Cluster | undefined,
): Set<string> | undefined {
  const staying = stayingIn(binding, findCluster);
  const needed = isDivided(binding) ? unassignedReplicas(binding, staying) : (binding.spec.replicas ?? 0);
  const count = Math.min(needed, maxClustersOf(binding) - staying.length);
  if (!choosesClusters(binding) || count <= 0) return undefined;
  // A workload that is running grows freely, unless it has left data behind.
  const candidates = sites
    .filter(({ cluster }) => isEligible(binding, cluster) && !isAssigned(binding, cluster.metadata.name))
    .filter(({ keptSince }) => keptSince !== '' || staying.length === 0)
    .toSorted((a, b) => b.keptSince.localeCompare(a.keptSince));
  const chosen: DataSite[] = [];
  let room = 0;
  for (const site of candidates) {
    const fits = site.room();
    if (fits > 0) chosen.push(site);
    room += fits;
    if (chosen.length === count || (site.keptSince === '' && room >= needed)) break;
  }
  if (room < needed) return undefined;
  const equals = candidates.filter(({ keptSince }) => keptSince === chosen.at(-1)?.keptSince);
  return new Set([...chosen, ...equals].map(({ cluster }) => cluster.metadata.name));
}
