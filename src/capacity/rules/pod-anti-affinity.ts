import type { Fit } from '../fit/fit.js';
import { domainsOf } from '../index/affinity-index.js';
import type { PodBucket } from '../index/pod-bucket.js';
import { requiredAntiAffinity } from '../index/terms.js';
import type { PlacementRule } from './rule.js';

function excludeDomains(fit: Fit, reason: string, key: string, from: PodBucket[]): void {
  if (from.length === 0) return;
  const column = fit.set.label(key);
  fit.filterByColumn(reason, column.ids, column.listing(domainsOf(from, key), false));
}

export const podAntiAffinity: PlacementRule = {
  name: 'pod-anti-affinity',
  apply(replica, fit, { affinityIndex }) {
    for (const term of requiredAntiAffinity(replica.spec)) {
      const { topologyKey: key } = term;
      excludeDomains(
        fit,
        `anti-affinity to a pod in the same ${key}`,
        key,
        affinityIndex.selectedBy(term, replica),
      );
      if (affinityIndex.selects(term, replica, replica))
        fit.onePerDomain(`anti-affinity allows one replica per ${key}`, key);
    }
    // Other pods' anti-affinity cannot be checked while the replica's labels are unknown.
    if (replica.fromRequestOnly && Object.keys(replica.labels).length === 0) return;
    for (const bucket of affinityIndex.withAntiAffinity(replica.namespace)) {
      for (const term of bucket.meta.antiAffinity) {
        if (affinityIndex.selects(term, bucket.meta, replica))
          excludeDomains(fit, "a running pod's anti-affinity", term.topologyKey, [bucket]);
      }
    }
  },
};
