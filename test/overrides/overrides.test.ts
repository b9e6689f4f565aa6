import { setImmediate as nextTurn } from 'node:timers/promises';
import test from 'ava';
import fc from 'fast-check';
import { Membership } from '../../src/groups/membership.js';
import { planPolicies } from '../../src/overrides/plan.js';
import { compileOverrides } from '../../src/overrides/policies.js';
import { resolveOverrides, overrideNameOf } from '../../src/overrides/resolve.js';

const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
const CONTAINERS = '/spec/template/spec/containers';

function resolve(specs: Record<string, object>, lastSources: string[] = []) {
  const membership = new Membership();
  for (const name of 'abc') membership.setNode({ name });
  const groupOf = (name: string) =>
    specs[name] && { metadata: { name }, spec: { cluster: 'edge', ...specs[name] } };
  for (const name of Object.keys(specs)) membership.setGroup(name, groupOf(name).spec);
  return resolveOverrides('g', { membership, groupOf, lastSources });
}

const ofOne = (...overrides: object[]) =>
  resolve({ g: { overrides: overrides.map((it, i) => ({ name: `o${i}`, ...it })) } });
const image = (component: string, value: string, more = {}) => ({
  imageOverrider: [{ component, operator: 'replace', value, ...more }],
});
const text = (path: string, value: unknown, operator = 'add') => ({ plaintext: [{ path, operator, value }] });
const label = (key: string, value: string, operator = 'add') => ({
  labelsOverrider: [{ operator, value: { [key]: value } }],
});
const args = (value: string[], operator = 'add', containerName = 'app') => ({
  argsOverrider: [{ containerName, operator, value }],
});
const inYaml = (subPath: string, value: unknown) => ({
  fieldOverrider: [{ fieldPath: '/data/a', yaml: [{ subPath, operator: 'add', value }] }],
});
const hard = (name: string) => ({ name, hard: true, overriders: {} });
const soft = (name: string) => ({ name, overriders: {} });

for (const [title, a, b, conflicts] of [
  ['two tags', image('Tag', '1'), image('Tag', '2'), true],
  ['the same tag', image('Tag', '1'), image('Tag', '1'), false],
  ['a tag and a registry', image('Tag', '1'), image('Registry', 'r'), false],
  [
    "every tag and one container's",
    image('Tag', '1'),
    image('Tag', '2', { predicate: { path: `${CONTAINERS}/0/image` } }),
    true,
  ],
  ['a tag and a whole image', image('Tag', '1'), text(`${CONTAINERS}/0/image`, 'x'), true],
  ['a tag and an environment', image('Tag', '1'), text(`${CONTAINERS}/0/env`, []), false],
  ['a field and its parent', text('/spec/a/b', 1), text('/spec/a', {}), true],
  ['fields with a common prefix', text('/spec/a', 1), text('/spec/ab', 2), false],
  ['add and replace with one value', text('/spec/a', { x: 1 }), text('/spec/a', { x: 1 }, 'replace'), false],
  ['set and remove', text('/spec/a', 1), text('/spec/a', undefined, 'remove'), true],
  ['two appends to a list', text('/spec/a/-', 1), text('/spec/a/-', 2), false],
  ['one label by two routes', label('x.io/a', '1'), text('/metadata/labels/x.io~1a', '2'), true],
  ['two labels', label('a', '1'), label('constructor', '2'), false],
  ['two flags', args(['--a=1']), args(['--b=1']), false],
  ['one flag, written in two ways', args(['--a=1']), args(['--a', '2']), true],
  ['one flag of two containers', args(['--a=1']), args(['--a=2'], 'add', 'other'), false],
  ['one key of a document', inYaml('/x', 1), inYaml('/x', 2), true],
  ['two keys of a document', inYaml('/x', 1), inYaml('/y', 2), false],
  ['a key and its whole document', inYaml('/x', 1), text('/data/a', ''), true],
  ["a value and the group's name", label('a', '{{group}}'), label('a', 'g'), false],
] as const) {
  test(`at equal priority, ${title} ${conflicts ? 'conflict' : 'combine'}`, async (t) => {
    t.is((await ofOne({ overriders: a }, { overriders: b })).problems.length, Number(conflicts));
    t.is((await ofOne({ overriders: b }, { overriders: a })).problems.length, Number(conflicts));
    t.deepEqual((await ofOne({ overriders: a }, { overriders: b, priority: 1 })).problems, []);
  });
}

