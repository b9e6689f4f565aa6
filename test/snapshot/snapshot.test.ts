import test from 'ava';
import fc from 'fast-check';
import yaml from 'js-yaml';
import { readDocuments } from '../../src/snapshot/documents.js';
import { loadSnapshot } from '../../src/snapshot/snapshot.js';
import { JsonSplitter } from '../../src/util/json-splitter.js';
import { packagePath } from '../../src/util/package.js';
import { estimatorOf, fileWith, node, pod, requesting } from '../estimator/support.js';
import { deployment, nodeGroup } from '../harness/manifests.js';
import { edgegroups } from '../harness/service.js';

async function read(text: string) {
  const objects = [];
  await readDocuments(fileWith(text), (it) => objects.push(it));
  return objects;
}

const dump = (value: unknown, options = {}) => yaml.dump(value, { noRefs: true, ...options });
const list = (items: object[]) => ({
  apiVersion: 'v1',
  items,
  kind: 'List',
  metadata: { resourceVersion: '' },
});
const FORMS: Record<string, (objects: object[]) => string> = {
  documents: (all) => all.map((it) => dump(it)).join('---\n'),
  'empty documents and comments': (all) =>
    `# saved\n---\n---\n${all.map((it) => `${dump(it)}# next\n`).join('--- # here\n')}---\n`,
  'a List from kubectl': (all) => dump(list(all), { noArrayIndent: true }),
  'an indented List': (all) => dump(list(all)),
  'a List with anchors': (all) => dump(list(all), { noRefs: false }),
  'two Lists': (all) => `${dump(list(all.slice(0, 2)))}---\n${dump(list(all.slice(2)))}`,
  'CRLF and a BOM': (all) => `\uFEFF${dump(list(all)).replaceAll('\n', '\r\n')}`,
  'a JSON List': (all) => JSON.stringify(list(all), null, 4),
  'JSON with CRLF and a BOM': (all) => `\uFEFF${JSON.stringify(list(all), null, 1).replaceAll('\n', '\r\n')}`,
  'a JSON array': (all) => JSON.stringify(all),
  'JSON lines': (all) => all.map((it) => JSON.stringify(it)).join('\n'),
  'JSON documents': (all) => all.map((it) => JSON.stringify(it)).join('\n---\n'),
  'a PodList': (all) =>
    JSON.stringify({
      kind: 'PodList',
      apiVersion: 'v1',
      items: all.map((it) => ({ ...it, kind: undefined, apiVersion: undefined })),
    }),
};

for (const [form, write] of Object.entries(FORMS)) {
  test(`${form}: small and large files read like the objects that were saved`, async (t) => {
    const annotations = { tricky: 'a "quoted" ]} \\ é😀\n---\nitems:\n- x\n', time: '2026-01-01T00:00:00Z' };
    for (const count of [3, 700]) {
      const objects = Array.from({ length: count }, (_, i) => pod(`p${i}`, requesting('1'), { annotations }));
      t.deepEqual(await read(write(objects)), objects);
    }
  });
}

test('JSON splits alike wherever its chunks end', (t) => {
  const item = fc.dictionary(fc.oneof(fc.constant('items'), fc.string()), fc.jsonValue({ maxDepth: 3 }));
  const splitsWell = (items: object[], size: number) => {
    const [text, splitter] = [JSON.stringify(list(items)), new JsonSplitter()];
    const pieces = [];
    for (let at = 0; at < text.length; at += size) pieces.push(...splitter.push(text.slice(at, at + size)));
    t.deepEqual(
      pieces.map((it) => JSON.parse(it.text)),
      JSON.parse(JSON.stringify([...items.map((it) => [it]), list([])])),
    );
  };
  fc.assert(fc.property(fc.array(item, { maxLength: 4 }), fc.integer({ min: 1, max: 9 }), splitsWell), {
    seed: 1,
    numRuns: 300,
  });
});

