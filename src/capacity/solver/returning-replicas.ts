import type { Replica } from '../admission/replica.js';
import { claimsOfOrdinal, type WorkloadTemplate } from '../admission/templates.js';
import type { HostIndex } from '../index/host-index.js';

/** A StatefulSet's next replicas, with their claims, up to the first one that has no bound claim. */
export function* returningReplicas(
  host: HostIndex,
  template: WorkloadTemplate,
  replica: Replica,
): Generator<Replica> {
  if (!template.claimTemplates) return;
  const { namespace, spec } = replica;
  const running = host.currentReplicas(namespace, 'StatefulSet', template.name).length;
  for (let ordinal = template.claimTemplates.firstOrdinal + running; ; ordinal++) {
    const volumes = claimsOfOrdinal(template, ordinal)
      .filter((claimName) => host.listers.claims.get(claimName, namespace)?.volume)
      .map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } }));
    if (volumes.length === 0) return;
    yield { ...replica, spec: { ...spec, volumes: [...(spec.volumes ?? []), ...volumes] } };
  }
}
