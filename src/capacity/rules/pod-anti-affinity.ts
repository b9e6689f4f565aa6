import { domainsOf } from '../index/neighbours.js';
import { requiredAntiAffinity } from '../index/terms.js';
import type { Cohort } from '../solver/cohort.js';
import type { Fit } from '../solver/fit.js';
import type { Rule } from './rule.js';

function keepAway(fit: Fit, reason: string, key: string, from: Cohort[]): void {
  if (from.length === 0) return;
  const { ids, idOf, values } = fit.set.label(key);
  const passes = new Uint8Array(values.length).fill(1);
  for (const domain of domainsOf(from, key)) {
    const id = idOf.get(domain);
    if (id !== undefined) passes[id] = 0;
  }
  fit.keepPassing(reason, ids, passes);
}

export const podAntiAffinity: Rule = {
  name: 'pod-anti-affinity',
  apply(replica, fit, { neighbours }) {
    for (const term of requiredAntiAffinity(replica.spec)) {
      const { topologyKey: key } = term;
      keepAway(fit, `anti-affinity to a pod in the same ${key}`, key, neighbours.selectedBy(term, replica));
      if (neighbours.selects(term, replica, replica))
        fit.onePerDomain(`anti-affinity allows one replica per ${key}`, key);
    }
    // Without the replica's labels there is no telling whom other pods keep away.
    if (replica.isSketch && Object.keys(replica.labels).length === 0) return;
    for (const cohort of neighbours.repelling(replica.namespace)) {
      for (const term of cohort.traits.antiAffinity) {
        if (neighbours.selects(term, cohort.traits, replica))
          keepAway(fit, "a running pod's anti-affinity", term.topologyKey, [cohort]);
      }
    }
  },
};
