import { domainsOf } from '../index/neighbours.js';
import { requiredAffinity } from '../index/terms.js';
import type { Rule } from './rule.js';

export const podAffinity: Rule = {
  name: 'pod-affinity',
  apply(replica, fit, { neighbours }) {
    const terms = requiredAffinity(replica.spec);
    if (!terms[0]) return;
    // The scheduler counts only pods that match every term.
    const wanted = neighbours
      .selectedBy(terms[0], replica)
      .filter(({ traits }) => terms.every((term) => neighbours.selects(term, replica, traits)));
    const places = terms.map(({ topologyKey: key }) => ({ key, domains: domainsOf(wanted, key) }));
    // The first of a workload that seeks its own company may go anywhere.
    const isFirst =
      places.every(({ domains }) => domains.size === 0) &&
      terms.every((term) => neighbours.selects(term, replica, replica));
    for (const { key, domains } of places) {
      const column = fit.set.label(key);
      const passes = column.passing((value) => value !== undefined && (isFirst || domains.has(value)));
      fit.keepPassing(`pod affinity not met on ${key}`, column.ids, passes);
    }
    const keys = places.map(({ key }) => key);
    if (isFirst) fit.keepTogether(`pod affinity keeps replicas in one ${keys.join(' and ')}`, keys);
  },
};
