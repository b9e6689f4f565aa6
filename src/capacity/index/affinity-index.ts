import { labelOf, matchesSelector, meetsAll, type Requirement } from '../../kube/selectors.js';
import type { Labels } from '../../kube/types.js';
import { getOrCreate, setPresence } from '../../util/collections.js';
import { SetMap } from '../../util/set-map.js';
import type { IndexedNode } from './nodes.js';
import { PodBucket } from './pod-bucket.js';
import type { PodMeta } from './pods.js';
import { namespacesOfTerm, requirementsOfTerm, type AffinityTerm } from './terms.js';

/** The parts of a pod that an affinity term matches. */
type LabelledPod = Pick<PodMeta, 'namespace' | 'labels'>;

// Neither is a legal name or label value.
const ANY_NAMESPACE = '*';
const UNLABELLED = '*';
// Callers choose the label keys, so their number needs a bound.
const MAX_INDEXED_KEYS = 16;

class NamespaceBuckets {
  readonly byKey = new Map<string, PodBucket>();
  /** By value, for each label key that a selector has asked for. */
  readonly #byLabel = new Map<string, SetMap<PodBucket>>();

  setPresent(bucket: PodBucket, present: boolean): void {
    const { key, labels } = bucket.meta;
    if (present) this.byKey.set(key, bucket);
    else this.byKey.delete(key);
    for (const [label, byValue] of this.#byLabel)
      setPresence(byValue, labelOf(labels, label) ?? UNLABELLED, bucket, present);
  }

  matching(requirements: Requirement[]): PodBucket[] {
    const indexable = requirements.find((it) => it.operator === 'In');
    const candidates = indexable
      ? [...new Set(indexable.values)].flatMap((value) => [...this.#withLabel(indexable.key).get(value)])
      : [...this.byKey.values()];
    return candidates.filter(({ meta }) => meetsAll(meta.labels, requirements));
  }

  #withLabel(key: string): SetMap<PodBucket> {
    if (this.#byLabel.size > MAX_INDEXED_KEYS) this.#byLabel.clear();
    return getOrCreate(this.#byLabel, key, () => {
      const byValue = new SetMap<PodBucket>();
      for (const it of this.byKey.values())
        setPresence(byValue, labelOf(it.meta.labels, key) ?? UNLABELLED, it, true);
      return byValue;
    });
  }
}

/** Finds bound pods by their labels, and by the namespaces that their anti-affinity covers. */
export class AffinityIndex {
  readonly #byNamespace = new Map<string, NamespaceBuckets>();
  /** Buckets with anti-affinity, by the namespaces that it covers. */
  readonly #withAntiAffinity = new SetMap<PodBucket>();

  constructor(private readonly labelsOfNamespace: (name: string) => Labels) {}

  add(meta: PodMeta, node: IndexedNode, count: number): void {
    const buckets = getOrCreate(this.#byNamespace, meta.namespace, () => new NamespaceBuckets());
    const known = buckets.byKey.get(meta.key);
    const bucket = known ?? new PodBucket(meta);
    bucket.add(node, count);
    const present = !bucket.isEmpty;
    if (known && present) return;
    buckets.setPresent(bucket, present);
    if (buckets.byKey.size === 0) this.#byNamespace.delete(meta.namespace);
    for (const term of meta.antiAffinity) {
      const namespaces = term.namespaceSelector ? [ANY_NAMESPACE] : namespacesOfTerm(term, meta.namespace);
      for (const namespace of namespaces) setPresence(this.#withAntiAffinity, namespace, bucket, present);
    }
  }

  matching(namespace: string, requirements: Requirement[]): PodBucket[] {
    return this.#byNamespace.get(namespace)?.matching(requirements) ?? [];
  }

  /** The pods that a term of `owner` selects. */
  selectedBy(term: AffinityTerm, owner: LabelledPod): PodBucket[] {
    const requirements = requirementsOfTerm(term, owner.labels);
    if (!requirements) return [];
    const namespaces = term.namespaceSelector
      ? [...this.#byNamespace.keys()].filter((it) => this.#coversNamespace(term, owner, it))
      : [...new Set(namespacesOfTerm(term, owner.namespace))];
    return namespaces.flatMap((namespace) => this.matching(namespace, requirements));
  }

  selects(term: AffinityTerm, owner: LabelledPod, pod: LabelledPod): boolean {
    if (!this.#coversNamespace(term, owner, pod.namespace)) return false;
    const requirements = requirementsOfTerm(term, owner.labels);
    return requirements !== undefined && meetsAll(pod.labels, requirements);
  }

  /** The pods whose anti-affinity may select a pod of this namespace. */
  withAntiAffinity(namespace: string): PodBucket[] {
    return [...this.#withAntiAffinity.get(namespace), ...this.#withAntiAffinity.get(ANY_NAMESPACE)];
  }

  #coversNamespace(term: AffinityTerm, owner: LabelledPod, namespace: string): boolean {
    if (namespacesOfTerm(term, owner.namespace).includes(namespace)) return true;
    const { namespaceSelector: selector } = term;
    return selector !== undefined && matchesSelector(this.labelsOfNamespace(namespace), selector);
  }
}

/** The values of a node label on the nodes where these pods are. */
export function domainsOf(buckets: readonly PodBucket[], key: string): Set<string> {
  const domains = new Set<string>();
  for (const bucket of buckets) {
    bucket.forEachNode((_count, node) => {
      const domain = labelOf(node.labels, key);
      if (domain !== undefined) domains.add(domain);
    });
  }
  return domains;
}
