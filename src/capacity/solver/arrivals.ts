// Pods that will take room but have no node yet: pending ones, and those that Karmada has only just assigned.
import { isDeepStrictEqual } from 'node:util';
import { admit, type TargetCluster, type Template } from '../admission/admission.js';
import { demandOf } from '../index/amounts.js';
import { WHOLE_HOST } from '../index/host-index.js';
import { claimsOf, type Waiting } from '../index/pods.js';
import type { Batch, Replica } from '../rules/rule.js';

/** Some of a workload's replicas. */
export interface Component {
  template: Template;
  replicas: number;
}

const replicas = new WeakMap<Waiting, Replica>();

function replicaOf(pod: Waiting): Replica {
  const replica = replicas.get(pod) ?? { ...pod, demand: demandOf(pod.spec) };
  replicas.set(pod, replica);
  return replica;
}

/** The pods that wait for a node here. Those that fit nowhere drop out when they are placed. */
export function pendingIn({ host, group }: TargetCluster): Batch[] {
  if (host.waiting.size === 0) return [];
  const groups = group === WHOLE_HOST ? host.waiting.keys() : host.nodesOf(group).groups;
  const waitsForVolume = ({ isUnschedulable, spec, namespace }: Waiting): boolean =>
    isUnschedulable && claimsOf(spec).some((it) => !host.policies.claims.get(it, namespace)?.volume);
  return [...groups]
    .flatMap((name) => [...(host.waiting.get(name)?.values() ?? [])])
    .filter(({ pod }) => !waitsForVolume(pod))
    .map(({ pod, count }) => ({ replica: replicaOf(pod), count }));
}

/** Karmada names a whole assignment, so the pods that exist by now must not count again. */
function notYetCreated(
  place: TargetCluster,
  { template, replicas: assigned }: Component,
  isOneOfMany: boolean,
): Batch {
  const { workloads } = place.host;
  const replica = admit(place, template);
  const { name } = template;
  let created = name === '' ? 0 : workloads.replicasOf(replica.namespace, name).length;
  if (created === 0 && name !== '') {
    // A component is named after its role, which its operator puts in a label. A bare pod has only its name.
    const candidates = isOneOfMany
      ? [...workloads.podsIn(replica.namespace)]
      : workloads.replicasOf(replica.namespace, '');
    created = candidates.filter(
      ({ owner, traits, footprint }) =>
        owner.name === name ||
        (!traits.isTerminating &&
          Object.values(traits.labels).includes(name) &&
          isDeepStrictEqual(footprint.demand, replica.demand)),
    ).length;
  }
  return { replica, count: assigned - created };
}

export function promisedIn(place: TargetCluster, assumed: readonly Component[][]): Batch[] {
  return assumed
    .flatMap((components) => components.map((it) => notYetCreated(place, it, components.length > 1)))
    .filter(({ replica, count }) => count > 0 && replica.refusal === undefined);
}
