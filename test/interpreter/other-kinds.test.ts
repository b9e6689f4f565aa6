import test from 'ava';
import { podTemplate } from '../harness/manifests.js';
import { call, conditionOf, isHealthy, itemOf, merge, retain, verdictsOf } from './calls.js';
import {
  completedJob,
  condition,
  ENDED,
  failedJob,
  member,
  refused,
  STARTED,
  template,
} from './workloads.js';

const items = (...members) => members.map((it, index) => (it.clusterName ? it : itemOf('abc'[index], it)));
const running = (status = {}) =>
  member('Job', { completions: 6 }, { active: 2, ready: 2, startTime: STARTED, ...status });

test('a Job fails once no pod is active, and is unhealthy where it failed', (t) => {
  const waiting = merge(template('Job'), items(running(), failedJob(2)));
  t.deepEqual(verdictsOf(waiting), { GroupsReady: 'False GroupFailed' });
  const over = merge(waiting, items(completedJob(6), failedJob(2)));
  t.like(verdictsOf(over), { FailureTarget: 'True JobFailed', Failed: 'True JobFailed' });
  t.is(conditionOf(over, 'Failed').message, 'the Job failed; b: 0/2, BackoffLimitExceeded');
  t.deepEqual([running(), completedJob(2), failedJob(2)].map(isHealthy), [true, true, false]);
  t.deepEqual(call('AggregateStatus', over, { aggregatedStatus: items(completedJob(8)) }), {});
});

test('a Job is Complete only when all its completions are done', (t) => {
  const done = merge(template('Job'), items(completedJob(6), completedJob(2)));
  t.like(done.status, { succeeded: 8, startTime: STARTED, completionTime: ENDED });
  t.is(verdictsOf(done).Complete, 'True Completed');

  const short = merge(template('Job'), items(completedJob(6)));
  t.deepEqual(verdictsOf(short), { GroupsReady: 'False CompletionsMissing' });
  t.is(short.status.completionTime, undefined);
  t.is(verdictsOf(merge(short, items(completedJob(6), completedJob(2)))).Complete, 'True Completed');
  t.is(verdictsOf(merge(template('Job'), [])).Complete, undefined);
});

test('a success policy or a work queue completes a Job with fewer pods', (t) => {
  const policy = template('Job', {
    completionMode: 'Indexed',
    successPolicy: { rules: [{ succeededCount: 1 }] },
  });
  t.truthy(verdictsOf(merge(policy, items(completedJob(6, 1), completedJob(2, 1)))).Complete);
  t.falsy(verdictsOf(merge(policy, items(completedJob(6, 1)))).Complete);
  t.truthy(
    verdictsOf(merge(template('Job', { completions: undefined }), items(completedJob(undefined, 1))))
      .Complete,
  );
});

test('a Job is Suspended while all its groups are', (t) => {
  const suspended = member('Job', {}, { conditions: [condition('Suspended', true)] });
  const held = merge(template('Job', { suspend: true }), items(suspended, suspended));
  t.is(verdictsOf(held).Suspended, 'True JobSuspended');
  t.is(verdictsOf(merge(held, items(running(), running()))).Suspended, 'False JobResumed');
  t.true(isHealthy(suspended));
});

test("Retain keeps a Job's immutable fields and lets the others through", (t) => {
  const observed = running();
  observed.spec.selector = { matchLabels: { 'controller-uid': 'u' } };
  observed.spec.template.spec.activeDeadlineSeconds = 2n ** 60n;
  const desired = template('Job', { parallelism: 7, suspend: true, template: podTemplate('overridden') });
  t.deepEqual(retain(desired, observed).spec, { ...observed.spec, parallelism: 7, suspend: true });
});

test("an Indexed Job's completions follow only where Kubernetes allows it", (t) => {
  const indexed = (completions, parallelism) =>
    template('Job', { completionMode: 'Indexed', completions, parallelism });
  t.is(retain(indexed(5, 5), indexed(3, 3)).spec.completions, 5);
  t.is(retain(indexed(5, 4), indexed(3, 3)).spec.completions, 3);
  t.is(retain(indexed(5, 5), { ...indexed(3, 3), status: completedJob(3).status }).spec.completions, 3);
});

test('a Job that has never started can be sent to other nodes', (t) => {
  const observed = template('Job', {
    suspend: true,
    template: podTemplate('web', { tolerations: [{ key: 'old' }] }),
  });
  observed.spec.template.metadata.labels['job-name'] = 'web';
  const desired = template('Job', { template: podTemplate('web', { nodeSelector: { disk: 'ssd' } }) });
  const { metadata, spec } = retain(desired, observed).spec.template;
  t.deepEqual(metadata, observed.spec.template.metadata);
  t.deepEqual(spec, desired.spec.template.spec);
  t.deepEqual(
    retain(desired, { ...observed, status: { startTime: STARTED } }).spec.template,
    observed.spec.template,
  );
});

