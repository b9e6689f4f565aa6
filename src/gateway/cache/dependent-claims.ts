import { keptRecordOf } from '../../api/kept-claims.js';
import type { Host } from '../../fleet/fleet.js';
import { Informer } from '../../kube/informer.js';
import { VOLUME_CLAIMS } from '../../kube/resources.js';
import { indexBy } from '../../kube/store.js';

interface DependentClaim {
  namespace: string;
  name: string;
  keptFor: string | undefined;
}

/**
 * The host's PersistentVolumeClaims that have an owner, or are kept for a workload. Most namespaces have none, so a
 * delete there needs no read.
 */
export class DependentClaims {
  readonly #claims;
  readonly #inNamespace;

  constructor({ source, signal }: Host) {
    this.#claims = new Informer(source, VOLUME_CLAIMS, {
      transform: ({ metadata }): DependentClaim | undefined => {
        const { namespace = '', name, ownerReferences } = metadata;
        const keptFor = keptRecordOf(metadata)?.workload;
        return (ownerReferences ?? keptFor) ? { namespace, name, keptFor } : undefined;
      },
      signal,
    });
    this.#inNamespace = indexBy(this.#claims, ({ namespace }) => namespace);
  }

  mayBeIn(namespace: string): boolean {
    return !this.#claims.synced || this.#inNamespace(namespace).length > 0;
  }

  keptFor(namespace: string, workload: string): DependentClaim[] {
    return this.#inNamespace(namespace).filter(({ keptFor }) => keptFor === workload);
  }
}
