import { nodeLabelOf } from '../api/names.js';
import type { NodeGroupSpec } from '../api/node-group.js';
import { labelOf, meetsAll, requirementsOf, type Requirement } from '../kube/selectors.js';
import type { ObjectMeta } from '../kube/types.js';
import { SetMap } from '../util/set-map.js';

export type NodeMetadata = Pick<ObjectMeta, 'name' | 'labels' | 'annotations'>;

/** The nodes that a group's own spec selects, before `within` narrows them. */
interface NodeMatcher {
  names: Set<string>;
  /** Undefined if the group selects no nodes by label. */
  requirements: Requirement[] | undefined;
  annotations: [string, string][];
  /** Every matching node has at least one of these index keys. */
  indexKeys: string[];
}

interface Ancestry {
  ancestors: string[];
  problem?: string;
}

// Nodes and groups are indexed by the same keys: a label with its value, a node's name, or ANY_NODE.
const ANY_NODE = '';
const nameKey = (name: string): string => ` ${name}`;
const labelKey = (key: string, value: string): string => `${key}=${value}`;

function indexKeysOf({ name, labels = {} }: NodeMetadata): string[] {
  return [ANY_NODE, nameKey(name), ...Object.entries(labels).map(([key, value]) => labelKey(key, value))];
}

/** Which of one host's nodes are in which of its groups. A change re-evaluates only the pairs that it can affect. */
export class Membership {
  readonly #nodes = new Map<string, NodeMetadata>();
  readonly #specs = new Map<string, NodeGroupSpec>();
  readonly #matchers = new Map<string, NodeMatcher>();
  readonly #nodesByIndexKey = new SetMap();
  readonly #groupsByIndexKey = new SetMap();
  readonly #children = new SetMap();
  readonly #ancestries = new Map<string, Ancestry>();
  readonly #nodesOf = new SetMap();
  readonly #groupsOf = new SetMap();

  /** `onChange` is called when a node has entered or left a group. */
  constructor(private readonly onChange?: (node: string, group: string) => void) {}

  nodesOf(group: string): ReadonlySet<string> {
    return this.#nodesOf.get(group);
  }

  groupsOf(node: string): ReadonlySet<string> {
    return this.#groupsOf.get(node);
  }

  /** The nodes that have a group's label now, whether or not they are members. */
  labelledFor(group: string): ReadonlySet<string> {
    return this.#nodesByIndexKey.get(labelKey(nodeLabelOf(group), 'true'));
  }

  /** The groups that this one is within, directly or not. */
  ancestorsOf(group: string): readonly string[] {
    return this.#ancestries.get(group)?.ancestors ?? [];
  }

