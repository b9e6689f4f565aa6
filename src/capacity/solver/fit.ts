import { groupBy, CountMap } from '../../util/collections.js';
import type { IndexedNode, NodeSet } from '../index/nodes.js';
import { ceilingAt, leastPlaced, type DomainLimit } from './domains.js';

/** The largest answer that the wire can carry. */
export const MOST_REPLICAS = 2 ** 31 - 1;

/** Something that keeps the answer from being higher. */
export interface Limit {
  reason: string;
  /** On how many nodes it is what stops the next replica. Absent if it applies to the group as a whole. */
  nodes?: number;
}

/** The room for one workload's replicas in one set of nodes. Each rule narrows it, and says why. */
export class Fit {
  /** For each node of the set, how many replicas it could take. */
  readonly room: Int32Array;
  readonly #reasons: string[] | undefined;
  readonly #limits: DomainLimit[] = [];
  #together: { reason: string; keys: string[] } | undefined;
  #total = { reason: '', most: MOST_REPLICAS };

  constructor(
    readonly set: NodeSet,
    explain = false,
  ) {
    this.room = new Int32Array(set.nodes.length).fill(MOST_REPLICAS);
    this.#reasons = explain ? [] : undefined;
  }

  /** Lets each node take at most what `most` says: 0 to keep replicas off it, Infinity for no limit. */
  limitNodes(reason: string, most: (node: IndexedNode, index: number) => number): void {
    const { room } = this;
    this.set.nodes.forEach((node, i) => {
      if (room[i] === 0) return;
      const count = most(node, i);
      if (typeof count !== 'number' || Number.isNaN(count)) throw new Error(`"${reason}" gave no number`);
      if (count < (room[i] ?? 0)) this.#lower(i, Math.max(0, count), reason);
    });
  }

  /** Lets all nodes together take at most this many. */
  limitTotal(reason: string, most: number): void {
    if (most < this.#total.most) this.#total = { reason, most: Math.max(0, Math.floor(most)) };
  }

  /** Lets the nodes that share a value of this label take one replica between them. */
  onePerDomain(reason: string, key: string): void {
    const { ids, values } = this.set.label(key);
    if (values.length > ids.length) {
      this.limitNodes(reason, () => 1);
      return;
    }
    const existing = new Float64Array(values.length).fill(-Infinity, 0, 1);
    this.limitDomains({ reason, ids, existing, slack: 1, lowest: 0, highest: 0 });
  }

  limitDomains(limit: DomainLimit): void {
    this.#limits.push(limit);
  }

  /** Every replica must go where these labels have the values that they have on the first one's node. */
  keepTogether(reason: string, keys: string[]): void {
    this.#together = { reason, keys };
  }

  /** Keeps replicas off each node whose value in a column does not pass. */
  keepPassing(reason: string | ((id: number) => string), ids: Int32Array, passes: Uint8Array): void {
    const { room } = this;
    if (!passes.includes(0)) return;
    if (this.#reasons) {
      ids.forEach((id, i) => {
        if (!passes[id] && room[i] !== 0) this.#lower(i, 0, typeof reason === 'string' ? reason : reason(id));
      });
    }
    // No branch, as which nodes pass cannot be predicted.
    for (let i = 0; i < room.length; i++) room[i] = (room[i] ?? 0) & -(passes[ids[i] ?? 0] ?? 0);
  }

  /** Lets each node take as many replicas as `each` goes into what it has free. */
  divide(reason: string, freeBySlot: Float64Array, each: number): void {
    const { room } = this;
    const { slots } = this.set;
    if (this.#reasons) {
      this.limitNodes(reason, ({ slot }) => Math.floor((freeBySlot[slot] ?? 0) / each));
      return;
    }
    for (let i = 0; i < room.length; i++) {
      const free = freeBySlot[slots[i] ?? 0] ?? 0;
      if (free < (room[i] ?? 0) * each) room[i] = free > 0 ? free / each : 0;
    }
  }

  /** Whether placing one replica changes what other nodes can take. */
  get isCoupled(): boolean {
    return this.#limits.length > 0 || this.#together !== undefined;
  }

  /** Whether the next replica may go to this node. */
  isOpen(node: number): boolean {
    return (
      (this.room[node] ?? 0) > 0 &&
      this.#total.most > 0 &&
      this.#limits.every((it) => ceilingAt(it, node) > 0)
    );
  }

  /** The limit on all nodes together. */
  get mostInAll(): number {
    return this.#total.most;
  }

  /** How many replicas the scheduler binds, in whatever order it tries the nodes. */
  replicas(): number {
    return Math.min(this.#total.most, this.isCoupled ? this.#coupled() : this.#sum());
  }

  /** What limits the replicas, the weightiest first. For a Fit that was made to explain. */
  limits(): Limit[] {
    if (this.room.length === 0) return [{ reason: 'no nodes' }];
    const sum = this.#sum();
    const onNodes = this.isCoupled ? this.#coupled() : sum;
    if (this.#total.most < onNodes) return [{ reason: this.#total.reason }];
    const coupling = onNodes < sum ? [...(this.#together ? [this.#together] : []), ...this.#limits] : [];
    const tally = new CountMap<string>();
    this.#reasons?.forEach((reason) => tally.add(reason, 1));
    return [
      ...[...new Set(coupling.map((it) => it.reason))].map((reason) => ({ reason })),
      ...[...tally].map(([reason, nodes]) => ({ reason, nodes })).sort((a, b) => b.nodes - a.nodes),
    ];
  }

  #lower(node: number, count: number, reason: string): void {
    this.room[node] = count;
    if (this.#reasons) this.#reasons[node] = reason;
  }

  #sum(): number {
    const { room } = this;
    let sum = 0;
    for (let i = 0; i < room.length; i++) sum += room[i] ?? 0;
    return sum;
  }

  #coupled(): number {
    const { room } = this;
    const nodes: number[] = [];
    for (let i = 0; i < room.length; i++) if (room[i] !== 0) nodes.push(i);
    if (!this.#together) return leastPlaced(room, nodes, this.#limits);
    const columns = this.#together.keys.map((key) => this.set.label(key).ids);
    const homes = [...groupBy(nodes, (node) => columns.map((ids) => ids[node]).join()).values()];
    // The first replica picks the home, and may pick the smallest.
    let least = Infinity;
    for (const home of homes) {
      if (least > 1 && home.some((node) => this.isOpen(node)))
        least = Math.min(least, leastPlaced(room, home, this.#limits));
    }
    return least === Infinity ? 0 : least;
  }
}
