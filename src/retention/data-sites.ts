// Sends a returning workload back to the groups that have its volume claims. Pure.
import { isAssigned, type Binding } from '../groups/bindings.js';
import {
  choosesClusters,
  isDivided,
  isEligible,
  isSelected,
  maxClustersOf,
  unassignedReplicas,
} from '../groups/placement.js';
import type { Cluster } from '../kube/types.js';

/** A Ready group that has a claim of the workload. */
export interface DataSite {
  cluster: Cluster;
  /** When the workload left it. Empty if that is not known. */
  keptSince: string;
  /** How many more replicas fit there. */
  room(): number;
}

/** How many replicas the scheduler is about to place, and in how many more clusters it may do so. */
function demandOf(
  binding: Binding,
  findCluster: (name: string) => Cluster | undefined,
): { replicas: number; clusters: number } {
  const staying = (binding.spec.clusters ?? []).filter(({ name }) => {
    const cluster = findCluster(name);
    return (
      cluster !== undefined &&
      cluster.metadata.deletionTimestamp === undefined &&
      isSelected(binding, cluster)
    );
  });
  const clusters = maxClustersOf(binding) - staying.length;
  if (isDivided(binding)) return { replicas: unassignedReplicas(binding, staying), clusters };
  return { replicas: binding.spec.replicas ?? 0, clusters };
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
  const demand = demandOf(binding, findCluster);
  const count = Math.min(demand.replicas, demand.clusters);
  if (!choosesClusters(binding) || count <= 0) return undefined;
  // Claims that were never left may be everywhere, so the groups in use among them stay on offer.
  const candidates = sites
    .filter(
      ({ cluster, keptSince }) =>
        isEligible(binding, cluster) && !(keptSince && isAssigned(binding, cluster.metadata.name)),
    )
    .toSorted((a, b) => b.keptSince.localeCompare(a.keptSince));
  const chosen: DataSite[] = [];
  let room = 0;
  for (const site of candidates) {
    const fits = site.room();
    if (fits > 0) chosen.push(site);
    room += fits;
    if (chosen.length === count || (site.keptSince === '' && room >= demand.replicas)) break;
  }
  if (room < demand.replicas) return undefined;
  const equals = candidates.filter(({ keptSince }) => keptSince === chosen.at(-1)?.keptSince);
  return new Set([...chosen, ...equals].map(({ cluster }) => cluster.metadata.name));
}
