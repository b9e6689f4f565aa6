// Karmada's scheduler knows nothing of volumes. It is steered to a returning workload's data by being offered no room
// in the other groups.
import { LRUCache } from 'lru-cache';
import { namespaceIn, type TargetCluster, type Template } from '../capacity/admission/admission.js';
import { claimsOf } from '../capacity/index/pods.js';
import type { Rule } from '../capacity/rules/rule.js';
import { estimateReplicas } from '../capacity/solver/estimate.js';
import type { Fleet } from '../fleet/fleet.js';
import { conditionOf } from '../kube/conditions.js';
import { bindingNameOf, BINDINGS, type Binding } from '../kube/karmada/bindings.js';
import { preferredGroups, type DataSite } from '../retention/data-sites.js';
import type { ClusterSource } from './server.js';

/** The only groups in which to offer room, or undefined for all. */
export type GroupChooser = (
  template: Template,
  signal: AbortSignal,
) => Promise<ReadonlySet<string> | undefined>;

// The scheduler has filters and a summary of its own. If it still refuses those groups after this long, it gets all.
const GIVE_UP_MS = 45_000;

function claimNamesOf({ name, spec, ownClaims }: Template): string[] {
  return [
    ...claimsOf(spec),
    ...(ownClaims?.names.map((it) => `${it}-${name}-${ownClaims.firstOrdinal}`) ?? []),
  ];
}

/** When the workload left a group that has its data; empty if it never did; undefined if the group has none. */
function keptSinceIn(place: TargetCluster, namespace: string, names: string[]): string | undefined {
  const claims = names.map((name) => place.host.policies.claims.get(name, namespaceIn(place, namespace)));
  return claims
    .flatMap((claim) => claim?.keptSince ?? (claim?.volume === undefined ? [] : ''))
    .sort()
    .at(-1);
}

export function dataAffinity(
  fleet: Fleet,
  clusterOf: ClusterSource['clusterOf'],
  rules: readonly Rule[],
): GroupChooser {
  const firstSteeredAt = new LRUCache<string, number>({ max: 10_000 });

  function dataSitesOf(template: Template): DataSite[] {
    const names = claimNamesOf(template);
    return (names.length === 0 ? [] : [...fleet.groups.keys()]).flatMap((group) => {
      const [place, cluster] = [clusterOf(group), fleet.clusters.get(group)];
      if (typeof place === 'string' || !cluster || cluster.metadata.deletionTimestamp) return [];
      const keptSince = keptSinceIn(place, template.namespace, names);
      if (keptSince === undefined || conditionOf(cluster, 'Ready')?.status !== 'True') return [];
      return { cluster, keptSince, room: () => estimateReplicas(place, template, { rules }).replicas };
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
