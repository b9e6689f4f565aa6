import { addAt, floatAt, intAt, itemAt } from '../index/arrays.js';
import type { Cell, DomainLimit } from './domain-limit.js';

// About a millisecond of work.
const MAX_CELLS = 10;
const MAX_STATES = 500;

/**
 * The fewest replicas that any order of placement ends with, found by trying them all. It stops at an
 * order that ends with `floor`. Undefined if there are too many orders to try.
 */
export function searchWorstOrder(
  cells: readonly Cell[],
  limits: readonly DomainLimit[],
  floor: number,
): number | undefined {
  if (cells.length > MAX_CELLS) return undefined;
  const placed = cells.map(() => 0);
  const counters = limits.map((limit) => ({ ...limit, counts: limit.existing.slice() }));
  const seen = new Set<string>();
  let fewest = Infinity;

  const add = (cell: number, node: number, count: number): void => {
    placed[cell] = itemAt(placed, cell) + count;
    for (const { counts, ids } of counters) addAt(counts, intAt(ids, node), count);
  };
  const visit = (total: number): void => {
    const state = placed.join();
    if (fewest <= floor || seen.size >= MAX_STATES || seen.has(state)) return;
    seen.add(state);
    // Domain 0 never counts as the emptiest.
    const ceilings = counters.map(
      ({ counts, highest, slack }) =>
        slack + counts.reduce((low, it, id) => (id > 0 ? Math.min(low, it) : low), highest),
    );
    const isOpen = ({ node, room }: Cell, cell: number): boolean =>
      placed[cell] !== room &&
      counters.every(({ counts, ids }, i) => floatAt(counts, intAt(ids, node)) < itemAt(ceilings, i));
    if (!cells.some(isOpen)) fewest = Math.min(fewest, total);
    for (const [index, cell] of cells.entries()) {
      if (!isOpen(cell, index)) continue;
      add(index, cell.node, 1);
      visit(total + 1);
      add(index, cell.node, -1);
    }
  };
  visit(0);
  return seen.size < MAX_STATES ? fewest : undefined;
}
