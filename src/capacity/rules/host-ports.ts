import { hostPortsOf } from '../index/pods.js';
import type { PlacementRule } from './rule.js';

export const hostPorts: PlacementRule = {
  name: 'host-ports',
  apply({ spec }, fit, host) {
    for (const { port, address } of hostPortsOf(spec)) {
      fit.limitNodes(`host port ${port} allows one replica`, () => 1);
      for (const [taken, users] of host.ports.get(port) ?? []) {
        if (address === '' || taken === '' || address === taken)
          fit.limitNodes(`host port ${port} in use`, (node) => (users.has(node) ? 0 : 1));
      }
    }
  },
};
