// How many replicas get a node when some rules count them by topology domain. The scheduler places
// them one at a time until every node is full or in a domain at its ceiling. With one such rule the
// total is the same in any order. With several it may not be, and this finds a total that every order reaches.
import { groupBy } from '../../util/collections.js';
import { worstOrder } from './orders.js';

/** A domain may hold `slack` more matching pods than the emptiest domain does. */
export interface DomainLimit {
  reason: string;
  /** Each node's domain. Domain 0 stands for the nodes that lack the label. */
  ids: Int32Array;
  /** Matching pods by domain: Infinity if the domain does not count, -Infinity if it has no limit. */
  existing: Float64Array;
  slack: number;
  /** What the emptiest domain holds now. */
  lowest: number;
  /** The most that this can rise to, however many replicas come to these nodes. */
  highest: number;
}

/** Nodes that are in the same domains, and their room together. */
export interface Cell {
  node: number;
  room: number;
}

// Keeps the search within some tens of milliseconds. Stopping early can only lower the answer.
const MOST_CELL_VISITS = 1_500_000;

/** How many more replicas a domain may take while the emptiest one holds `lowest`. */
function ceilingOf({ lowest, slack, existing }: DomainLimit, domain: number): number {
  return Math.max(0, lowest + slack - (existing[domain] ?? 0));
}

export function ceilingAt(limit: DomainLimit, node: number): number {
  return ceilingOf(limit, limit.ids[node] ?? 0);
}

/** Whether each node is a domain of its own, as with kubernetes.io/hostname. */
function isPerNode({ ids, existing }: DomainLimit): boolean {
  return existing.length === ids.length + 1;
}

function byDomain(cells: readonly Cell[], { ids }: DomainLimit): Map<number, Cell[]> {
  return groupBy(cells, ({ node }) => ids[node] ?? 0);
}

function roomOf(cells: readonly Cell[]): number {
  return cells.reduce((sum, { room }) => sum + room, 0);
}

function placedUnderOne(room: Int32Array, nodes: readonly number[], limit: DomainLimit): number {
  const { ids, existing } = limit;
  const roomIn = new Float64Array(existing.length);
  for (const node of nodes) roomIn[ids[node] ?? 0] = (roomIn[ids[node] ?? 0] ?? 0) + (room[node] ?? 0);
  const atEnd = { ...limit, lowest: limit.highest };
  for (let id = 1; id < existing.length; id++)
    atEnd.lowest = Math.min(atEnd.lowest, (existing[id] ?? 0) + (roomIn[id] ?? 0));
  let placed = 0;
  for (let id = 0; id < existing.length; id++) placed += Math.min(roomIn[id] ?? 0, ceilingOf(atEnd, id));
  return placed;
}

/** The domains of `limit` that reach into more than one domain of `other`. */
function straddling(cells: readonly Cell[], limit: DomainLimit, other: DomainLimit): Set<number> {
  const seenIn = new Int32Array(limit.existing.length).fill(-1);
  const found = new Set<number>();
  for (const { node } of cells) {
    const domain = limit.ids[node] ?? 0;
    const within = other.ids[node] ?? 0;
    if (domain !== 0 && seenIn[domain] !== -1 && seenIn[domain] !== within) found.add(domain);
    seenIn[domain] = within;
  }
  return found;
}

function firstFit(cells: readonly Cell[], limits: readonly DomainLimit[]): number {
  const counting = limits.map((limit) => ({ limit, taken: new Map<number | undefined, number>() }));
  let placed = 0;
  for (const { node, room } of cells) {
    let count = room;
    for (const { limit, taken } of counting)
      count = Math.min(count, ceilingAt(limit, node) - (taken.get(limit.ids[node]) ?? 0));
    for (const { limit, taken } of counting)
      taken.set(limit.ids[node], (taken.get(limit.ids[node]) ?? 0) + count);
    placed += count;
  }
  return placed;
}

/** Gives, for the ceilings at the time of the call, the fewest replicas that can block all of these cells. */
function blocking(cells: readonly Cell[], limits: readonly DomainLimit[]): () => number {
  const room = roomOf(cells);
  const node = cells[0]?.node ?? 0;
  if (limits.length === 0 || cells.length === 1)
    return () => limits.reduce((least, limit) => Math.min(least, ceilingAt(limit, node)), room);
  const [only] = limits;
  if (only && limits.length === 1 && isPerNode(only))
    return () => cells.reduce((sum, cell) => sum + Math.min(cell.room, ceilingAt(only, cell.node)), 0);
  for (const outer of limits) {
    const inner = limits.filter((it) => it !== outer);
    if (inner.some((limit) => straddling(cells, limit, outer).size > 0)) continue;
    const parts = [...byDomain(cells, outer)].map(([id, part]) => ({ id, least: blocking(part, inner) }));
    return () => parts.reduce((sum, { id, least }) => sum + Math.min(ceilingOf(outer, id), least()), 0);
  }
  // The domains cross. A replica is in one domain of each limit, so it displaces at most that many others.
  return () => Math.ceil(firstFit(cells, limits) / limits.length);
}