const SITE = [nodeGroup('g'), node('a'), node('b', { 'example.com/spare-millicores': '2000' })];
const withNode = (lines: string) =>
  `${dump(nodeGroup('g'))}---\napiVersion: v1\nkind: Node\nmetadata:\n  name: a\n  labels: {location: g, rank: 1}\n${lines}`;

test('bare numbers, nulls, merges and yes/no read as kubectl reads them', async (t) => {
  const ask = await estimatorOf(
    withNode(
      'spec:\n  unschedulable: no\n  taints:\nstatus:\n  capacity: &all {cpu: 2.5, memory: 1e9, pods: 110}\n  allocatable: {<<: *all}\n',
    ),
  );
  t.is(
    ask({
      cluster: 'g',
      replicaRequirements: { resourceRequest: { cpu: '500m' }, nodeClaim: { nodeSelector: { rank: '1' } } },
    }),
    5,
  );
});

test('a NodeGroupSet in a snapshot makes its groups', async (t) => {
  const set = {
    ...nodeGroup('all'),
    kind: 'NodeGroupSet',
    spec: { cluster: 'edge', byLabel: 'location', namePrefix: 'site-' },
  };
  t.deepEqual((await loadSnapshot(fileWith([set, node('a'), node('b', { location: 'h' })]))).groups, [
    'site-g',
    'site-h',
  ]);
});

test('a bad file gets one line that names the file and the field', async (t) => {
  const bomb = [...'bcdefghij']
    .map((name, i) => `  ${name}: &${name} [${Array(9).fill(`*${'abcdefghij'[i]}`)}]\n`)
    .join('');
  const large = FORMS['a List from kubectl'](
    Array.from({ length: 1000 }, (_, i) => pod(`p${i}`, requesting('1'))),
  );
  const cases: [string | object[], RegExp][] = [
    [
      withNode('status: {allocatable: {cpu: lots}}'),
      /Node "a": status.allocatable.cpu: "lots" is not a quantity/,
    ],
    [withNode('status: {allocatable: {cpu: 1e999999999}}'), /status.allocatable.cpu: .*quantity/],
    [withNode('spec: {taints: none}'), /Node "a": spec.taints: /],
    [withNode('spec:\n  taints: a: b'), /line 17: /],
    [withNode(`spec:\n  a: &a [x]\n${bomb}`), /more than 1000000 values/],
    [withNode('spec: &loop {a: *loop}'), /nested more than 100 deep/],
    [
      large.replace('name: p900', 'name: p900: x'),
      new RegExp(`line ${large.split('\n').findIndex((it) => it.endsWith('p900')) + 1}: `),
    ],
    [
      [...SITE, pod('p', requesting('-1'))],
      /Pod "p": spec.containers\[0\].resources.requests.cpu: is negative/,
    ],
    [[...SITE, pod('p', {})], /Pod "p": spec.containers: is required/],
    [[nodeGroup('g', { nodeSelectr: {} })], /NodeGroup "g": spec: .*nodeSelectr/],
    [[...SITE, nodeGroup('h', { cluster: 'other' })], /holds one host/],
    [JSON.stringify(list(SITE)).slice(0, -80), /line \d+: /],
    [JSON.stringify(list(SITE)).split(',{"apiVersion":"v1","kind":"Node"')[0], /line \d+: /],
    ['metadata: {name: a}', /kind: is required/],
    ['just text', /not a Kubernetes object/],
    ['', /no NodeGroup/],
  ];
  for (const [content, message] of cases) {
    const file = fileWith(content);
    const error = await t.throwsAsync(loadSnapshot(file), { message }, String(message));
    t.true(error.message.startsWith(`${file}: `) && !error.message.includes('\n'), error.message);
  }
});

