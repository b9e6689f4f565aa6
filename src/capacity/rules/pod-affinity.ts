import { domainsOf } from '../index/affinity-index.js';
import { requiredAffinity } from '../index/terms.js';
import type { PlacementRule } from './rule.js';

export const podAffinity: PlacementRule = {
  name: 'pod-affinity',
  apply(replica, fit, { affinityIndex }) {
    const terms = requiredAffinity(replica.spec);
    if (!terms[0]) return;
    // The scheduler counts only pods that match every term.
    const matching = affinityIndex
      .selectedBy(terms[0], replica)
      .filter(({ meta }) => terms.every((term) => affinityIndex.selects(term, replica, meta)));
    const topologies = terms.map(({ topologyKey: key }) => ({ key, domains: domainsOf(matching, key) }));
    // If no pod matches yet, a pod that matches its own affinity terms may go anywhere.
    const isFirst =
      topologies.every(({ domains }) => domains.size === 0) &&
      terms.every((term) => affinityIndex.selects(term, replica, replica));
    for (const { key, domains } of topologies) {
      const column = fit.set.label(key);
      const passes = column.passing((value) => value !== undefined && (isFirst || domains.has(value)));
      fit.filterByColumn(`pod affinity not met on ${key}`, column.ids, passes);
    }
    const keys = topologies.map(({ key }) => key);
    if (isFirst) fit.colocate(`pod affinity keeps replicas in one ${keys.join(' and ')}`, keys);
  },
};
