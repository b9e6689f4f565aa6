import { labelOf, matchesSelector, meetsAll, type Requirement } from '../../kube/selectors.js';
import type { Labels } from '../../kube/types.js';
import { getOrCreate, setPresence } from '../../util/collections.js';
import { SetMap } from '../../util/set-map.js';
import { Cohort } from '../solver/cohort.js';
import type { IndexedNode } from './nodes.js';
import type { Traits } from './pods.js';
import { namespacesOfTerm, requirementsOfTerm, type AffinityTerm } from './terms.js';

/** A pod, as far as terms look at it. */
export type Named = Pick<Traits, 'namespace' | 'labels'>;

// Neither is a legal name or label value.
const ANY_NAMESPACE = '*';
const UNLABELLED = '*';
// Callers choose the label keys, so their number needs a bound.
const MOST_INDEXED_KEYS = 16;

class CohortsOfNamespace {
  readonly byKey = new Map<string, Cohort>();
  /** By value, for each label key that a selector has asked for. */
  readonly #byLabel = new Map<string, SetMap<Cohort>>();

  toggle(cohort: Cohort, present: boolean): void {
    const { key, labels } = cohort.traits;
    if (present) this.byKey.set(key, cohort);
    else this.byKey.delete(key);
    for (const [label, byValue] of this.#byLabel)
      setPresence(byValue, labelOf(labels, label) ?? UNLABELLED, cohort, present);
  }

  meeting(requirements: Requirement[]): Cohort[] {
    const narrow = requirements.find((it) => it.operator === 'In');
    const candidates = narrow
      ? [...new Set(narrow.values)].flatMap((value) => [...this.#withLabel(narrow.key).get(value)])
      : [...this.byKey.values()];
    return candidates.filter(({ traits }) => meetsAll(traits.labels, requirements));
  }

  #withLabel(key: string): SetMap<Cohort> {
    if (this.#byLabel.size > MOST_INDEXED_KEYS) this.#byLabel.clear();
    return getOrCreate(this.#byLabel, key, () => {
      const byValue = new SetMap<Cohort>();
      for (const it of this.byKey.values())
        setPresence(byValue, labelOf(it.traits.labels, key) ?? UNLABELLED, it, true);
      return byValue;
    });
  }
}

/** Finds bound pods by their labels, and by whom they keep away. */
export class Neighbours {
  readonly #byNamespace = new Map<string, CohortsOfNamespace>();
  /** Cohorts with anti-affinity, by the namespaces that it looks at. */
  readonly #repelling = new SetMap<Cohort>();

  constructor(private readonly labelsOfNamespace: (name: string) => Labels) {}

  add(traits: Traits, node: IndexedNode, count: number): void {
    const cohorts = getOrCreate(this.#byNamespace, traits.namespace, () => new CohortsOfNamespace());
    const known = cohorts.byKey.get(traits.key);
    const cohort = known ?? new Cohort(traits);
    cohort.add(node, count);
    const present = !cohort.isEmpty;
    if (known && present) return;
    cohorts.toggle(cohort, present);
    if (cohorts.byKey.size === 0) this.#byNamespace.delete(traits.namespace);
    for (const term of traits.antiAffinity) {
      const namespaces = term.namespaceSelector ? [ANY_NAMESPACE] : namespacesOfTerm(term, traits.namespace);
      for (const namespace of namespaces) setPresence(this.#repelling, namespace, cohort, present);
    }
  }

  meeting(namespace: string, requirements: Requirement[]): Cohort[] {
    return this.#byNamespace.get(namespace)?.meeting(requirements) ?? [];
  }

  /** The pods that a term of `owner` selects. */
  selectedBy(term: AffinityTerm, owner: Named): Cohort[] {
    const requirements = requirementsOfTerm(term, owner.labels);
    if (!requirements) return [];
    const namespaces = term.namespaceSelector
      ? [...this.#byNamespace.keys()].filter((it) => this.#looksAt(term, owner, it))
      : [...new Set(namespacesOfTerm(term, owner.namespace))];
    return namespaces.flatMap((namespace) => this.meeting(namespace, requirements));
  }

  selects(term: AffinityTerm, owner: Named, pod: Named): boolean {
    if (!this.#looksAt(term, owner, pod.namespace)) return false;
    const requirements = requirementsOfTerm(term, owner.labels);
    return requirements !== undefined && meetsAll(pod.labels, requirements);
  }

  /** The pods whose anti-affinity may select a pod of this namespace. */
  repelling(namespace: string): Cohort[] {
    return [...this.#repelling.get(namespace), ...this.#repelling.get(ANY_NAMESPACE)];
  }

  #looksAt(term: AffinityTerm, owner: Named, namespace: string): boolean {
    if (namespacesOfTerm(term, owner.namespace).includes(namespace)) return true;
    const { namespaceSelector: selector } = term;
    return selector !== undefined && matchesSelector(this.labelsOfNamespace(namespace), selector);
  }
}

/** The values of a node label on the nodes where these pods are. */
export function domainsOf(cohorts: readonly Cohort[], key: string): Set<string> {
  const domains = new Set<string>();
  for (const cohort of cohorts) {
    cohort.forEachNode((_count, node) => {
      const domain = labelOf(node.labels, key);
      if (domain !== undefined) domains.add(domain);
    });
  }
  return domains;
}
