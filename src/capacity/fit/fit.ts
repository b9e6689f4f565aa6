import { CountMap, groupBy } from '../../util/collections.js';
import { floatAt, intAt } from '../index/arrays.js';
import type { IndexedNode, NodeSet } from '../index/nodes.js';
import { ceilingAt, type DomainLimit } from './domain-limit.js';
import { minPlaced } from './domains.js';

/** The largest answer that fits the reply's int32. */
export const MAX_REPLICAS = 2 ** 31 - 1;

/** Something that keeps the answer from being higher. */
export interface LimitingFactor {
  reason: string;
  /** On how many nodes it is what stops the next replica. Absent if it applies to the group as a whole. */
  nodes?: number;
}

/**
 * The room for one workload's replicas in one set of nodes. Each rule narrows it, and says why.
 * The three loops that run in every estimate use casts, since checked reads make an estimate a tenth slower.
 */
export class Fit {
  /** For each node of the set, how many replicas it could take. */
  readonly room: Int32Array;
  readonly #reasons: string[] | undefined;
  readonly #limits: DomainLimit[] = [];
  #colocation: { reason: string; keys: string[] } | undefined;
  #total = { reason: '', max: MAX_REPLICAS };

  constructor(
    readonly set: NodeSet,
    explain = false,
  ) {
    this.room = new Int32Array(set.nodes.length).fill(MAX_REPLICAS);
    this.#reasons = explain ? [] : undefined;
  }

  /** Lets each node take at most what `max` returns: 0 to keep replicas off it, Infinity for no limit. */
  limitNodes(reason: string, max: (node: IndexedNode, index: number) => number): void {
    const { room } = this;
    this.set.nodes.forEach((node, i) => {
      if (room[i] === 0) return;
      const count = max(node, i);
      if (typeof count !== 'number' || Number.isNaN(count)) throw new Error(`"${reason}" gave no number`);
      if (count < intAt(room, i)) this.#lower(i, Math.max(0, count), reason);
    });
  }

  /** Lets all nodes together take at most this many. */
  limitTotal(reason: string, max: number): void {
    if (max < this.#total.max) this.#total = { reason, max: Math.max(0, Math.floor(max)) };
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

  /** All replicas must go to nodes that have the same values for these labels. */
  colocate(reason: string, keys: string[]): void {
    this.#colocation = { reason, keys };
  }

  /** Keeps replicas off each node whose value in a column does not pass. */
  filterByColumn(reason: string | ((id: number) => string), ids: Int32Array, passes: Uint8Array): void {
    const { room } = this;
    if (!passes.includes(0)) return;
    if (this.#reasons) {
      ids.forEach((id, i) => {
        if (!passes[id] && room[i] !== 0) this.#lower(i, 0, typeof reason === 'string' ? reason : reason(id));
      });
    }
    // A mask is faster than a branch here, because the CPU cannot predict which nodes pass.
    for (let i = 0; i < room.length; i++)
      room[i] = (room[i] as number) & -(passes[ids[i] as number] as number);
  }

  /** Limits each node to its free amount of a resource, divided by what each replica requests. */
  divide(reason: string, freeBySlot: Float64Array, each: number): void {
    const { room } = this;
    const { slots } = this.set;
    if (this.#reasons) {
      this.limitNodes(reason, ({ slot }) => Math.floor(floatAt(freeBySlot, slot) / each));
      return;
    }
    for (let i = 0; i < room.length; i++) {
      const free = freeBySlot[slots[i] as number] as number;
      if (free < (room[i] as number) * each) room[i] = free > 0 ? free / each : 0;
    }
  }

  /** Whether placing one replica changes what other nodes can take. */
  get #isCoupled(): boolean {
    return this.#limits.length > 0 || this.#colocation !== undefined;
  }

  /** Whether the next replica may go to this node. */
  isOpen(node: number): boolean {
    return (
      intAt(this.room, node) > 0 && this.#total.max > 0 && this.#limits.every((it) => ceilingAt(it, node) > 0)
    );
  }

  /** The limit on all nodes together. */
  get maxTotal(): number {
    return this.#total.max;
  }

  /** How many replicas the scheduler binds, in whatever order it tries the nodes. */
  replicas(): number {
    return Math.min(this.#total.max, this.#isCoupled ? this.#coupled() : this.totalRoom());
  }

  /** What limits the replicas, the most widespread reason first. Needs a Fit that was created with `explain`. */
  limits(): LimitingFactor[] {
    if (this.room.length === 0) return [{ reason: 'no nodes' }];
    const sum = this.totalRoom();
    const onNodes = this.#isCoupled ? this.#coupled() : sum;
    if (this.#total.max < onNodes) return [{ reason: this.#total.reason }];
    const coupling = onNodes < sum ? [...(this.#colocation ? [this.#colocation] : []), ...this.#limits] : [];
    const nodesByReason = new CountMap<string>();
    this.#reasons?.forEach((reason) => nodesByReason.add(reason, 1));
    return [
      ...[...new Set(coupling.map((it) => it.reason))].map((reason) => ({ reason })),
      ...[...nodesByReason].map(([reason, nodes]) => ({ reason, nodes })).sort((a, b) => b.nodes - a.nodes),
    ];
  }

  #lower(node: number, count: number, reason: string): void {
    this.room[node] = count;
    if (this.#reasons) this.#reasons[node] = reason;
  }

  /** The room on all nodes, before any limit on domains or on the total. */
  totalRoom(): number {
    const { room } = this;
    let sum = 0;
    for (let i = 0; i < room.length; i++) sum += room[i] as number;
    return sum;
  }

  #coupled(): number {
    const { room } = this;
    const nodes: number[] = [];
    for (let i = 0; i < room.length; i++) if (room[i] !== 0) nodes.push(i);
    if (!this.#colocation) return minPlaced(room, nodes, this.#limits);
    const columns = this.#colocation.keys.map((key) => this.set.label(key).ids);
    const domains = [...groupBy(nodes, (node) => columns.map((ids) => ids[node]).join()).values()];
    // The first replica decides the domain, and may land in the smallest.
    let least = Infinity;
    for (const domain of domains) {
      if (least > 1 && domain.some((node) => this.isOpen(node)))
        least = Math.min(least, minPlaced(room, domain, this.#limits));
    }
    return least === Infinity ? 0 : least;
  }
}
