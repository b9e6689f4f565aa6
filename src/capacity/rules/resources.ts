import type { PlacementRule } from './rule.js';

export const resources: PlacementRule = {
  name: 'resources',
  apply({ demand }, fit, host) {
    for (const [name, amount] of demand)
      fit.divide(name === 'pods' ? 'no more pod slots' : `no more ${name}`, host.free(name), amount);
  },
};
