import fc from 'fast-check';
import { NODE_GROUP_SETS, parseNodeGroupSet } from '../../src/api/node-group-set.js';
import { NODE_GROUPS, parseNodeGroup } from '../../src/api/node-group.js';
import { applyCrds } from '../../src/controller/install/install.js';
import { pathOf } from '../../src/kube/resources.js';
import { ControlPlane } from '../harness/control-plane.js';
import { eventually } from '../harness/eventually.js';
import { nodeGroup } from '../harness/manifests.js';
import { testWith } from '../harness/real-test.js';
import { Sandbox } from '../harness/sandbox.js';

const test = testWith();
let sandbox: Sandbox;
let api: ControlPlane;

test.before(async () => {
  sandbox = await Sandbox.create();
  api = await ControlPlane.start(sandbox, 'karmada');
  await applyCrds(api.client);
  await eventually('the CRDs', () =>
    Promise.all([NODE_GROUPS, NODE_GROUP_SETS].map((it) => api.client.list(it))),
  );
});
test.after.always(() => sandbox?.stop());

const tryCreate = (of, body) =>
  api.client.json<ReturnType<typeof JSON.parse>>({
    method: 'POST',
    path: pathOf(of),
    query: { dryRun: 'All', fieldValidation: 'Strict' },
    body,
  });
const withSpec = (spec) => nodeGroup('g', spec);
const withOverriders = (overriders) => withSpec({ overrides: [{ name: 'o', overriders }] });
const withExpression = (expression) => withSpec({ nodeSelector: { matchExpressions: [expression] } });
const set = (spec, name = 's') => ({
  apiVersion: NODE_GROUP_SETS.apiVersion,
  kind: 'NodeGroupSet',
  metadata: { name },
  spec: { cluster: 'edge', byLabel: 'site', ...spec },
});

const INVALID_OBJECTS: [string, { kind: string }, RegExp][] = [
  ['a name with --', nodeGroup('a--b'), /metadata.name/],
  ['a name of 49 characters', nodeGroup('a'.repeat(49)), /metadata.name/],
  ['a name with a dot', nodeGroup('a.b'), /metadata.name/],
  ['no host', withSpec({ cluster: undefined }), /spec.cluster/],
  ['a misspelled field', withSpec({ nodeSelectors: {} }), /nodeSelectors/],
  ['bare labels as a selector', withSpec({ nodeSelector: { location: 'x' } }), /location/],
  ['a bad label key', withSpec({ nodeSelector: { matchLabels: { 'a b': 'c' } } }), /label key/],
  ['__proto__ as a key', withSpec({ nodeSelector: { matchLabels: { ['__proto__']: 'c' } } }), /label key/],
  ['a bad label value', withSpec({ nodeSelector: { matchLabels: { a: 'b c' } } }), /matchLabels.a/],
  ['In with no values', withExpression({ key: 'a', operator: 'In' }), /need values/],
  ['Exists with values', withExpression({ key: 'a', operator: 'Exists', values: ['b'] }), /take none/],
  ['our own node label', withExpression({ key: 'group.edgegroups.dev/g', operator: 'Exists' }), /use within/],
  ['an unknown policy', withSpec({ deletionPolicy: 'Orphan' }), /spec.deletionPolicy/],
  ['a negative minimum', withSpec({ minReadyNodes: -1 }), /spec.minReadyNodes/],
  ['a region that a Cluster cannot have', withSpec({ region: 'north china' }), /spec.region/],
  ['Exists with a value', withSpec({ tolerations: [{ operator: 'Exists', value: 'a' }] }), /takes no value/],
  ['seconds without NoExecute', withSpec({ tolerations: [{ key: 'a', tolerationSeconds: 1 }] }), /NoExecute/],
  [
    'two overrides with one name',
    withSpec({ overrides: [1, 2].map(() => ({ name: 'o', overriders: {} })) }),
    /overrides/,
  ],
  ['a path with no slash', withOverriders({ plaintext: [{ path: 'a', operator: 'remove' }] }), /path/],
  ['no new tag', withOverriders({ imageOverrider: [{ component: 'Tag', operator: 'replace' }] }), /value/],
  ['no document edits', withOverriders({ fieldOverrider: [{ fieldPath: '/a' }] }), /json or yaml/],
  ['a set with no label', set({ byLabel: undefined }), /spec.byLabel/],
  ['a prefix with capitals', set({ namePrefix: 'Store-' }), /spec.namePrefix/],
  ['a set name that is no label', set({}, 'a.b'), /metadata.name/],
  ['a template that picks a host', set({ template: { spec: { cluster: 'x' } } }), /cluster/],
];

