import test from 'ava';
import fc from 'fast-check';
import { effectiveGroup } from '../../src/fleet/effective-groups.js';
import { groupForLabelValue } from '../../src/groups/set-groups.js';
import { nodeGroupSet } from '../controller/support.js';

const SET = nodeGroupSet('store', {
  template: { metadata: { labels: { tier: 'shop' } }, spec: { region: 'north', deletionPolicy: 'Retain' } },
});
const MEMBER = groupForLabelValue(SET, 'a');
const edited = (labels: object, spec: object, metadata = {}) => ({
  ...MEMBER,
  metadata: { ...MEMBER.metadata, labels: { ...MEMBER.metadata.labels, ...labels }, ...metadata },
  spec: { ...MEMBER.spec, syncMode: 'Push', ...spec },
});

test('a group reads the same before and after its set has reverted an edit', (t) => {
  const text = fc.constantFrom('shop', 'repair', 'north', '');
  const labels = fc.dictionary(fc.constantFrom('tier', 'store', 'canary'), text);
  const spec = fc.record(
    {
      region: text,
      provider: text,
      minReadyNodes: fc.nat(3),
      deletionPolicy: fc.constant('Delete'),
      nodeSelector: fc.constant({}),
    },
    { requiredKeys: [] },
  );
  const property = fc.property(labels, spec, (labels, spec) => {
    const stored = edited(labels, spec);
    const effective = effectiveGroup(stored, SET);
    t.deepEqual(effective, effectiveGroup(groupForLabelValue(SET, 'a', stored), SET));
    t.like(effective, {
      metadata: { labels: { tier: 'shop', store: 'a' } },
      spec: { region: 'north', deletionPolicy: 'Retain' },
    });
    t.deepEqual([effective.metadata.labels.canary, effective.spec.provider], [labels.canary, spec.provider]);
  });
  fc.assert(property, { seed: 12 });
});

test('a group that no set will write to reads as it is stored', (t) => {
  const [stored, terminating] = [{}, { deletionTimestamp: 'now' }].map((it) =>
    edited({ tier: 'repair' }, {}, it),
  );
  t.is(effectiveGroup(stored, undefined), stored);
  t.is(effectiveGroup(terminating, SET), terminating);
});
