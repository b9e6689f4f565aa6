import test from 'ava';
import fc from 'fast-check';
import { minPlaced } from '../../src/capacity/fit/domains.js';

const allows = (placed: number[], node: number, { ids, existing, slack, highest }) => {
  const counts = [...existing].map(
    (count, id) => count + placed.reduce((sum, it, i) => sum + (ids[i] === id ? it : 0), 0),
  );
  return counts[ids[node]] + 1 - Math.min(highest, ...counts.slice(1)) <= slack;
};

/** Tries every order in which the scheduler could fill the nodes. */
function extremes(room: number[], limits) {
  const seen = new Set<string>();
  const totals: number[] = [];
  const visit = (placed: number[]) => {
    if (seen.has(placed.join())) return;
    seen.add(placed.join());
    const open = [...room.keys()].filter(
      (i) => placed[i] < room[i] && limits.every((it) => allows(placed, i, it)),
    );
    if (open.length === 0) totals.push(placed.reduce((a, b) => a + b, 0));
    for (const i of open) visit(placed.with(i, placed[i] + 1));
  };
  visit(room.map(() => 0));
  return { least: Math.min(...totals), most: Math.max(...totals) };
}

function spread(domains: number[], counts: number[], slack = 1, highest = Infinity) {
  const existing = Float64Array.from({ length: Math.max(...domains) + 1 }, (_, id) =>
    domains.includes(id) ? (counts[id] ?? 0) : Infinity,
  );
  return {
    reason: '',
    ids: Int32Array.from(domains),
    existing,
    slack,
    lowest: Math.min(highest, ...existing),
    highest,
  };
}

function onePer(domains: number[]) {
  return {
    reason: '',
    ids: Int32Array.from(domains),
    existing: new Float64Array(7).fill(-Infinity, 0, 1),
    slack: 1,
    lowest: 0,
    highest: 0,
  };
}

const solve = (room: number[], limits) =>
  minPlaced(
    Int32Array.from(room),
    [...room.keys()].filter((i) => room[i] > 0),
    limits,
  );
const perNode = <T>(value: fc.Arbitrary<T>) => fc.array(value, { minLength: 5, maxLength: 5 });
const anySpread = fc
  .tuple(
    fc.oneof(fc.constant([1, 2, 3, 4, 5]), perNode(fc.integer({ min: 1, max: 3 }))),
    perNode(fc.nat(2)),
    fc.integer({ min: 1, max: 2 }),
    fc.constantFrom(Infinity, Infinity, Infinity, 0, 2),
  )
  .map((it) => spread(...it));
const anyLimit = fc.oneof(anySpread, anySpread, perNode(fc.nat(3)).map(onePer));

test('under one limit the total is exact, and the same in every order', (t) => {
  const isExact = (room, limit) =>
    t.deepEqual(extremes(room, [limit]), { least: solve(room, [limit]), most: solve(room, [limit]) });
  fc.assert(
    fc.property(perNode(fc.nat(3)), anyLimit, (room, limit) => void isExact(room, limit)),
    { seed: 1, numRuns: 300 },
  );
});

test('under several limits every order reaches the total, and the worst order seldom passes it', (t) => {
  let exact = 0;
  const isReached = (room, limits) => {
    const [{ least }, total] = [extremes(room, limits), solve(room, limits)];
    if (total === least) exact++;
    return total <= least && total > 0 === least > 0;
  };
  fc.assert(fc.property(perNode(fc.nat(4)), fc.array(anyLimit, { minLength: 2, maxLength: 3 }), isReached), {
    seed: 2,
    numRuns: 2000,
  });
  t.true(exact > 1980, `${exact} of 2000 were exact`);
});

test('on sites too large to try every order, no order that is tried ends below the total', (t) => {
  const NODES = 12;
  const each = <T>(value: fc.Arbitrary<T>) => fc.array(value, { minLength: NODES, maxLength: NODES });
  const byNode = Array.from({ length: NODES }, (_, i) => i + 1);
  const others = fc.array(each(fc.integer({ min: 1, max: 3 })), { minLength: 1, maxLength: 2 });
  const isReached = (room: number[], domains: number[][], slack: number, preference: number[]) => {
    const limits = [byNode, ...domains].map((it) => spread(it, [], slack));
    const placed = room.map(() => 0);
    const order = [...room.keys()].sort((a, b) => preference[a] - preference[b]);
    const isOpen = (i: number) => placed[i] < room[i] && limits.every((it) => allows(placed, i, it));
    for (let node: number; (node = order.find(isOpen)) !== undefined;) placed[node]++;
    return solve(room, limits) <= placed.reduce((a, b) => a + b);
  };
  const property = fc.property(
    each(fc.integer({ min: 2, max: 6 })),
    others,
    fc.integer({ min: 1, max: 3 }),
    each(fc.nat(99)),
    isReached,
  );
  t.notThrows(() => fc.assert(property, { seed: 3, numRuns: 1000 }));
});

test('a spread over even zones and over nodes fills them all', (t) => {
  t.is(solve(Array(6).fill(40), [spread([1, 1, 2, 2, 3, 3], []), spread([1, 2, 3, 4, 5, 6], [])]), 240);
});

test('two spreads that cross still leave room', (t) => {
  const total = solve(Array(6).fill(100), [spread([1, 1, 2, 2, 3, 3], []), spread([1, 2, 1, 2, 1, 2], [])]);
  t.true(total >= 200 && total <= 600, String(total));
});
