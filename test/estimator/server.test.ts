// The built program on a snapshot, over mutual TLS.
import { once } from 'node:events';
import { connect } from 'node:http2';
import test from 'ava';
import fc from 'fast-check';
import { drive } from '../../bench/measure.js';
import { createAuthority } from '../../src/cli/x509.js';
import { encodeRequest } from '../../src/estimator/client.js';
import { messageType, SERVICE } from '../../src/estimator/wire.js';
import { deployment, nodeGroup } from '../harness/manifests.js';
import { Sandbox } from '../harness/sandbox.js';
import { Service } from '../harness/service.js';
import { clientOf, fileWith, node, recorded, requesting, WEB } from './support.js';

let sandbox: Sandbox;
let service: Service;
let client: ReturnType<typeof clientOf>;
const ONE_CPU = { cluster: 'beijing', replicaRequirements: { resourceRequest: { cpu: '1' } } };

test.before(async () => {
  sandbox = await Sandbox.create();
  const at = (location: string) => ({ location, 'kubernetes.io/os': 'linux' });
  const snapshot = fileWith([
    nodeGroup('beijing'),
    nodeGroup('hangzhou'),
    node('bj-1', at('beijing')),
    node('bj-2', at('beijing'), {}, { taints: [{ key: 'edge', value: 'true', effect: 'NoSchedule' }] }),
    node('bj-3', at('beijing')),
    node('hz-1', at('hangzhou')),
    deployment('shop', 'port', {
      podSpec: requesting('1', { ports: [{ containerPort: 80, hostPort: 80 }] }),
    }),
  ]);
  const rule = fileWith(
    "export default { name: 'failing', apply({ namespace }) { if (namespace.endsWith('broken')) throw new Error('no'); } };",
    'rule.mjs',
  );
  service = await Service.start(sandbox, {
    flags: { snapshot, rule },
    nodeArguments: ['--max-old-space-size=192'],
  });
  client = clientOf(sandbox, service.ports.estimator);
});
test.after.always(() => sandbox?.stop());

/** Sends bytes as a call's whole body, and returns the gRPC status and the reply. */
async function send(path: string, body: Buffer, { finish = true } = {}) {
  const session = connect(`https://127.0.0.1:${service.ports.estimator}`, {
    ca: sandbox.ca.cert,
    ...sandbox.admin,
  });
  const stream = session.request({
    ':method': 'POST',
    ':path': path,
    'content-type': 'application/grpc',
    te: 'trailers',
  });
  let status: string;
  const chunks = [];
  for (const event of ['response', 'trailers'])
    stream.on(event, (headers) => (status = headers['grpc-status']));
  stream.on('data', (chunk) => chunks.push(chunk))[finish ? 'end' : 'write'](body);
  await once(stream, 'end');
  session.destroy();
  return { status: Number(status), reply: Buffer.concat(chunks) };
}

test.serial('groups and their host are answered, with the template if the call names one', async (t) => {
  t.is(await client.maxAvailableReplicas(ONE_CPU), 8);
  t.is(await client.maxAvailableReplicas({ ...ONE_CPU, cluster: 'edge' }), 12);
  t.is(await client.maxAvailableReplicas(ONE_CPU, { ...WEB, name: 'port' }), 2);
  t.is(await client.maxAvailableReplicas(ONE_CPU, { ...WEB, kind: 'Rollout' }), 8);
  t.is(
    await service.metric('karmada_scheduler_estimator_estimating_request_total', { result: 'success' }),
    4,
  );
});

test.serial(
  "karmada-scheduler's recorded requests read alike in the forms of 1.8, 1.18 and later",
  async (t) => {
    const type = messageType('MaxAvailableReplicasRequest');
    const without = (bytes: Buffer, dropped: RegExp) => {
      const fields = JSON.parse(
        JSON.stringify(type.decode(bytes), (key, value) => (dropped.test(key) ? undefined : value)),
      );
      return Buffer.from(type.encode(type.fromObject(fields)).finish());
    };
    const requests = recorded('estimator').map((it) => Buffer.from(it.request, 'base64'));
    for (const dropped of [/^nothing$/, /Bytes$/, /^(resourceRequest|nodeAffinity|tolerations)$/]) {
      const answers = await Promise.all(
        requests.map((it) => client.call('MaxAvailableReplicas', without(it, dropped))),
      );
      t.deepEqual(answers, [8, 16, 40, 80, 80, 5, 10, 110, 220, 80, 40], String(dropped));
    }
    // 1.8 writes out its empty fields.
    t.is(
      await client.call('MaxAvailableReplicas', Buffer.from('0a076265696a696e6712060a001a002200', 'hex')),
      220,
    );
  },
);

