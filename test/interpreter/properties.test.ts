import test from 'ava';
import fc from 'fast-check';
import { callHandler, LATER, merge, requestFor, verdictsOf } from './calls.js';
import { scenarioOf } from './scenarios.js';
import { KIND_NAMES } from './workloads.js';

const SEEDED = { seed: 4, numRuns: 100 };

for (const kind of KIND_NAMES) {
  test(`${kind}: a merge ignores the order of groups, and is idempotent`, (t) => {
    const property = fc.property(scenarioOf(kind), fc.nat(), ({ object, steps }, rotation) => {
      for (const items of steps) {
        const cut = rotation % (items.length + 1);
        const shuffled = [...items.slice(cut), ...items.slice(0, cut).reverse()];
        const result = merge(object, items);
        t.deepEqual(merge(object, shuffled), result);
        t.deepEqual(
          callHandler(requestFor('AggregateStatus', result, { aggregatedStatus: shuffled }), LATER),
          {},
        );
        object = result;
      }
    });
    fc.assert(property, SEEDED);
  });
}

test('a Job is never Complete while completions are missing', (t) => {
  const property = fc.property(scenarioOf('Job'), ({ object, steps }) => {
    const { spec, status } = steps.reduce((last, items) => merge(last, items), object);
    fc.pre(Boolean(verdictsOf({ status }).Complete) && !spec.successPolicy);
    t.true((status.succeeded ?? 0) >= (spec.completions ?? 0));
  });
  fc.assert(property, { ...SEEDED, numRuns: 25 });
});
