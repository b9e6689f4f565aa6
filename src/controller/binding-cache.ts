import { Informer } from '../kube/informer.js';
import { BINDINGS, CLUSTER_BINDINGS, type Binding, type BindingName } from '../kube/karmada/bindings.js';
import type { Source } from '../kube/source.js';
import type { ChangeListener } from '../kube/store.js';

/** Saves memory. Most of a binding is the status that each cluster reports. */
function trimBinding({ metadata, spec, status }: Binding): Binding {
  const { managedFields, annotations, ...rest } = metadata;
  const aggregatedStatus = status?.aggregatedStatus?.map(({ clusterName, applied, health, status: it }) => ({
    clusterName,
    applied,
    health,
    status: it && { replicas: it.replicas, readyReplicas: it.readyReplicas },
  }));
  return { metadata: rest, spec, status: { ...status, aggregatedStatus } };
}

/** All of Karmada's bindings, namespaced or not. */
export class BindingCache {
  readonly #informers: Informer<Binding, Binding>[];
  readonly whenSynced: Promise<unknown>;

  constructor(source: Source, signal: AbortSignal) {
    this.#informers = [BINDINGS, CLUSTER_BINDINGS].map(
      (resource) => new Informer(source, resource, { transform: trimBinding, signal }),
    );
    this.whenSynced = Promise.all(this.#informers.map((it) => it.whenSynced));
  }

  readonly get = ({ namespace, name }: BindingName): Binding | undefined =>
    this.#informers[namespace ? 0 : 1]?.get(name, namespace);

  values(): Binding[] {
    return this.#informers.flatMap((it) => [...it.values()]);
  }

  onChange(listener: ChangeListener<Binding>): void {
    for (const informer of this.#informers) informer.onChange(listener);
  }
}