/** Gives a step that raises `limit.lowest` if no order of placement can end with it where it is. */
function raising(cells: readonly Cell[], limit: DomainLimit, others: readonly DomainLimit[]): () => boolean {
  const parts = byDomain(cells, limit);
  const highest = limit.existing.reduce(
    (least, count, id) => (parts.has(id) ? least : Math.min(least, count)),
    limit.highest,
  );
  const domains = [...parts].map(([id, part]) => ({ id, room: roomOf(part), least: blocking(part, others) }));
  // Another limit's domain can be filled from several of ours, and so starve one of them.
  const shared = others.flatMap((other) => {
    const ids = straddling(cells, other, limit);
    if (ids.size === 0) return [];
    return [...byDomain(cells, other)]
      .filter(([id]) => ids.has(id))
      .map(([id, part]) => ({
        ceiling: () => ceilingOf(other, id),
        shares: [...byDomain(part, limit)].map(([ours, share]) => ({ id: ours, room: roomOf(share) })),
      }));
  });
  const most = ({ id, room }: { id: number; room: number }): number => Math.min(room, ceilingOf(limit, id));
  const leftOver = new Float64Array(limit.existing.length);

  return () => {
    if (limit.lowest >= highest) return false;
    leftOver.fill(Infinity);
    for (const { ceiling, shares } of shared) {
      const spare = shares.reduce((rest, share) => rest - most(share), ceiling());
      for (const share of shares) leftOver[share.id] = Math.min(leftOver[share.id] ?? 0, spare + most(share));
    }
    const mostInAll = domains.reduce((sum, domain) => sum + most(domain), 0);
    let reached = highest;
    for (const domain of domains) {
      const alone = domain.least();
      const certain = Math.max(
        0,
        Math.min(alone, leftOver[domain.id] ?? 0),
        alone - mostInAll + most(domain),
      );
      reached = Math.min(reached, (limit.existing[domain.id] ?? 0) + certain);
    }
    if (reached <= limit.lowest) return false;
    // What the other domains can take away grows with each step.
    limit.lowest = shared.length > 0 ? limit.lowest + 1 : reached;
    return true;
  };
}

function cellsOf(room: Int32Array, nodes: readonly number[], limits: readonly DomainLimit[]): Cell[] {
  const singles = nodes.map((node) => ({ node, room: room[node] ?? 0 }));
  if (limits.some(isPerNode)) return singles;
  const alike = limits.reduce(
    (parts, limit) => parts.flatMap((part) => [...byDomain(part, limit).values()]),
    [singles],
  );
  return alike.map((same) => ({ node: same[0]?.node ?? 0, room: roomOf(same) }));
}

function placedUnderMany(room: Int32Array, nodes: readonly number[], given: readonly DomainLimit[]): number {
  const limits = given.map((limit) => ({ ...limit }));
  const cells = cellsOf(room, nodes, limits);
  const rising = limits.filter((it) => it.lowest < it.highest);
  const steps = rising.map((limit) =>
    raising(
      cells,
      limit,
      limits.filter((it) => it !== limit),
    ),
  );
  for (let visits = 0; visits < MOST_CELL_VISITS; visits += cells.length * steps.length * limits.length) {
    if (!steps.map((step) => step()).includes(true)) break;
  }
  const toReachLowest = ({ existing, lowest }: DomainLimit): number =>
    existing.reduce((sum, count) => sum + Math.max(0, lowest - count), 0);
  const certain = Math.max(blocking(cells, limits)(), ...rising.map(toReachLowest));
  const isTight = given.some((limit) => placedUnderOne(room, nodes, limit) === certain);
  return isTight ? certain : (worstOrder(cells, given, certain) ?? certain);
}

/** The fewest replicas that these nodes end up with. `room` is what each could take with no limits. */
export function leastPlaced(
  room: Int32Array,
  nodes: readonly number[],
  limits: readonly DomainLimit[],
): number {
  const [first] = limits;
  if (!first || nodes.length === 0) return nodes.reduce((sum, node) => sum + (room[node] ?? 0), 0);
  return limits.length === 1 ? placedUnderOne(room, nodes, first) : placedUnderMany(room, nodes, limits);
}
