// Pods that will take room but have no node yet: pending ones, and those that Karmada has only just assigned.
import { isDeepStrictEqual } from 'node:util';
import { admit, type TargetCluster } from '../admission/admission.js';
import type { Replica, ReplicaBatch } from '../admission/replica.js';
import type { WorkloadTemplate } from '../admission/templates.js';
import { demandOf } from '../index/amounts.js';
import { WHOLE_HOST, type HostIndex } from '../index/host-index.js';
import { claimsOf, type PendingPod, type PodInfo } from '../index/pods.js';

/** Some of a workload's replicas. */
export interface Component {
  template: WorkloadTemplate;
  replicas: number;
}

const replicaCache = new WeakMap<PendingPod, Replica>();

function replicaOf(pod: PendingPod): Replica {
  const replica = replicaCache.get(pod) ?? { ...pod, demand: demandOf(pod.spec) };
  replicaCache.set(pod, replica);
  return replica;
}

/** The pods that wait for a node here. The simulation ignores those that fit nowhere. */
export function pendingPodsIn({ host, group }: TargetCluster): ReplicaBatch[] {
  if (host.pending.size === 0) return [];
  const groups = group === WHOLE_HOST ? host.pending.keys() : host.nodesOf(group).groups;
  const waitsForVolume = ({ isUnschedulable, spec, namespace }: PendingPod): boolean =>
    isUnschedulable && claimsOf(spec).some((it) => !host.listers.claims.get(it, namespace)?.volume);
  return [...groups]
    .flatMap((name) => [...(host.pending.get(name)?.values() ?? [])])
    .filter(({ pod }) => !waitsForVolume(pod))
    .map(({ pod, count }) => ({ replica: replicaOf(pod), count }));
}

/** How many pods of an assumed component exist already. */
function countExisting(
  { workloads }: HostIndex,
  name: string,
  replica: Replica,
  isOneOfMany: boolean,
): number {
  if (name === '') return 0;
  const byOwner = workloads.replicasOf(replica.namespace, name).length;
  if (byOwner > 0) return byOwner;
  // A component is named after its role, which its operator puts in a label. A bare pod has only its name.
  const candidates = isOneOfMany
    ? [...workloads.podsIn(replica.namespace)]
    : workloads.replicasOf(replica.namespace, '');
  const hasRole = ({ meta, usage }: PodInfo): boolean =>
    !meta.isTerminating &&
    Object.values(meta.labels).includes(name) &&
    isDeepStrictEqual(usage.demand, replica.demand);
  return candidates.filter((pod) => pod.owner.name === name || hasRole(pod)).length;
}

/** The pods that Karmada has assigned here and that do not exist yet. Karmada's count includes those that do. */
export function assumedPodsIn(cluster: TargetCluster, assumed: readonly Component[][]): ReplicaBatch[] {
  return assumed
    .flatMap((components) =>
      components.map(({ template, replicas }) => {
        const replica = admit(cluster, template);
        const existing = countExisting(cluster.host, template.name, replica, components.length > 1);
        return { replica, count: replicas - existing };
      }),
    )
    .filter(({ replica, count }) => count > 0 && replica.rejection === undefined);
}
