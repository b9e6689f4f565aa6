import { groupsInLabels } from '../../api/names.js';
import { labelOf, meets, type Requirement } from '../../kube/selectors.js';
import type { Labels, Node, Taint } from '../../kube/types.js';
import { getOrCreate, interned } from '../../util/collections.js';
import { parseAmounts, type Amounts } from './amounts.js';

/** What placement needs to know of a node. */
export interface NodeFacts {
  name: string;
  labels: Labels;
  /** Those that keep pods away, with the ones that follow from a cordon or from not being Ready. */
  taints: Taint[];
  allocatable: Amounts;
  isReady: boolean;
  isCordoned: boolean;
}

export interface IndexedNode extends NodeFacts {
  /** Its place in the host's tables of free room. */
  slot: number;
}

export const CORDONED = 'node.kubernetes.io/unschedulable';
export const NOT_READY = 'node.kubernetes.io/not-ready';
export const UNREACHABLE = 'node.kubernetes.io/unreachable';

const sharedTaints = interned((taints: Taint[]) => taints);
const sharedAmounts = interned(parseAmounts);

export function nodeFactsOf({ metadata, spec, status }: Node): NodeFacts {
  const ready = status?.conditions?.find((it) => it.type === 'Ready')?.status;
  const isCordoned = spec?.unschedulable === true;
  // The node controller adds these a moment later. A pod bound in between would not run.
  const implied = [
    isCordoned && CORDONED,
    ready === 'False' && NOT_READY,
    ready === 'Unknown' && UNREACHABLE,
  ];
  const taints = [
    ...implied.filter((key) => key !== false).map((key): Taint => ({ key, effect: 'NoSchedule' })),
    ...(spec?.taints ?? []).filter((it) => it.effect !== 'PreferNoSchedule'),
  ];
  return {
    name: metadata.name,
    labels: metadata.labels ?? {},
    taints: sharedTaints(taints.map(({ key, value, effect }) => ({ key, value, effect }))),
    allocatable: sharedAmounts(status?.allocatable ?? status?.capacity ?? {}),
    isReady: ready === 'True',
    isCordoned,
  };
}

/** One property of each node of a set, so that a test runs once for each distinct value. */
export class Column<Value> {
  /** For each node, its value's place in `values`. */
  readonly ids: Int32Array;
  /** The first stands for nodes that have no value. */
  readonly values: (Value | undefined)[] = [undefined];
  readonly idOf = new Map<Value | undefined, number>([[undefined, 0]]);

  constructor(nodes: readonly IndexedNode[], valueOf: (node: IndexedNode) => Value | undefined) {
    this.ids = Int32Array.from(nodes, (node) => {
      const value = valueOf(node);
      return getOrCreate(this.idOf, value, () => this.values.push(value) - 1);
    });
  }

  /** For each value, 1 if it passes the test. */
  passing(test: (value: Value | undefined, id: number) => boolean): Uint8Array {
    const passes = new Uint8Array(this.values.length);
    for (let id = 0; id < passes.length; id++) passes[id] = test(this.values[id], id) ? 1 : 0;
    return passes;
  }
}

/** For each value of a column, 1 if it meets the requirement. */
export function valuesMeeting(column: Column<string>, requirement: Requirement): Uint8Array {
  const { operator, values = [] } = requirement;
  if (operator !== 'In' && operator !== 'NotIn') return column.passing((value) => meets(value, requirement));
  // A column can have as many values as nodes, so look up the few that are named.
  const named = operator === 'In' ? 1 : 0;
  const passes = new Uint8Array(column.values.length).fill(1 - named);
  for (const value of values) {
    const id = column.idOf.get(value);
    if (id !== undefined) passes[id] = named;
  }
  return passes;
}

// Callers choose the label keys, so their number needs a bound.
const MOST_COLUMNS = 64;

/** The nodes of a group or a host, laid out for fast scans. A new one replaces it when any of them changes. */
export class NodeSet {
  readonly slots: Int32Array;
  readonly taints: Column<Taint[]>;
  /** Every group that has a node here. */
  readonly groups: Set<string>;
  readonly #labels = new Map<string, Column<string>>();
  #names?: Column<string>;
  #indexes?: Map<IndexedNode, number>;

  constructor(readonly nodes: readonly IndexedNode[]) {
    this.slots = Int32Array.from(nodes, (node) => node.slot);
    this.taints = new Column(nodes, ({ taints }) => (taints.length > 0 ? taints : undefined));
    this.groups = new Set(nodes.flatMap((node) => groupsInLabels(node.labels)));
  }

  label(key: string): Column<string> {
    if (this.#labels.size > MOST_COLUMNS) this.#labels.clear();
    return getOrCreate(this.#labels, key, () => new Column(this.nodes, (node) => labelOf(node.labels, key)));
  }

  /** A node's place in the set, or -1. */
  indexOf(node: IndexedNode): number {
    return (this.#indexes ??= new Map(this.nodes.map((it, i) => [it, i]))).get(node) ?? -1;
  }

  names(): Column<string> {
    return (this.#names ??= new Column(this.nodes, (node) => node.name));
  }
}
