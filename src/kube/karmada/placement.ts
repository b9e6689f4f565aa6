// Which clusters a binding's placement allows, by the rules of karmada-scheduler's filters.
import { matchesSelector, meets, type Requirement } from '../selectors.js';
import { tolerates } from '../taints.js';
import type { Cluster } from '../types.js';
import type { Binding, ClusterAffinity, AssignedCluster } from './bindings.js';

function meetsField({ spec }: Cluster, requirement: Requirement): boolean {
  if (requirement.key !== 'zone')
    return meets(requirement.key === 'region' ? spec.region : spec.provider, requirement);
  const results = (spec.zones?.length ? spec.zones : [undefined]).map((zone) => meets(zone, requirement));
  return requirement.operator === 'NotIn' ? !results.includes(false) : results.includes(true);
}

function matchesAffinity(cluster: Cluster, affinity: ClusterAffinity): boolean {
  const { name, labels } = cluster.metadata;
  const { labelSelector = {}, fieldSelector, clusterNames = [], exclude = [] } = affinity;
  return (
    !exclude.includes(name) &&
    (clusterNames.length === 0 || clusterNames.includes(name)) &&
    matchesSelector(labels, labelSelector) &&
    (fieldSelector?.matchExpressions ?? []).every((requirement) => meetsField(cluster, requirement))
  );
}

/** Whether the affinity that is in use selects the cluster, whatever its taints. */
export function matchesPlacement({ spec: { placement }, status }: Binding, cluster: Cluster): boolean {
  const terms = placement?.clusterAffinities;
  if (!terms) return matchesAffinity(cluster, placement?.clusterAffinity ?? {});
  const term = terms.find((it) => it.affinityName === status?.schedulerObservingAffinityName) ?? terms[0];
  return (
    term !== undefined &&
    [term, ...(term.overflowAffinities ?? [])].some((it) => matchesAffinity(cluster, it))
  );
}

/** Whether the scheduler may give the binding a cluster that it does not have yet. */
export function isEligible(binding: Binding, cluster: Cluster): boolean {
  const { placement, gracefulEvictionTasks = [] } = binding.spec;
  const tolerations = placement?.clusterTolerations ?? [];
  return (
    matchesPlacement(binding, cluster) &&
    !gracefulEvictionTasks.some(({ fromCluster }) => fromCluster === cluster.metadata.name) &&
    (cluster.spec.taints ?? []).every((taint) => tolerations.some((it) => tolerates(it, taint)))
  );
}

/** Whether the binding's replicas are shared out among its clusters. Otherwise each gets the whole object. */
export function isDivided({ spec }: Binding): boolean {
  const isWorkload = Boolean(spec.replicas) || spec.replicaRequirements !== undefined;
  const strategy = spec.placement?.replicaScheduling;
  return isWorkload && strategy !== undefined && strategy.replicaSchedulingType !== 'Duplicated';
}

/** Whether the scheduler picks some of the eligible clusters. Otherwise it takes them all. */
export function choosesClusters(binding: Binding): boolean {
  return isDivided(binding) || (binding.spec.placement?.spreadConstraints?.length ?? 0) > 0;
}

/** The most clusters that the binding may have. */
export function maxClustersOf({ spec }: Binding): number {
  const byCluster = spec.placement?.spreadConstraints?.find(
    (it) => (it.spreadByField ?? 'cluster') === 'cluster',
  );
  return byCluster?.maxGroups || Infinity;
}

/** How many replicas of a Divided binding these clusters leave without a place. */
export function unassignedReplicas(
  { spec }: Binding,
  clusters: readonly AssignedCluster[] = spec.clusters ?? [],
): number {
  return clusters.reduce((left, { replicas = 0 }) => left - replicas, spec.replicas ?? 0);
}
