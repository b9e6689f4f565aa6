// Karmada's scheduler knows nothing of volumes. To steer a returning workload to the groups that hold its
// data, the estimator reports no room in the others.
import { LRUCache } from 'lru-cache';
import { namespaceIn, type TargetCluster } from '../capacity/admission/admission.js';
import { claimsOfOrdinal, type WorkloadTemplate } from '../capacity/admission/templates.js';
import type { ClusterLookup } from '../capacity/cluster-source.js';
import { claimsOf } from '../capacity/index/pods.js';
import type { PlacementRule } from '../capacity/rules/rule.js';
import { estimateReplicas } from '../capacity/solver/estimate.js';
import type { Fleet } from '../fleet/fleet.js';
import { conditionOf } from '../kube/conditions.js';
import { bindingNameOf, BINDINGS, type Binding } from '../kube/karmada/bindings.js';
import { preferredGroups, type GroupWithClaim } from '../retention/preferred-groups.js';

/** The only groups in which to offer room, or undefined for all. */
export type GroupChooser = (
  template: WorkloadTemplate,
  signal: AbortSignal,
) => Promise<ReadonlySet<string> | undefined>;

// The scheduler has filters and a summary of its own. If it has not used those groups by then, all are offered.
const GIVE_UP_MS = 45_000;

function claimNamesOf(template: WorkloadTemplate): string[] {
  const { spec, claimTemplates } = template;
  return [
    ...claimsOf(spec),
    ...(claimTemplates ? claimsOfOrdinal(template, claimTemplates.firstOrdinal) : []),
  ];
}

/** When the workload left this group. Empty if it still uses its data here, and undefined if there is no data. */
function keptSinceIn(target: TargetCluster, namespace: string, names: string[]): string | undefined {
  const claims = names.map((name) => target.host.listers.claims.get(name, namespaceIn(target, namespace)));
  return claims
    .flatMap((claim) => claim?.keptSince ?? (claim?.volume === undefined ? [] : ''))
    .sort()
    .at(-1);
}

export function dataAffinity(
  fleet: Fleet,
  clusterOf: ClusterLookup,
  rules: readonly PlacementRule[],
): GroupChooser {
  const firstSteeredAt = new LRUCache<string, number>({ max: 10_000 });

  function dataSitesOf(template: WorkloadTemplate): GroupWithClaim[] {
    const names = claimNamesOf(template);
    return (names.length === 0 ? [] : [...fleet.groups.keys()]).flatMap((group) => {
      const [target, cluster] = [clusterOf(group), fleet.clusters.get(group)];
      if (typeof target === 'string' || !cluster || cluster.metadata.deletionTimestamp) return [];
      const keptSince = keptSinceIn(target, template.namespace, names);
      if (keptSince === undefined || conditionOf(cluster, 'Ready')?.status !== 'True') return [];
      return { cluster, keptSince, room: () => estimateReplicas(target, template, { rules }).replicas };
    });
  }

  function hasGivenUp({ metadata }: Binding): boolean {
    const key = `${metadata.uid ?? ''} ${metadata.generation ?? 0}`;
    const since = firstSteeredAt.get(key) ?? performance.now();
    firstSteeredAt.set(key, since);
    return performance.now() - since > GIVE_UP_MS;
  }

  return async (template, signal) => {
    const sites = dataSitesOf(template);
    if (sites.length === 0) return undefined;
    const binding = await fleet.karmada.find(
      BINDINGS,
      bindingNameOf({ ...template, kind: template.kind ?? '' }),
      signal,
    );
    const groups = binding && preferredGroups(binding, sites, (name) => fleet.clusters.get(name));
    return groups && !hasGivenUp(binding) ? groups : undefined;
  };
}