test('a conflict blocks only the kinds that both overrides have', async (t) => {
  const map = { apiVersion: 'v1', kind: 'ConfigMap' };
  const { problems } = await ofOne(
    { overriders: label('a', '1') },
    { overriders: label('a', '2'), kinds: [map, DEPLOYMENT] },
  );
  t.deepEqual(
    problems.map((it) => it.kinds),
    [[DEPLOYMENT]],
  );
});

test('a group gets its own overrides, those of its ancestors, and the hard ones of groups that contain it', async (t) => {
  const { inForce, problems } = await resolve({
    g: { nodeNames: ['a'], within: ['parent'], overrides: [soft('own')] },
    parent: { within: ['top'], overrides: [soft('s'), hard('h')] },
    top: { nodeSelector: {}, overrides: [soft('s')] },
    around: { nodeNames: ['a', 'b'], overrides: [soft('s'), hard('h')] },
    apart: { nodeNames: ['c'], overrides: [hard('h')] },
  });
  t.deepEqual(inForce.map(overrideNameOf), ['around/h', 'g/own', 'parent/h', 'parent/s', 'top/s']);
  t.deepEqual(problems, []);
});

test('a hard override that covers some nodes is a problem, and a soft one is not', async (t) => {
  const { problems } = await resolve({
    g: { nodeNames: ['a', 'b'] },
    half: { nodeNames: ['a'], overrides: [hard('h'), soft('s')] },
  });
  t.deepEqual(
    problems.map((it) => it.message),
    ['the hard override half/h covers only 1 of the 2 nodes of g'],
  );
});

test('a group without nodes keeps the hard overrides that it had, and gains none', async (t) => {
  const all = { nodeSelector: {}, overrides: [hard('h')] };
  t.deepEqual(
    (await resolve({ g: { nodeNames: [] }, had: all, other: all }, ['had', 'gone'])).inForce.map(
      overrideNameOf,
    ),
    ['had/h'],
  );
});

test('an edit that would defeat a higher priority is left out, for the kinds that the higher one has', async (t) => {
  const low = { ...label('a', '', 'remove'), ...image('Tag', '-low', { operator: 'add' }) };
  const high = { ...label('a', '1', 'replace'), ...image('Tag', '-high', { operator: 'add' }) };
  const job = { apiVersion: 'batch/v1', kind: 'Job' };
  const { inForce } = await ofOne(
    { overriders: low, kinds: [DEPLOYMENT, job] },
    { overriders: high, kinds: [DEPLOYMENT], priority: 1 },
  );
  t.deepEqual(
    (await compileOverrides('g', inForce)).map(({ spec }) => [
      spec.resourceSelectors,
      spec.overrideRules[0].overriders,
    ]),
    [
      [[DEPLOYMENT], { labelsOverrider: [{ operator: 'remove', value: {} }] }],
      [[job], low],
      [[DEPLOYMENT], high],
    ],
  );
});

test('policies are named so that Karmada applies them in the order that was resolved', async (t) => {
  const priority = fc.oneof(fc.integer({ min: -2, max: 11 }), fc.integer());
  const override = fc.record({
    name: fc.stringMatching(/^a(-?[a0]){0,2}$/),
    priority,
    overriders: fc.constant({}),
  });
  const property = fc.asyncProperty(
    fc.uniqueArray(override, { selector: (it) => it.name }),
    async (overrides) => {
      const { inForce } = await resolve({
        g: { within: ['g-a'], overrides },
        'g-a': { nodeSelector: {}, overrides },
      });
      const names = (await compileOverrides('g', inForce)).map(({ metadata }) => metadata.name);
      t.deepEqual(names, [...new Set(names)].sort());
      t.true(inForce.every((it, i) => i === 0 || inForce[i - 1].priority <= it.priority));
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 200 });
});

