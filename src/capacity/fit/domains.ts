// How many replicas get a node when some rules count them by topology domain. The scheduler places
// them one at a time until every node is full or in a domain at its ceiling. With one such rule the
// total is the same in any order. With several it may not be, and this finds a total that every order reaches.
import { CountMap, groupBy } from '../../util/collections.js';
import { addAt, floatAt, intAt, itemAt } from '../index/arrays.js';
import { ceilingAt, ceilingOf, type Cell, type DomainLimit } from './domain-limit.js';
import { searchWorstOrder } from './exhaustive-search.js';

// Keeps the search within some tens of milliseconds. Stopping early can only lower the answer.
const MAX_CELL_VISITS = 1_500_000;

/** Whether each node is a domain of its own, as with kubernetes.io/hostname. */
function isPerNode({ ids, existing }: DomainLimit): boolean {
  return existing.length === ids.length + 1;
}

function byDomain(cells: readonly Cell[], { ids }: DomainLimit): Map<number, Cell[]> {
  return groupBy(cells, ({ node }) => intAt(ids, node));
}

function roomOf(cells: readonly Cell[]): number {
  return cells.reduce((sum, { room }) => sum + room, 0);
}

function placedUnderOne(room: Int32Array, nodes: readonly number[], limit: DomainLimit): number {
  const { ids, existing } = limit;
  const roomIn = new Float64Array(existing.length);
  for (const node of nodes) addAt(roomIn, intAt(ids, node), intAt(room, node));
  const atEnd = { ...limit, lowest: limit.highest };
  for (let id = 1; id < existing.length; id++)
    atEnd.lowest = Math.min(atEnd.lowest, floatAt(existing, id) + floatAt(roomIn, id));
  let placed = 0;
  for (let id = 0; id < existing.length; id++) placed += Math.min(floatAt(roomIn, id), ceilingOf(atEnd, id));
  return placed;
}

/** The domains of `limit` that overlap more than one domain of `other`. */
function domainsSpanning(cells: readonly Cell[], limit: DomainLimit, other: DomainLimit): Set<number> {
  const seenIn = new Int32Array(limit.existing.length).fill(-1);
  const found = new Set<number>();
  for (const { node } of cells) {
    const domain = intAt(limit.ids, node);
    const within = intAt(other.ids, node);
    if (domain !== 0 && seenIn[domain] !== -1 && seenIn[domain] !== within) found.add(domain);
    seenIn[domain] = within;
  }
  return found;
}

function firstFit(cells: readonly Cell[], limits: readonly DomainLimit[]): number {
  const counters = limits.map((limit) => ({ limit, taken: new CountMap<number>() }));
  let placed = 0;
  for (const { node, room } of cells) {
    let count = room;
    for (const { limit, taken } of counters)
      count = Math.min(count, ceilingAt(limit, node) - (taken.get(intAt(limit.ids, node)) ?? 0));
    for (const { limit, taken } of counters) taken.add(intAt(limit.ids, node), count);
    placed += count;
  }
  return placed;
}

/** Returns a function that computes, from the current ceilings, the fewest replicas that leave no cell open. */
function lowerBoundFor(cells: readonly Cell[], limits: readonly DomainLimit[]): () => number {
  const room = roomOf(cells);
  const { node } = itemAt(cells, 0);
  if (limits.length === 0 || cells.length === 1)
    return () => limits.reduce((min, limit) => Math.min(min, ceilingAt(limit, node)), room);
  const [only] = limits;
  if (only && limits.length === 1 && isPerNode(only))
    return () => cells.reduce((sum, cell) => sum + Math.min(cell.room, ceilingAt(only, cell.node)), 0);
  for (const outer of limits) {
    const inner = limits.filter((it) => it !== outer);
    if (inner.some((limit) => domainsSpanning(cells, limit, outer).size > 0)) continue;
    const parts = [...byDomain(cells, outer)].map(([id, part]) => ({ id, min: lowerBoundFor(part, inner) }));
    return () => parts.reduce((sum, { id, min }) => sum + Math.min(ceilingOf(outer, id), min()), 0);
  }
  // The domains cross. A replica is in one domain of each limit, so it displaces at most that many others.
  return () => Math.ceil(firstFit(cells, limits) / limits.length);
}

