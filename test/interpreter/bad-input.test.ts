// The webhook port of the real program, with a small heap: a refusal must not depend on spare memory.
import { once } from 'node:events';
import type { ClientRequest } from 'node:http';
import { request } from 'node:https';
import { json } from 'node:stream/consumers';
import test from 'ava';
import fc from 'fast-check';
import _ from 'lodash';
import { MAX_BODY_BYTES } from '../../src/interpreter/body.js';
import { ApiError } from '../../src/kube/errors.js';
import { eventually } from '../harness/eventually.js';
import { nodeGroup, podTemplate } from '../harness/manifests.js';
import { Sandbox } from '../harness/sandbox.js';
import { Service } from '../harness/service.js';
import { callHandler, envelope, itemOf, patched, recorded, requestFor } from './calls.js';
import { scenarioOf } from './scenarios.js';
import { deploymentWith, failedJob, groupName, KIND_NAMES, refused, template } from './workloads.js';

let sandbox: Sandbox;
let service: Service;

test.before(async () => {
  sandbox = await Sandbox.create();
  const snapshot = sandbox.write('snapshot.json', JSON.stringify(nodeGroup('beijing')));
  service = await Service.start(sandbox, {
    flags: { snapshot },
    nodeArguments: ['--max-old-space-size=256'],
  });
});
test.after.always(() => sandbox?.stop());

function open(options = {}) {
  const to = { host: service.address, port: service.ports.webhook, ca: sandbox.ca.cert, agent: false };
  const headers = { connection: 'keep-alive' };
  return request({ ...to, headers, method: 'POST', path: '/interpret?timeout=10s', ...options }).on(
    'error',
    _.noop,
  );
}

async function replyTo(call: ClientRequest) {
  const [reply] = await once(call, 'response');
  const { response } = (await json(reply)) as ReturnType<typeof JSON.parse>;
  call.destroy();
  return { http: reply.statusCode, ...response };
}

const post = (body: string, options = {}) => replyTo(open(options).end(body));
const good = requestFor('InterpretHealth', deploymentWith(1));
const changed = (more) => envelope({ ...good, ...more });
const withValue = (text: string) => changed({ object: { spec: 'HERE' } }).replace('"HERE"', text);
const withPods = (podSpec) =>
  envelope(requestFor('InterpretReplica', template('Deployment', { template: podTemplate('web', podSpec) })));
const withCpu = (cpu) => withPods({ containers: [{ resources: { requests: { cpu } } }] });
const aggregateCall = (object, aggregatedStatus) =>
  envelope(requestFor('AggregateStatus', object, { aggregatedStatus }));
const manyResources = { requests: Object.fromEntries(_.times(300, (it) => [`example.com/r${it}`, '1'])) };

const REFUSALS: [string, () => string, number, RegExp][] = [
  ['an empty body', () => '', 400, /not JSON/],
  ['cut JSON', () => envelope(good).slice(0, 200), 400, /not JSON/],
  ['deep nesting', () => withValue('['.repeat(200_000) + ']'.repeat(200_000)), 400, /deeper than 128/],
  ['16 MiB of brackets', () => '['.repeat(MAX_BODY_BYTES), 413, /more than 500000 values/],
  ['millions of values', () => withValue(`[${'{},'.repeat(5e6)}0]`), 413, /more than 500000 values/],
  ['an oversized body', () => ' '.repeat(MAX_BODY_BYTES + 1), 413, /larger than 16 MiB/],
  ['no request', () => 'null', 400, /^request: .*expected object/],
  ['a uid of the wrong type', () => changed({ uid: 7 }), 400, /^request\.uid: /],
  ['an object of the wrong type', () => changed({ object: [] }), 400, /^request\.object: /],
  [
    'a number of a million digits',
    () => withValue(`{"replicas":${'9'.repeat(1e6)}}`),
    400,
    /^object\.spec\.replicas: /,
  ],
  [
    'an unknown kind',
    () => changed({ kind: { version: 'v1', kind: '__proto__' } }),
    400,
    /no InterpretHealth hook for v1\/__proto__/,
  ],
  [
    'an unknown operation',
    () => changed({ operation: 'constructor' }),
    400,
    /no constructor hook for apps\/v1\/Deployment/,
  ],
  [
    'an operation that is not registered',
    () => changed({ operation: 'InterpretComponent' }),
    400,
    /no InterpretComponent hook/,
  ],
  [
    'negative replicas',
    () => changed({ operation: 'ReviseReplica', replicas: -1 }),
    400,
    /^request\.replicas: .*from 0/,
  ],
  ['a Retain with no observed object', () => changed({ operation: 'Retain' }), 400, /^observedObject: /],
  ['the quantity "lots"', () => withCpu('lots'), 400, /"lots" is not a quantity/],
  ['the quantity 1e999999999', () => withCpu('1e999999999'), 400, /1e999999999/],
  ['a negative quantity', () => withCpu('-1'), 400, /negative amount of cpu/],
  [
    'too many containers',
    () => withPods({ initContainers: Array(1001).fill({}) }),
    400,
    /initContainers: .*1000/,
  ],
  [
    'too many resources',
    () => withPods({ containers: [{ resources: manyResources }] }),
    400,
    /more than 256 resources/,
  ],
  [
    "a group's bad status",
    () => aggregateCall(good.object, [{ clusterName: 'a', status: { replicas: '2' } }]),
    400,
    /^a's status\.replicas: /,
  ],
  [
    'a flood of bad items',
    () => aggregateCall(good.object, Array(490_000).fill(0)),
    400,
    /^request\.aggregatedStatus\.0: /,
  ],
];

