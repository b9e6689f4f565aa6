import { nodeLabelOf } from '../api/names.js';
import type { NodeGroupSpec } from '../api/node-group.js';
import { labelOf, meetsAll, requirementsOf, type Requirement } from '../kube/selectors.js';
import type { ObjectMeta } from '../kube/types.js';
import { SetMap } from '../util/set-map.js';

export type NodeMetadata = Pick<ObjectMeta, 'name' | 'labels' | 'annotations'>;

/** A group's own choice of nodes, before `within` narrows it. */
interface Choice {
  names: Set<string>;
  /** Undefined if the group takes no node by label. */
  requirements: Requirement[] | undefined;
  annotations: [string, string][];
  /** Each node that it takes has one of these marks. */
  marks: string[];
}

// A mark is a label with its value, a node's name, or the one that all nodes have.
const ANY_NODE = '';
const nameMark = (name: string): string => ` ${name}`;
const labelMark = (key: string, value: string): string => `${key}=${value}`;

function marksOf({ name, labels = {} }: NodeMetadata): string[] {
  return [ANY_NODE, nameMark(name), ...Object.entries(labels).map(([key, value]) => labelMark(key, value))];
}

/** Which of one host's nodes are in which of its groups. A change costs only what it can affect. */
export class Membership {
  readonly #nodes = new Map<string, NodeMetadata>();
  readonly #specs = new Map<string, NodeGroupSpec>();
  readonly #choices = new Map<string, Choice>();
  readonly #nodesByMark = new SetMap();
  readonly #groupsByMark = new SetMap();
  readonly #children = new SetMap();
  readonly #lineages = new Map<string, { ancestors: string[]; problem?: string }>();
  readonly #nodesOf = new SetMap();
  readonly #groupsOf = new SetMap();

  /** `onMove` is told when a node has entered or left a group. */
  constructor(private readonly onMove?: (node: string, group: string) => void) {}

  nodesOf(group: string): ReadonlySet<string> {
    return this.#nodesOf.get(group);
  }

  groupsOf(node: string): ReadonlySet<string> {
    return this.#groupsOf.get(node);
  }

  /** The nodes that carry a group's label now, rightly or not. */
  labelledFor(group: string): ReadonlySet<string> {
    return this.#nodesByMark.get(labelMark(nodeLabelOf(group), 'true'));
  }

  /** The groups that this one is within, directly or not. */
  ancestorsOf(group: string): readonly string[] {
    return this.#lineages.get(group)?.ancestors ?? [];
  }

  /** The groups that are within this one, directly or not. */
  descendantsOf(group: string): Set<string> {
    const found = new Set(this.#children.get(group));
    for (const name of found) for (const child of this.#children.get(name)) found.add(child);
    return found;
  }

  /** Why `within` cannot be followed. Such a group keeps the nodes that carry its label, and gains none. */
  problemOf(group: string): string | undefined {
    return this.#lineages.get(group)?.problem;
  }

  setNode(node: NodeMetadata): void {
    this.#unmarkNode(node.name);
    this.#nodes.set(node.name, node);
    const candidates = new Set(this.groupsOf(node.name));
    for (const mark of marksOf(node)) {
      this.#nodesByMark.add(mark, node.name);
      for (const group of this.#groupsByMark.get(mark)) candidates.add(group);
    }
    for (const group of candidates) this.#place(node.name, group);
  }

  deleteNode(name: string): void {
    this.#unmarkNode(name);
    this.#nodes.delete(name);
    for (const group of [...this.groupsOf(name)]) this.#place(name, group);
  }

  setGroup(name: string, spec: NodeGroupSpec): void {
    this.#replaceGroup(name, spec);
  }

  deleteGroup(name: string): void {
    this.#replaceGroup(name, undefined);
  }

  #unmarkNode(name: string): void {
    const node = this.#nodes.get(name);
    for (const mark of node ? marksOf(node) : []) this.#nodesByMark.delete(mark, name);
  }

  #replaceGroup(name: string, spec: NodeGroupSpec | undefined): void {
    const affected = new Set([name, ...this.descendantsOf(name)]);
    for (const group of affected)
      for (const mark of this.#marksSoughtBy(group)) this.#groupsByMark.delete(mark, group);
    for (const parent of this.#specs.get(name)?.within ?? []) this.#children.delete(parent, name);
    for (const parent of spec?.within ?? []) this.#children.add(parent, name);
    if (spec) {
      this.#specs.set(name, spec);
      this.#choices.set(name, choiceOf(spec));
    } else {
      for (const known of [this.#specs, this.#choices, this.#lineages]) known.delete(name);
    }
    for (const group of affected) this.#refill(group);
  }

  #refill(group: string): void {
    if (this.#specs.has(group)) this.#lineages.set(group, this.#trace(group));
    const candidates = new Set(this.nodesOf(group));
    for (const mark of this.#marksSoughtBy(group)) {
      this.#groupsByMark.add(mark, group);
      for (const node of this.#nodesByMark.get(mark)) candidates.add(node);
    }
    for (const node of candidates) this.#place(node, group);
  }

  #marksSoughtBy(group: string): string[] {
    const marks = this.#choices.get(group)?.marks ?? [];
    return this.problemOf(group) === undefined ? marks : [labelMark(nodeLabelOf(group), 'true')];
  }

  #trace(group: string): { ancestors: string[]; problem?: string } {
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
    const isChosenBy = (name: string): boolean => takes(this.#choices.get(name), node);
    return isChosenBy(group) && this.ancestorsOf(group).every(isChosenBy);
  }

  #place(name: string, group: string): void {
    const node = this.#nodes.get(name);
    const belongs = node !== undefined && this.#belongs(node, group);
    if (belongs === this.nodesOf(group).has(name)) return;
    const change = belongs ? 'add' : 'delete';
    this.#nodesOf[change](group, name);
    this.#groupsOf[change](name, group);
    this.onMove?.(name, group);
  }
}

function choiceOf({ nodeSelector, nodeNames, nodeAnnotations = {}, within = [] }: NodeGroupSpec): Choice {
  const annotations = Object.entries(nodeAnnotations);
  // Annotations or `within` with nothing to narrow start from all nodes.
  const narrowsAll = annotations.length > 0 || (within.length > 0 && nodeNames === undefined);
  const requirements = nodeSelector ? requirementsOf(nodeSelector) : narrowsAll ? [] : undefined;
  // Of the labels that a set's groups select on, the last is the one that tells them apart.
  const anchor = requirements?.findLast(({ operator }) => operator === 'In');
  const byLabel = anchor ? (anchor.values ?? []).map((value) => labelMark(anchor.key, value)) : [ANY_NODE];
  const marks = [...(nodeNames ?? []).map(nameMark), ...(requirements ? byLabel : [])];
  return { names: new Set(nodeNames), requirements, annotations, marks };
}

function takes(choice: Choice | undefined, { name, labels, annotations }: NodeMetadata): boolean {
  if (choice?.names.has(name)) return true;
  return (
    choice?.requirements !== undefined &&
    meetsAll(labels, choice.requirements) &&
    choice.annotations.every(([key, value]) => labelOf(annotations, key) === value)
  );
}
