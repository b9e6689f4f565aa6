import { workloadKindOf } from '../../kube/kinds.js';
import { creatorOf } from '../../kube/owners.js';
import { PODS } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import { getOrCreate, setPresence } from '../../util/collections.js';
import { SetMap } from '../../util/set-map.js';
import type { PodInfo } from './pods.js';

/** The names that a pod's workload can have. A pod with no owner has the empty name. */
function workloadNamesOf({ owner, meta }: PodInfo): string[] {
  if (owner.kind === PODS.kind) return [''];
  const creator = creatorOf(owner);
  const revisionLabel = creator && workloadKindOf(creator)?.revisionLabel;
  if (!revisionLabel) return [owner.name];
  // Without the revision label, the ReplicaSet may be a workload itself.
  return labelOf(meta.labels, revisionLabel) === undefined ? [owner.name, creator.name] : [creator.name];
}

/** The pods that have not finished, by namespace and workload. */
export class WorkloadIndex {
  readonly #byNamespace = new Map<string, SetMap<PodInfo>>();

  setPresent(pod: PodInfo, present: boolean): void {
    const { namespace } = pod.meta;
    const workloads = getOrCreate(this.#byNamespace, namespace, () => new SetMap<PodInfo>());
    for (const name of workloadNamesOf(pod)) setPresence(workloads, name, pod, present);
    if (workloads.keys().next().done) this.#byNamespace.delete(namespace);
  }

  /** The replicas of the workloads of this name, of any kind. The empty name gives the pods with no owner. */
  replicasOf(namespace: string, name: string): PodInfo[] {
    return [...(this.#byNamespace.get(namespace)?.get(name) ?? [])].filter((it) => !it.meta.isTerminating);
  }

  podsIn(namespace: string): Set<PodInfo> {
    const workloads = this.#byNamespace.get(namespace) ?? new SetMap<PodInfo>();
    return new Set([...workloads.keys()].flatMap((name) => [...workloads.get(name)]));
  }
}
