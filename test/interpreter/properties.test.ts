import test from 'ava';
import fc from 'fast-check';
import { answer, LATER, merge, requestFor, verdictsOf } from './calls.js';
import { historyOf } from './histories.js';
import { KIND_NAMES } from './workloads.js';

const SEEDED = { seed: 4, numRuns: 100 };

for (const kind of KIND_NAMES) {
  test(`${kind}: a merge ignores the order of groups, and patches its own result no further`, (t) => {
    const holds = fc.property(historyOf(kind), fc.nat(), ({ object, steps }, turn) => {
      for (const items of steps) {
        const cut = turn % (items.length + 1);
        const shuffled = [...items.slice(cut), ...items.slice(0, cut).reverse()];
        const result = merge(object, items);
        t.deepEqual(merge(object, shuffled), result);
        t.deepEqual(answer(requestFor('AggregateStatus', result, { aggregatedStatus: shuffled }), LATER), {});
        object = result;
      }
    });
    fc.assert(holds, SEEDED);
  });
}

test('a Job never reads Complete with completions undone', (t) => {
  const holds = fc.property(historyOf('Job'), ({ object, steps }) => {
    const { spec, status } = steps.reduce((last, items) => merge(last, items), object);
    fc.pre(Boolean(verdictsOf({ status }).Complete) && !spec.successPolicy);
    t.true((status.succeeded ?? 0) >= (spec.completions ?? 0));
  });
  fc.assert(holds, { ...SEEDED, numRuns: 25 });
});