/** Returns a step that raises `limit.lowest` if every order of placement would. The step says whether it did. */
function raiseStepFor(
  cells: readonly Cell[],
  limit: DomainLimit,
  others: readonly DomainLimit[],
): () => boolean {
  const parts = byDomain(cells, limit);
  const highest = limit.existing.reduce(
    (min, count, id) => (parts.has(id) ? min : Math.min(min, count)),
    limit.highest,
  );
  const domains = [...parts].map(([id, part]) => ({
    id,
    room: roomOf(part),
    min: lowerBoundFor(part, others),
  }));
  // Another limit's domain can be filled from several of ours, and so starve one of them.
  const shared = others.flatMap((other) => {
    const ids = domainsSpanning(cells, other, limit);
    if (ids.size === 0) return [];
    return [...byDomain(cells, other)]
      .filter(([id]) => ids.has(id))
      .map(([id, part]) => ({
        ceiling: () => ceilingOf(other, id),
        shares: [...byDomain(part, limit)].map(([ours, share]) => ({ id: ours, room: roomOf(share) })),
      }));
  });
  const maxIn = ({ id, room }: { id: number; room: number }): number => Math.min(room, ceilingOf(limit, id));
  const leftOver = new Float64Array(limit.existing.length);

  return () => {
    if (limit.lowest >= highest) return false;
    leftOver.fill(Infinity);
    for (const { ceiling, shares } of shared) {
      const spare = shares.reduce((rest, share) => rest - maxIn(share), ceiling());
      for (const share of shares)
        leftOver[share.id] = Math.min(floatAt(leftOver, share.id), spare + maxIn(share));
    }
    const maxTotal = domains.reduce((sum, domain) => sum + maxIn(domain), 0);
    let reached = highest;
    for (const domain of domains) {
      const alone = domain.min();
      const guaranteed = Math.max(
        0,
        Math.min(alone, floatAt(leftOver, domain.id)),
        alone - maxTotal + maxIn(domain),
      );
      reached = Math.min(reached, floatAt(limit.existing, domain.id) + guaranteed);
    }
    if (reached <= limit.lowest) return false;
    // A higher ceiling lets the other domains take more of the shared room, so rise by one at a time.
    limit.lowest = shared.length > 0 ? limit.lowest + 1 : reached;
    return true;
  };
}

function cellsOf(room: Int32Array, nodes: readonly number[], limits: readonly DomainLimit[]): Cell[] {
  const singles = nodes.map((node) => ({ node, room: intAt(room, node) }));
  if (limits.some(isPerNode)) return singles;
  const groups = limits.reduce(
    (parts, limit) => parts.flatMap((part) => [...byDomain(part, limit).values()]),
    [singles],
  );
  return groups.map((same) => ({ node: itemAt(same, 0).node, room: roomOf(same) }));
}

function placedUnderMany(room: Int32Array, nodes: readonly number[], given: readonly DomainLimit[]): number {
  const limits = given.map((limit) => ({ ...limit }));
  const cells = cellsOf(room, nodes, limits);
  const rising = limits.filter((it) => it.lowest < it.highest);
  const steps = rising.map((limit) =>
    raiseStepFor(
      cells,
      limit,
      limits.filter((it) => it !== limit),
    ),
  );
  for (let visits = 0; visits < MAX_CELL_VISITS; visits += cells.length * steps.length * limits.length) {
    if (!steps.map((step) => step()).includes(true)) break;
  }
  const toReachLowest = ({ existing, lowest }: DomainLimit): number =>
    existing.reduce((sum, count) => sum + Math.max(0, lowest - count), 0);
  const guaranteed = Math.max(lowerBoundFor(cells, limits)(), ...rising.map(toReachLowest));
  const isTight = given.some((limit) => placedUnderOne(room, nodes, limit) === guaranteed);
  return isTight ? guaranteed : (searchWorstOrder(cells, given, guaranteed) ?? guaranteed);
}

/** The fewest replicas that these nodes end up with. `room` is what each could take with no limits. */
export function minPlaced(
  room: Int32Array,
  nodes: readonly number[],
  limits: readonly DomainLimit[],
): number {
  const [first] = limits;
  if (!first || nodes.length === 0) return nodes.reduce((sum, node) => sum + intAt(room, node), 0);
  return limits.length === 1 ? placedUnderOne(room, nodes, first) : placedUnderMany(room, nodes, limits);
}