const port = (name, number, nodePort?) => ({
  name,
  port: number,
  protocol: 'TCP',
  ...(nodePort && { nodePort }),
});
const balancer = (spec = {}) =>
  template('Service', { type: 'LoadBalancer', externalTrafficPolicy: 'Local', ...spec });
const allocated = { clusterIP: '10.96.0.7', healthCheckNodePort: 32000, loadBalancerClass: 'example.com/lb' };
const observedService = balancer({ ...allocated, ports: [port('http', 80, 30001), port('tls', 443, 30002)] });

for (const [what, ports, nodePorts] of [
  ['keeps those that the member chose', [port('tls', 443), port('http', 80)], [30002, 30001]],
  ['follows a port that is renamed or renumbered', [port('web', 80), port('tls', 8443)], [30001, 30002]],
  ["lets the user's change arrive", [port('http', 80, 31000), port('tls', 443)], [31000, 30002]],
  ['gives none to two ports', [port('http', 80), port('tls', 443, 30001)], [undefined, 30001]],
  ['leaves a new port to the member', [port('admin', 9000)], [undefined]],
] as const) {
  test(`Retain of node ports ${what}`, (t) => {
    const { spec } = retain(balancer({ ports }), observedService);
    t.like(spec, allocated);
    t.deepEqual(
      spec.ports.map((it) => it.nodePort),
      [...nodePorts],
    );
  });
}

test("Retain lets a Service's type change", (t) => {
  const inner = template('Service', { type: 'ClusterIP' });
  t.deepEqual(retain(inner, observedService).spec, { ...inner.spec, clusterIP: '10.96.0.7' });
  t.deepEqual(
    call('Retain', template('Service', { type: 'ExternalName' }), { observedObject: observedService }),
    {},
  );
});

test("a Service's status shows each group's addresses, and node ports that differ", (t) => {
  const at = (clusterIP, nodePort, ...ingress) => ({
    ...balancer({ clusterIP, ports: [port('http', 80, nodePort)] }),
    status: { loadBalancer: { ingress } },
  });
  const on = (number) => [{ port: number, protocol: 'TCP' }];
  const result = merge(
    balancer({ ports: [port('http', 80, 30001)] }),
    items(
      at('10.96.0.1', 30001, { ip: '192.0.2.1', ports: on(443) }),
      at('10.96.0.2', 31234, { ip: '192.0.2.1', ports: on(80) }, { hostname: 'b.example.com' }),
      at('10.96.0.3', 30001),
    ),
  );
  t.deepEqual(result.status.loadBalancer.ingress, [
    { hostname: 'b.example.com' },
    { ip: '192.0.2.1', ports: [...on(80), ...on(443)] },
  ]);
  t.deepEqual(conditionOf(result, 'GroupAddresses').message.split('; '), [
    '3 of 3 have an address',
    'b: node port 31234 for 80/TCP instead of 30001, 192.0.2.1, b.example.com, 10.96.0.2',
    'a: 192.0.2.1, 10.96.0.1',
    'c: 10.96.0.3',
  ]);
  t.is(conditionOf(result, 'GroupsReady').message, '2 of 3 ready; c: no load balancer address');
});

test("a Service counts a group as ready although Karmada's own interpreter collected no status", (t) => {
  const result = merge(template('Service'), [{ clusterName: 'a', applied: true, health: 'Healthy' }]);
  t.is(verdictsOf(result).GroupsReady, 'True AllGroupsReady');
});

test('a claim keeps the volume and class that the member set, and still grows', (t) => {
  const claim = (spec) => template('PersistentVolumeClaim', spec);
  const set = { volumeName: 'pv-1', storageClassName: 'standard' };
  const larger = { resources: { requests: { storage: '2Gi' } } };
  t.deepEqual(retain(claim(larger), claim(set)), claim({ ...set, ...larger }));
  t.is(retain(claim({ storageClassName: 'fast' }), claim({})).spec.storageClassName, 'fast');
});

test('a claim is Bound only when it is in every group', (t) => {
  const inPhase = (phase) => member('PersistentVolumeClaim', {}, { phase });
  const phase = (...members) => merge(template('PersistentVolumeClaim'), items(...members)).status.phase;
  t.is(phase(inPhase('Bound'), inPhase('Bound')), 'Bound');
  t.is(phase(inPhase('Lost'), inPhase('Pending')), 'Lost');
  t.is(phase(inPhase('Bound'), inPhase('Pending')), 'Pending');
  t.is(phase(inPhase('Bound'), refused('b', 'no')), 'Pending');
  t.is(phase(), 'Pending');
});
