import test from 'ava';
import fc from 'fast-check';
import { parseNodeGroupSet } from '../../src/api/node-group-set.js';
import { parseNodeGroup } from '../../src/api/node-group.js';
import {
  groupForLabelValue,
  groupNameFor,
  labelValueOfGroup,
  selectedLabelValues,
} from '../../src/groups/set-groups.js';

const setWith = (spec = {}) =>
  parseNodeGroupSet({
    metadata: { name: 's', uid: 'u' },
    spec: { cluster: 'edge', byLabel: 'site', ...spec },
  });

test('generated names never change, because they are stored', (t) => {
  t.deepEqual(
    ['17', 'Store_17', 'a--b', ''].map((value) => groupNameFor(setWith({ namePrefix: 's-' }), value)),
    ['s-17', 's-store-17-2be259', 's-a-b-90827a', 's-e3b0c4'],
  );
});

test('any label values give valid groups with distinct names, which a second pass does not change', (t) => {
  const value = fc.stringMatching(/^([aA0]([-_.aA]{0,61}[aA0])?)?$/, { size: 'max' });
  const property = fc.property(
    fc.uniqueArray(value),
    fc.constantFrom('', 's-', 'x'.repeat(32)),
    (values, namePrefix) => {
      const set = setWith({ namePrefix, template: { spec: { overrides: [{ name: 'o', overriders: {} }] } } });
      const groups = values.map((it) => parseNodeGroup(groupForLabelValue(set, it)));
      t.is(new Set(groups.map(({ metadata }) => metadata.name)).size, values.length);
      t.deepEqual(
        groups.map((group) => labelValueOfGroup(set, group)),
        values,
      );
      t.deepEqual(
        groups.map((group, i) => groupForLabelValue(set, values[i], group)),
        groups,
      );
    },
  );
  fc.assert(property, { seed: 17, numRuns: 100 });
});

test('only selected nodes give a value', (t) => {
  const set = setWith({ byLabel: 'constructor', nodeSelector: { matchLabels: { edge: 'yes' } } });
  const nodes = [{ edge: 'yes', constructor: 'a' }, { constructor: 'b' }, { edge: 'yes' }].map((labels) => ({
    name: 'n',
    labels,
  }));
  t.deepEqual([...selectedLabelValues(set, nodes as never)], ['a']);
});

test("a copy, or a group with an invalid annotation, is not the set's", (t) => {
  const set = setWith();
  const { metadata, spec } = groupForLabelValue(set, 'a');
  t.is(labelValueOfGroup(set, { metadata: { ...metadata, name: 'copy' }, spec }), undefined);
  for (const text of ['{', 'null', '{"value":1}', '{"value":"a","labels":1}'])
    t.is(
      labelValueOfGroup(set, {
        metadata: { ...metadata, annotations: { 'edgegroups.dev/from-set': text } },
        spec,
      }),
      undefined,
    );
});