test.serial('what cannot be answered gets -1 with status OK, a log line and a metric', async (t) => {
  const requestFor = (cpu: string) => ({ ...ONE_CPU, replicaRequirements: { resourceRequest: { cpu } } });
  const components = [{ name: 'a', replicas: -3 }];
  const tolerations = Array.from({ length: 1001 }, () => ({ key: 'a' }));
  const cases: [string, string, object, RegExp][] = [
    ['unknown_cluster', 'MaxAvailableReplicas', { cluster: 'atlantis' }, /atlantis/],
    ['bad_request', 'MaxAvailableReplicas', requestFor('lots'), /lots.* is not a quantity/],
    ['bad_request', 'MaxAvailableReplicas', requestFor('1e999999999'), /exponent/],
    ['bad_request', 'MaxAvailableReplicas', requestFor('-1'), /cpu is negative/],
    [
      'bad_request',
      'MaxAvailableReplicas',
      encodeRequest('MaxAvailableReplicas', ONE_CPU).subarray(0, -3),
      /out of range/,
    ],
    [
      'bad_request',
      'MaxAvailableReplicas',
      { ...ONE_CPU, assumedWorkloads: [{ components }] },
      /-3 replicas/,
    ],
    [
      'bad_request',
      'MaxAvailableReplicas',
      { ...ONE_CPU, replicaRequirements: { nodeClaim: { tolerations } } },
      /more than 1000/,
    ],
    ['bad_request', 'MaxAvailableReplicas', Buffer.alloc(1_000_000, 0x7b), /"cause":"bad_request"/],
    ['bad_request', 'MaxAvailableComponentSets', { cluster: 'beijing', components }, /-3 replicas/],
    ['bad_request', 'MaxAvailableComponentSets', { cluster: 'beijing' }, /no components/],
    [
      'bad_request',
      'GetUnschedulableReplicas',
      { cluster: 'beijing', resource: { kind: 'Job' } },
      /Deployment or a StatefulSet/,
    ],
    [
      'internal',
      'MaxAvailableReplicas',
      { ...ONE_CPU, replicaRequirements: { namespace: 'broken' } },
      /the rule failing failed/,
    ],
  ];
  for (const [cause, method, request, logged] of cases) {
    const before = await service.metric('edgegroups_estimator_unanswered_total', { cause });
    t.is(await client.call(method as never, request as never), -1, String(logged));
    t.is(await service.metric('edgegroups_estimator_unanswered_total', { cause }), before + 1);
    await service.daemon.until(() => logged.test(service.daemon.log()), 20);
  }
  t.is(await client.maxAvailableReplicas(ONE_CPU), 8);
});

test.serial('no damage to a request makes a call fail', async (t) => {
  const requests = recorded('estimator').map((it) => Buffer.from(it.request, 'base64'));
  const damaged = fc
    .tuple(
      fc.constantFrom(...requests),
      fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 4 }),
      fc.nat(6),
    )
    .map(([request, changes, cut]) => {
      const bytes = Buffer.from(request);
      for (const [at, value] of changes) bytes[at % bytes.length] = value;
      return bytes.subarray(0, bytes.length - (cut > 3 ? cut : 0));
    });
  const methods = fc.constantFrom(
    'MaxAvailableReplicas',
    'MaxAvailableReplicas',
    'MaxAvailableComponentSets',
    'GetUnschedulableReplicas',
  );
  const samples = fc.sample(fc.tuple(methods, fc.oneof(damaged, damaged, fc.uint8Array().map(Buffer.from))), {
    seed: 1,
    numRuns: 1500,
  });
  const before = await service.metric('edgegroups_estimator_unanswered_total', { cause: 'internal' });
  const answers = [];
  await drive(samples.length, 16, async (i) =>
    answers.push(await client.call(...(samples[i] as [never, Buffer]))),
  );
  t.true(answers.every((it) => it >= -1));
  t.true(answers.some((it) => it > 0));
  t.is(await service.metric('edgegroups_estimator_unanswered_total', { cause: 'internal' }), before);
});

test.serial('a request above 4 MiB is refused by its header, and one that never ends gets -1', async (t) => {
  const path = `/${SERVICE}/MaxAvailableReplicas`;
  t.is((await send(path, Buffer.from('0000400001', 'hex'), { finish: false })).status, 8);
  const minusOne = Buffer.from('000000000b08ffffffffffffffffff01', 'hex');
  t.deepEqual(await send(path, Buffer.from('00000000200a07', 'hex'), { finish: false }), {
    status: 0,
    reply: minusOne,
  });
  t.is((await send(`/${SERVICE}/Nonsense`, Buffer.alloc(5))).status, 12);
  t.is(await client.maxAvailableReplicas(ONE_CPU), 8);
});

test.serial('a caller needs a certificate from our CA', async (t) => {
  for (const identity of [{}, await (await createAuthority('other')).issue('CN=stranger')])
    await t.throwsAsync(clientOf(sandbox, service.ports.estimator, identity).maxAvailableReplicas(ONE_CPU), {
      message: /UNAVAILABLE/,
    });
  t.is(await client.maxAvailableReplicas(ONE_CPU), 8);
});

test.serial('health and reflection are served', async (t) => {
  t.is(await client.health(), 'SERVING');
  const reflect = async (field: number, text: string) => {
    const request = Buffer.from([
      0,
      0,
      0,
      0,
      text.length + 2,
      (field << 3) | 2,
      text.length,
      ...Buffer.from(text),
    ]);
    return (await send('/grpc.reflection.v1.ServerReflection/ServerReflectionInfo', request)).reply.toString(
      'latin1',
    );
  };
  t.true((await reflect(7, '*')).includes(SERVICE));
  t.regex(await reflect(4, SERVICE), /GetUnschedulableReplicas[^]*resourceRequestBytes/);
});
