import { labelOf } from '../../kube/selectors.js';
import { getOrCreate, setPresence } from '../../util/collections.js';
import { SetMap } from '../../util/set-map.js';
import type { PodFacts } from './pods.js';

export const TEMPLATE_HASH = 'pod-template-hash';

/** The names that a pod's workload can have. A Deployment's ReplicaSet is named after it, with a hash. */
function workloadNamesOf({ owner: { kind, name }, traits }: PodFacts): string[] {
  if (kind !== 'ReplicaSet') return [kind === 'Pod' ? '' : name];
  const deployment = name.slice(0, Math.max(0, name.lastIndexOf('-')));
  return labelOf(traits.labels, TEMPLATE_HASH) === undefined && deployment
    ? [name, deployment]
    : [deployment];
}

/** The pods that have not finished, by namespace and workload. */
export class Workloads {
  readonly #byNamespace = new Map<string, SetMap<PodFacts>>();

  toggle(pod: PodFacts, present: boolean): void {
    const { namespace } = pod.traits;
    const workloads = getOrCreate(this.#byNamespace, namespace, () => new SetMap<PodFacts>());
    for (const name of workloadNamesOf(pod)) setPresence(workloads, name, pod, present);
    if (workloads.keys().next().done) this.#byNamespace.delete(namespace);
  }

  /** The replicas of the workloads of this name, of any kind. The empty name gives the pods with no owner. */
  replicasOf(namespace: string, name: string): PodFacts[] {
    return [...(this.#byNamespace.get(namespace)?.get(name) ?? [])].filter((it) => !it.traits.isTerminating);
  }

  podsIn(namespace: string): Set<PodFacts> {
    const workloads = this.#byNamespace.get(namespace) ?? new SetMap<PodFacts>();
    return new Set([...workloads.keys()].flatMap((name) => [...workloads.get(name)]));
  }
}
