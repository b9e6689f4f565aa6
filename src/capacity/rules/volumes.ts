import { keyOf } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { Labels } from '../../kube/types.js';
import type { Fit } from '../fit/fit.js';
import { claimsOf } from '../index/pods.js';
import { filterByNodeSelector } from './node-affinity.js';
import type { PlacementRule } from './rule.js';

const ZONE_LABELS = ['zone', 'region'].flatMap((name) => {
  const current = `topology.kubernetes.io/${name}`;
  return [current, `failure-domain.beta.kubernetes.io/${name}`].map((key) => ({ key, current }));
});

/** An older volume gives its zone in labels. They restrict only the nodes that have zone labels too. */
function filterByZones(fit: Fit, reason: string, volumeLabels: Labels | undefined): void {
  for (const { key, current } of ZONE_LABELS) {
    const zones = labelOf(volumeLabels, key)?.split('__');
    if (!zones) continue;
    fit.limitNodes(reason, ({ labels }) => {
      const isZoned = ZONE_LABELS.some((it) => labelOf(labels, it.key) !== undefined);
      return !isZoned || zones.includes(labelOf(labels, key) ?? labelOf(labels, current) ?? '')
        ? Infinity
        : 0;
    });
  }
}

/** A claim that is missing or unbound limits nothing: Karmada may send it along with the workload. */
export const volumes: PlacementRule = {
  name: 'volumes',
  apply({ namespace, spec }, fit, { listers, claimUsers }) {
    for (const name of claimsOf(spec)) {
      const claim = listers.claims.get(name, namespace);
      if (claim?.isReadWriteOncePod)
        fit.limitTotal(
          `the claim ${name} is ReadWriteOncePod`,
          claimUsers.has(keyOf({ namespace, name })) ? 0 : 1,
        );
      const volume = claim?.volume === undefined ? undefined : listers.volumes.get(claim.volume);
      const reason = `cannot reach the volume of the claim ${name}`;
      if (volume?.nodeAffinity) filterByNodeSelector(fit, reason, volume.nodeAffinity);
      filterByZones(fit, reason, volume?.labels);
    }
  },
};