  /** The groups that are within this one, directly or not. */
  descendantsOf(group: string): Set<string> {
    const found = new Set(this.#children.get(group));
    for (const name of found) for (const child of this.#children.get(name)) found.add(child);
    return found;
  }

  /** Why `within` cannot be resolved. Such a group keeps the nodes that have its label, and gains none. */
  problemOf(group: string): string | undefined {
    return this.#ancestries.get(group)?.problem;
  }

  setNode(node: NodeMetadata): void {
    this.#unindexNode(node.name);
    this.#nodes.set(node.name, node);
    const candidates = new Set(this.groupsOf(node.name));
    for (const indexKey of indexKeysOf(node)) {
      this.#nodesByIndexKey.add(indexKey, node.name);
      for (const group of this.#groupsByIndexKey.get(indexKey)) candidates.add(group);
    }
    for (const group of candidates) this.#updateMembership(node.name, group);
  }

  deleteNode(name: string): void {
    this.#unindexNode(name);
    this.#nodes.delete(name);
    for (const group of [...this.groupsOf(name)]) this.#updateMembership(name, group);
  }

  setGroup(name: string, spec: NodeGroupSpec): void {
    this.#replaceGroup(name, spec);
  }

  deleteGroup(name: string): void {
    this.#replaceGroup(name, undefined);
  }

  #unindexNode(name: string): void {
    const node = this.#nodes.get(name);
    for (const indexKey of node ? indexKeysOf(node) : []) this.#nodesByIndexKey.delete(indexKey, name);
  }

  #replaceGroup(name: string, spec: NodeGroupSpec | undefined): void {
    const affected = new Set([name, ...this.descendantsOf(name)]);
    for (const group of affected)
      for (const indexKey of this.#indexKeysOfGroup(group)) this.#groupsByIndexKey.delete(indexKey, group);
    for (const parent of this.#specs.get(name)?.within ?? []) this.#children.delete(parent, name);
    for (const parent of spec?.within ?? []) this.#children.add(parent, name);
    if (spec) {
      this.#specs.set(name, spec);
      this.#matchers.set(name, matcherOf(spec));
    } else {
      for (const known of [this.#specs, this.#matchers, this.#ancestries]) known.delete(name);
    }
    for (const group of affected) this.#recomputeGroup(group);
  }

  #recomputeGroup(group: string): void {
    if (this.#specs.has(group)) this.#ancestries.set(group, this.#resolveAncestry(group));
    const candidates = new Set(this.nodesOf(group));
    for (const indexKey of this.#indexKeysOfGroup(group)) {
      this.#groupsByIndexKey.add(indexKey, group);
      for (const node of this.#nodesByIndexKey.get(indexKey)) candidates.add(node);
    }
    for (const node of candidates) this.#updateMembership(node, group);
  }

  #indexKeysOfGroup(group: string): string[] {
    const indexKeys = this.#matchers.get(group)?.indexKeys ?? [];
    return this.problemOf(group) === undefined ? indexKeys : [labelKey(nodeLabelOf(group), 'true')];
  }

  #resolveAncestry(group: string): Ancestry {
    const done = new Set<string>();
    const path: string[] = [];
    const visit = (name: string): string | undefined => {
      if (done.has(name)) return undefined;
      if (path.includes(name)) return `within forms a cycle: ${[...path, name].join(' -> ')}`;
      const spec = this.#specs.get(name);
      if (!spec) return `${path.at(-1) ?? group} is within ${name}, which is not a group of this host`;
      path.push(name);
      for (const parent of spec.within ?? []) {
        const problem = visit(parent);
        if (problem !== undefined) return problem;
      }
      path.pop();
      done.add(name);
      return undefined;
    };
    const problem = visit(group);
    return problem === undefined ? { ancestors: [...done].slice(0, -1) } : { ancestors: [], problem };
  }

  #belongs(node: NodeMetadata, group: string): boolean {
    if (this.problemOf(group) !== undefined) return this.labelledFor(group).has(node.name);
    const isMatchedBy = (name: string): boolean => matchesNode(this.#matchers.get(name), node);
    return isMatchedBy(group) && this.ancestorsOf(group).every(isMatchedBy);
  }

  #updateMembership(name: string, group: string): void {
    const node = this.#nodes.get(name);
    const belongs = node !== undefined && this.#belongs(node, group);
    if (belongs === this.nodesOf(group).has(name)) return;
    const change = belongs ? 'add' : 'delete';
    this.#nodesOf[change](group, name);
    this.#groupsOf[change](name, group);
    this.onChange?.(name, group);
  }
}

function matcherOf({
  nodeSelector,
  nodeNames,
  nodeAnnotations = {},
  within = [],
}: NodeGroupSpec): NodeMatcher {
  const annotations = Object.entries(nodeAnnotations);
  // Without a selector, nodeAnnotations or `within` filters all nodes.
  const startsFromAllNodes = annotations.length > 0 || (within.length > 0 && nodeNames === undefined);
  const requirements = nodeSelector ? requirementsOf(nodeSelector) : startsFromAllNodes ? [] : undefined;
  // A set's groups differ only in their last requirement, so that is the one to index.
  const indexed = requirements?.findLast(({ operator }) => operator === 'In');
  const byLabel = indexed ? (indexed.values ?? []).map((value) => labelKey(indexed.key, value)) : [ANY_NODE];
  const indexKeys = [...(nodeNames ?? []).map(nameKey), ...(requirements ? byLabel : [])];
  return { names: new Set(nodeNames), requirements, annotations, indexKeys };
}

function matchesNode(matcher: NodeMatcher | undefined, { name, labels, annotations }: NodeMetadata): boolean {
  if (matcher?.names.has(name)) return true;
  return (
    matcher?.requirements !== undefined &&
    meetsAll(labels, matcher.requirements) &&
    matcher.annotations.every(([key, value]) => labelOf(annotations, key) === value)
  );
}
