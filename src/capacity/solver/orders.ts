import type { Cell, DomainLimit } from './domains.js';

// About a millisecond of work.
const MOST_CELLS = 10;
const MOST_STATES = 500;

/**
 * The fewest replicas that any order of placement ends with, found by trying them all. It stops at an
 * order that ends with `floor`. Undefined if there are too many.
 */
export function worstOrder(
  cells: readonly Cell[],
  limits: readonly DomainLimit[],
  floor: number,
): number | undefined {
  if (cells.length > MOST_CELLS) return undefined;
  const placed = cells.map(() => 0);
  const counting = limits.map((limit) => ({ ...limit, counts: Array.from(limit.existing) }));
  const seen = new Set<string>();
  let least = Infinity;

  const add = (cell: number, node: number, count: number): void => {
    placed[cell] = (placed[cell] ?? 0) + count;
    for (const { counts, ids } of counting) counts[ids[node] ?? 0] = (counts[ids[node] ?? 0] ?? 0) + count;
  };
  const visit = (total: number): void => {
    const state = placed.join();
    if (least <= floor || seen.size >= MOST_STATES || seen.has(state)) return;
    seen.add(state);
    // Domain 0 never counts as the emptiest.
    const tops = counting.map(
      ({ counts, highest, slack }) =>
        slack + counts.reduce((low, it, id) => (id > 0 ? Math.min(low, it) : low), highest),
    );
    const isOpen = ({ node, room }: Cell, cell: number): boolean =>
      placed[cell] !== room &&
      counting.every(({ counts, ids }, i) => (counts[ids[node] ?? 0] ?? 0) < (tops[i] ?? 0));
    if (!cells.some(isOpen)) least = Math.min(least, total);
    for (const [index, cell] of cells.entries()) {
      if (!isOpen(cell, index)) continue;
      add(index, cell.node, 1);
      visit(total + 1);
      add(index, cell.node, -1);
    }
  };
  visit(0);
  return seen.size < MOST_STATES ? least : undefined;
}