for (const [what, body, code, cause] of REFUSALS) {
  test.serial(`${what} is refused with its cause, and the next call works`, async (t) => {
    const reply = await post(body());
    t.like(reply, { successful: false, status: { code }, http: reply.uid ? 200 : code });
    t.regex(reply.status.message, cause);
    t.deepEqual(await post(envelope(good)), { http: 200, uid: good.uid, successful: true, healthy: true });
  });
}

test.serial('a refusal carries the uid, and is logged and counted under bounded labels', async (t) => {
  t.like(await post(changed({ uid: 'call-77', operation: 'Guess' })), { http: 200, uid: 'call-77' });
  await service.daemon.until(() => service.daemon.log().includes('call-77'));
  t.true(
    (await service.metric('edgegroups_interpreter_errors_total', { operation: 'unknown', code: '400' })) > 0,
  );
  t.notRegex(await (await service.probe('/metrics')).text(), /Guess|__proto__/);
  t.like(await post('', { method: 'GET' }), { http: 404, successful: false });
});

test.serial('__proto__ keys are plain data', async (t) => {
  const object = JSON.parse('{"__proto__":{"status":{}},"metadata":{"__proto__":{"generation":0}}}');
  t.like(await post(changed({ object })), { successful: true, healthy: false });
  t.like(await post(changed({ object: {} })), { successful: true, healthy: false });
});

test.serial('the largest real calls pass: 5,000 statuses or refusals with a 3 MiB object', async (t) => {
  const object = template(
    'Job',
    {},
    { annotations: { filler: 'x'.repeat(3 * 2 ** 20) }, generation: 2n ** 60n },
  );
  for (const item of [itemOf('', failedJob(2)), refused('', 'x'.repeat(2400))]) {
    const reply = await post(
      aggregateCall(
        object,
        _.times(5000, (index) => ({ ...item, clusterName: groupName(index) })),
      ),
    );
    t.regex(patched(object, reply).status.conditions.at(-1).message, /^0 of 5000 ready/);
  }
});

test.serial('a body of unknown length is refused at the limit, before it ends', async (t) => {
  const call = open();
  call.write(Buffer.alloc(MAX_BODY_BYTES + 1));
  t.like(await replyTo(call), { http: 413 });
});

test.serial('unfinished bodies use bounded memory, and release it', async (t) => {
  const filler = Buffer.alloc(MAX_BODY_BYTES - 1);
  const calls = _.times(10, () => open());
  for (const call of calls) call.write(filler);
  t.like(await Promise.any(calls.map(replyTo)), { status: { code: 429 } });
  t.true((await post(envelope(good))).successful);
  for (const call of calls) call.destroy();
  await eventually(
    'room for a large call',
    async () => (await post(envelope(good) + ' '.repeat(15 * 2 ** 20))).successful,
  );
});

test('a call with any one value replaced is answered or refused, and never crashes a hook', (t) => {
  const pathsIn = (value, path = []) =>
    _.isObject(value) && path.at(-1) !== 'managedFields' && path.at(-1) !== 'annotations'
      ? [path, ...Object.keys(value).flatMap((key) => pathsIn(value[key], [...path, key]))]
      : [path];
  const generated = KIND_NAMES.flatMap((kind) =>
    fc.sample(scenarioOf(kind), { seed: 8, numRuns: 15 }),
  ).flatMap(({ object, steps }) => [
    requestFor('AggregateStatus', object, { aggregatedStatus: steps[0] }),
    requestFor('Retain', object, { observedObject: structuredClone(object) }),
  ]);
  const calls = fc.constantFrom(...recorded.map((it) => it.request), ...generated);
  const junk = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(undefined, null, -1, 2 ** 31, 2n ** 63n, '', [null], {}),
  );
  const property = fc.property(calls, fc.nat(), junk, (sent, pick, value) => {
    const paths = pathsIn(sent).slice(1);
    const broken = _.set(structuredClone(sent), paths[pick % paths.length], value);
    try {
      const reply = callHandler(broken);
      patched(broken.object, reply);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  });
  t.notThrows(() => fc.assert(property, { seed: 8, numRuns: 10_000 }));
});
