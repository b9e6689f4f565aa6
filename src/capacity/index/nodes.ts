// Nodes, reduced to what placement needs, and sets of them that are quick to scan.
import { groupsInLabels } from '../../api/names.js';
import { labelOf, meets, type Requirement } from '../../kube/selectors.js';
import type { Labels, Node, Taint } from '../../kube/types.js';
import { getOrCreate, interned } from '../../util/collections.js';
import { parseAmounts, type Amounts } from './amounts.js';

export interface NodeInfo {
  name: string;
  labels: Labels;
  /** The taints that block scheduling, including those implied by a cordon or by not being Ready. */
  taints: Taint[];
  allocatable: Amounts;
  isReady: boolean;
  isCordoned: boolean;
}

export interface IndexedNode extends NodeInfo {
  /** Its index in the arrays that HostIndex.free returns. */
  slot: number;
}

export const CORDONED = 'node.kubernetes.io/unschedulable';
export const NOT_READY = 'node.kubernetes.io/not-ready';
export const UNREACHABLE = 'node.kubernetes.io/unreachable';

const sharedTaints = interned((taints: Taint[]) => taints);
const sharedAmounts = interned(parseAmounts);

function blockingTaintsOf(spec: Node['spec'], ready: string | undefined): Taint[] {
  // The node controller adds these a moment later. A pod bound in between would not run.
  const implied = [
    spec?.unschedulable === true && CORDONED,
    ready === 'False' && NOT_READY,
    ready === 'Unknown' && UNREACHABLE,
  ];
  const taints = [
    ...implied.filter((key) => key !== false).map((key): Taint => ({ key, effect: 'NoSchedule' })),
    ...(spec?.taints ?? []).filter((it) => it.effect !== 'PreferNoSchedule'),
  ];
  return taints.map(({ key, value, effect }) => ({ key, value, effect }));
}

export function nodeInfoOf({ metadata, spec, status }: Node): NodeInfo {
  const ready = status?.conditions?.find((it) => it.type === 'Ready')?.status;
  return {
    name: metadata.name,
    labels: metadata.labels ?? {},
    taints: sharedTaints(blockingTaintsOf(spec, ready)),
    allocatable: sharedAmounts(status?.allocatable ?? status?.capacity ?? {}),
    isReady: ready === 'True',
    isCordoned: spec?.unschedulable === true,
  };
}

/** One property of each node of a set, so that a test runs once for each distinct value. */
export class Column<Value> {
  /** For each node, the index of its value in `values`. */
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

  /** Like `passing`, for an allow list or a deny list. It looks up the listed values, as the column may have many more. */
  listing(values: Iterable<Value>, isAllowList: boolean): Uint8Array {
    const passes = new Uint8Array(this.values.length).fill(isAllowList ? 0 : 1);
    for (const value of values) {
      const id = this.idOf.get(value);
      if (id !== undefined) passes[id] = isAllowList ? 1 : 0;
    }
    return passes;
  }
}

/** For each value of a column, 1 if it meets the requirement. */
export function valuesMeeting(column: Column<string>, requirement: Requirement): Uint8Array {
  const { operator, values = [] } = requirement;
  if (operator !== 'In' && operator !== 'NotIn') return column.passing((value) => meets(value, requirement));
  return column.listing(values, operator === 'In');
}

// Callers choose the label keys, so their number needs a bound.
const MAX_COLUMNS = 64;

/** The nodes of a group or a host, laid out for fast scans. It is rebuilt when any of them changes. */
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
    if (this.#labels.size > MAX_COLUMNS) this.#labels.clear();
    return getOrCreate(this.#labels, key, () => new Column(this.nodes, (node) => labelOf(node.labels, key)));
  }

  /** A node's index in the set, or -1. */
  indexOf(node: IndexedNode): number {
    return (this.#indexes ??= new Map(this.nodes.map((it, i) => [it, i]))).get(node) ?? -1;
  }

  names(): Column<string> {
    return (this.#names ??= new Column(this.nodes, (node) => node.name));
  }
}
