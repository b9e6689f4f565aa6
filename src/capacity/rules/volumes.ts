import { keyOf } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { Labels } from '../../kube/types.js';
import type { Template } from '../admission/admission.js';
import type { HostIndex } from '../index/host-index.js';
import { claimsOf } from '../index/pods.js';
import type { Fit } from '../solver/fit.js';
import { keepSelected } from './node-affinity.js';
import type { Replica, Rule } from './rule.js';

const ZONE_LABELS = ['zone', 'region'].flatMap((name) => {
  const current = `topology.kubernetes.io/${name}`;
  return [current, `failure-domain.beta.kubernetes.io/${name}`].map((key) => ({ key, current }));
});

/** An older volume says where it is by labels. They bind only nodes that have such labels themselves. */
function keepInZones(fit: Fit, reason: string, volumeLabels: Labels | undefined): void {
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
export const volumes: Rule = {
  name: 'volumes',
  apply({ namespace, spec }, fit, { policies, claimUsers }) {
    for (const name of claimsOf(spec)) {
      const claim = policies.claims.get(name, namespace);
      if (claim?.isForOnePod)
        fit.limitTotal(
          `the claim ${name} is ReadWriteOncePod`,
          claimUsers.has(keyOf({ namespace, name })) ? 0 : 1,
        );
      const volume = claim?.volume === undefined ? undefined : policies.volumes.get(claim.volume);
      const reason = `cannot reach the volume of the claim ${name}`;
      if (volume?.nodeAffinity) keepSelected(fit, reason, volume.nodeAffinity);
      keepInZones(fit, reason, volume?.labels);
    }
  },
};

/** A StatefulSet's next replicas, for as long as they have volumes left from an earlier life. */
export function* returningReplicas(
  host: HostIndex,
  { name, ownClaims }: Template,
  replica: Replica,
): Generator<Replica> {
  if (!ownClaims) return;
  const { namespace, spec } = replica;
  for (
    let ordinal = ownClaims.firstOrdinal + host.currentReplicas(namespace, 'StatefulSet', name).length;
    ;
    ordinal++
  ) {
    const bound = ownClaims.names
      .map((it) => `${it}-${name}-${ordinal}`)
      .filter((it) => host.policies.claims.get(it, namespace)?.volume);
    if (bound.length === 0) return;
    const own = bound.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } }));
    yield { ...replica, spec: { ...spec, volumes: [...(spec.volumes ?? []), ...own] } };
  }
}