test('any damage to a snapshot gives an answer or one line', async (t) => {
  const texts = [FORMS.documents, FORMS['a JSON List']].map((write) =>
    write([...SITE, pod('p', requesting('1')), deployment('shop', 'web')]),
  );
  const damage = fc.tuple(
    fc.constantFrom(...texts),
    fc.nat(),
    fc.nat(12),
    fc.constantFrom('', '[', '}', '"', ': ', '\n', '- ', '~', '7', '*a'),
  );
  for (const [text, at, length, insert] of fc.sample(damage, { seed: 1, numRuns: 400 })) {
    const damaged = text.slice(0, at % text.length) + insert + text.slice((at % text.length) + length);
    const outcome = await estimatorOf(damaged).then(
      (ask) => typeof ask,
      (error) => error.message,
    );
    t.regex(outcome, /^(function|\S+\.yaml: [^\n]+)$/);
    t.notRegex(outcome, /Cannot read|not a function|not iterable/);
  }
});

const ports = [{ containerPort: 80, hostPort: 8080 }];

test('estimate prints a row for each group, and what limits it', async (t) => {
  const busy = (name: string) => pod(`on-${name}`, { ...requesting('1', { ports }), nodeName: name });
  const snapshot = fileWith([...SITE, node('c'), nodeGroup('empty'), busy('a'), busy('b')]);
  const input = dump(deployment('shop', 'web', { podSpec: requesting('1', { ports }) }));
  const { stdout } = await edgegroups(['estimate', '-f', '-', '--snapshot', snapshot], { input });
  t.deepEqual(stdout.trimEnd().split('\n'), [
    'GROUP   REPLICAS   LIMITED BY',
    'empty   0          no nodes',
    'g       1          2 nodes: host port 8080 in use; 1 node: host port 8080 allows one replica',
  ]);
});

test('the example rule lowers an estimate, and is named as the reason', async (t) => {
  const rule = packagePath('examples/rules/keep-cpu-spare.mjs');
  const workload = fileWith([deployment('shop', 'web', { cpu: '1' })]);
  const { stdout } = await edgegroups([
    'estimate',
    '-f',
    workload,
    '--snapshot',
    fileWith(SITE),
    '--rule',
    rule,
    '-o',
    'json',
  ]);
  const limits = [
    { reason: 'no more cpu', nodes: 1 },
    { reason: 'the rest of the cpu is kept spare', nodes: 1 },
  ];
  t.deepEqual(JSON.parse(stdout), [{ workload: 'Deployment shop/web', group: 'g', replicas: 6, limits }]);
});

test('estimate fails with one line', async (t) => {
  const [snapshot, workload] = [fileWith(SITE), fileWith([deployment('shop', 'web')])];
  const cases: [string[], RegExp][] = [
    [['-f', snapshot], /it has no workload/],
    [['-f', 'absent.yaml'], /absent.yaml: .*no such file/],
    [
      ['-f', workload, '--rule', fileWith('export default 7', 'seven.mjs')],
      /seven.mjs: the default export must be a rule/,
    ],
  ];
  for (const [args, message] of cases) {
    const { code, stderr } = await edgegroups(['estimate', '--snapshot', snapshot, ...args]);
    t.is(code, 1);
    t.regex(stderr, message);
    t.regex(stderr, /^error: [^\n]+\n$/);
  }
});

test('a set in a snapshot makes groups only for the nodes that its template is within', async (t) => {
  const labelled = (name: string, labels: object) => ({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels },
  });
  const set = (name: string, byLabel: string, within: string[]) => ({
    apiVersion: 'edgegroups.dev/v1alpha1',
    kind: 'NodeGroupSet',
    metadata: { name },
    spec: { cluster: 'edge', byLabel, template: { spec: { within } } },
  });
  const objects = [
    set('stores', 'store', ['china']),
    set('countries', 'country', []),
    labelled('a', { country: 'china', store: 'beijing' }),
    labelled('b', { country: 'norway', store: 'oslo' }),
  ];
  const { groups } = await loadSnapshot(fileWith(JSON.stringify(objects)));
  t.deepEqual(groups.sort(), ['beijing', 'china', 'norway']);
});