test("{{group}} stands for the group's name in the keys of a value too", async (t) => {
  const { inForce } = await ofOne({ overriders: text('/data', { '{{group}}.conf': ['{{group}}'] }) });
  t.deepEqual(inForce[0].overriders, text('/data', { 'g.conf': ['g'] }));
});

const JOB = { apiVersion: 'batch/v1', kind: 'Job' };
const tag = (value: string, ...kinds: object[]) => ({ overriders: image('Tag', value), kinds });

for (const [title, before, after, expected] of [
  [
    'a kind with a policy of its own gets its new override',
    [tag('1', DEPLOYMENT), tag('1', JOB)],
    [tag('1', DEPLOYMENT), tag('new', JOB), tag('2', DEPLOYMENT)],
    { held: ['o0'], wanted: ['o1 Job'], blocked: ['Deployment'] },
  ],
  [
    'a kind gets its first override',
    [],
    [tag('1', DEPLOYMENT, JOB), tag('2', DEPLOYMENT)],
    { held: [], wanted: ['o0 Job'], blocked: ['Deployment'] },
  ],
  [
    'a kind that shares a held policy is not blocked while that is up to date',
    [tag('1', DEPLOYMENT, JOB)],
    [tag('1', DEPLOYMENT, JOB), tag('2', DEPLOYMENT)],
    { held: ['o0'], wanted: [], blocked: ['Deployment'] },
  ],
  [
    'a kind that shares a held policy is blocked once that is outdated',
    [tag('1', DEPLOYMENT, JOB)],
    [tag('new', DEPLOYMENT, JOB), tag('2', DEPLOYMENT)],
    { held: ['o0'], wanted: [], blocked: ['Deployment', 'Job'] },
  ],
  [
    'a kind that would take over the name of a held policy is blocked',
    [tag('1', DEPLOYMENT)],
    [tag('1', DEPLOYMENT, JOB), tag('2', DEPLOYMENT)],
    { held: ['o0'], wanted: [], blocked: ['Deployment', 'Job'] },
  ],
] as const) {
  test(`during a conflict over Deployments, ${title}`, async (t) => {
    const stored = await compileOverrides('g', (await ofOne(...before)).inForce);
    const { inForce, problems } = await ofOne(...after);
    const { held, wanted, blockedKinds } = await planPolicies('g', inForce, problems[0].kinds, stored);
    const nameOf = ({ metadata }) => metadata.name.split('.').at(-1);
    t.deepEqual(
      {
        held: held.map(nameOf),
        wanted: wanted.map((it) => `${nameOf(it)} ${it.spec.resourceSelectors.map(({ kind }) => kind)}`),
        blocked: blockedKinds.map(({ kind }) => kind),
      },
      expected,
    );
  });
}

test.serial('comparing the maximum number of overrides yields to the event loop', async (t) => {
  const keys = (i: number) =>
    Object.fromEntries(Array.from({ length: 64 }, (_, key) => [`k${i}-${key}`, 'x']));
  const overrides = Array.from({ length: 64 }, (_, i) => ({
    overriders: { labelsOverrider: [0, 1, 2, 3].map((j) => ({ operator: 'add', value: keys(i * 4 + j) })) },
  }));
  overrides[63].overriders.labelsOverrider[3].value['k0-0'] = 'y';
  const resolving = ofOne(...overrides);
  t.is(await Promise.race([resolving, nextTurn('other work')]), 'other work');
  t.deepEqual(
    (await resolving).problems.map(({ message }) => message),
    ['the overrides g/o0 and g/o63 both have priority 0 and set /metadata/labels/k0-0 differently'],
  );
});
