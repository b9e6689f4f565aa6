import { floatAt, intAt } from '../index/arrays.js';

/** A topology domain may hold `slack` more matching pods than the emptiest domain does. */
export interface DomainLimit {
  reason: string;
  /** Each node's domain. Domain 0 stands for the nodes that lack the label. */
  ids: Int32Array;
  /** Matching pods by domain: Infinity if the domain does not count, -Infinity if it has no limit. */
  existing: Float64Array;
  slack: number;
  /** The number of pods in the emptiest domain. */
  lowest: number;
  /** The upper bound of `lowest`, however many replicas come to these nodes. */
  highest: number;
}

/** Nodes that share a domain under every limit. `node` is one of them, and `room` their total. */
export interface Cell {
  node: number;
  room: number;
}

/** How many more replicas a domain may take while the emptiest one holds `lowest`. */
export function ceilingOf({ lowest, slack, existing }: DomainLimit, domain: number): number {
  return Math.max(0, lowest + slack - floatAt(existing, domain));
}

/** The ceiling of a node's domain. */
export function ceilingAt(limit: DomainLimit, node: number): number {
  return ceilingOf(limit, intAt(limit.ids, node));
}