for (const [title, object, message] of INVALID_OBJECTS) {
  test(`the API server and the parser both refuse ${title}`, async (t) => {
    const isSet = object.kind === 'NodeGroupSet';
    await t.throwsAsync(tryCreate(isSet ? NODE_GROUP_SETS : NODE_GROUPS, object), { message });
    t.throws(() => (isSet ? parseNodeGroupSet : parseNodeGroup)(object), { message });
  });
}

test('the API server refuses a group that could never work', async (t) => {
  await t.throwsAsync(tryCreate(NODE_GROUPS, nodeGroup('edge')), { message: /host's name/ });
  await t.throwsAsync(tryCreate(NODE_GROUPS, withSpec({ within: ['g'] })), { message: /within itself/ });
  await t.throwsAsync(tryCreate(NODE_GROUPS, withSpec({ nodeSelector: undefined })), { message: /needs/ });
});

test('the API server and the parser fill in the same defaults', async (t) => {
  const plaintext = [{ path: '/spec/a', operator: 'add', value: { any: ['json', 1] } }];
  const group = withSpec({
    nodeSelector: { matchLabels: { constructor: 'x' } },
    zones: null,
    region: '',
    overrides: [{ name: 'o', overriders: { plaintext } }],
  });
  const { spec } = await tryCreate(NODE_GROUPS, group);
  t.like(spec, {
    deletionPolicy: 'Retain',
    syncMode: 'Push',
    minReadyNodes: 1,
    overrides: [{ priority: 0 }],
  });
  t.deepEqual(parseNodeGroup(group).spec, spec);
  const bare = set({ nodeSelector: {}, template: { metadata: {}, spec: {} } });
  t.deepEqual(parseNodeGroupSet(bare).spec, (await tryCreate(NODE_GROUP_SETS, bare)).spec);
});

test('the fields that identify a group or a set are immutable', async (t) => {
  await api.apply(nodeGroup('fixed'), set({}, 'fixed'));
  const changes = [
    [NODE_GROUPS, { cluster: 'other' }],
    [NODE_GROUPS, { syncMode: 'Pull' }],
    [NODE_GROUP_SETS, { byLabel: 'other' }],
    [NODE_GROUP_SETS, { namePrefix: 'x-' }],
    [NODE_GROUP_SETS, { template: { spec: { syncMode: 'Pull' } } }],
  ] as const;
  for (const [of, spec] of changes)
    await t.throwsAsync(api.client.patch<unknown>(of, { name: 'fixed' }, { spec }), {
      message: /cannot be changed/,
    });
});

test('kubectl explain documents a field', async (t) => {
  const text = await eventually('OpenAPI', () => api.kubectl('explain', 'nodegroup.spec.overrides.hard'));
  t.regex(text, /binds every other group/);
});

test('any input gives a group or an error of one line', (t) => {
  const field = fc.constantFrom('nodeSelector', 'nodeNames', 'within', 'tolerations', 'overrides', 'x\ny');
  const input = fc.oneof(fc.jsonValue(), fc.dictionary(field, fc.jsonValue()).map(withSpec));
  const property = fc.property(input, (given) => {
    try {
      return parseNodeGroup(given).spec.cluster === 'edge';
    } catch (error) {
      return /^NodeGroup.*: .+$/.test(error.message);
    }
  });
  t.notThrows(() => fc.assert(property, { seed: 1, numRuns: 500 }));
});
