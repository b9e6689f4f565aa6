import test from 'ava';
import _ from 'lodash';
import { podTemplate } from '../harness/manifests.js';
import {
  call,
  conditionOf,
  isHealthy,
  itemOf,
  LATER,
  merge,
  NOW,
  patched,
  retain,
  verdictsOf,
} from './calls.js';
import {
  condition,
  deploymentWith,
  GENERATION,
  groupName,
  KIND_NAMES,
  member,
  pods,
  refused,
  template,
  TIMED_OUT,
} from './workloads.js';

const items = (...members) => members.map((it, index) => (it.clusterName ? it : itemOf('abc'[index], it)));
const merged = (...members) => merge(template('Deployment'), items(...members));
const summary = (object) => conditionOf(object, 'GroupsReady').message;
const RETAINING = { labels: { 'resourcetemplate.karmada.io/retain-replicas': 'true' } };

test('a Deployment that is available in all groups is Available and rolled out', (t) => {
  const result = merged(deploymentWith(3), deploymentWith(1), deploymentWith(0));
  t.like(result.status, { ...pods(4), observedGeneration: GENERATION });
  t.deepEqual(verdictsOf(result), {
    Available: 'True MinimumReplicasAvailable',
    Progressing: 'True NewReplicaSetAvailable',
    GroupsReady: 'True AllGroupsReady',
  });
  t.is(summary(result), '3 of 3 ready');
});

test('one group past its deadline fails the rollout by name, unless it runs an older template', (t) => {
  const result = merged(deploymentWith(3), deploymentWith(1, 0, [TIMED_OUT]));
  t.is(result.status.observedGeneration, GENERATION);
  t.like(conditionOf(result, 'Progressing'), {
    status: 'False',
    reason: 'ProgressDeadlineExceeded',
    message: 'past the progress deadline; b: 0/1, ProgressDeadlineExceeded',
  });
  const unseen = _.set(deploymentWith(1, 0, [TIMED_OUT]), 'metadata.generation', 6);
  for (const stale of [deploymentWith(1, 0, [TIMED_OUT], GENERATION - 1), unseen])
    t.is(verdictsOf(merged(deploymentWith(3), stale)).Progressing, 'True ReplicaSetUpdated');
});

for (const [what, item, detail] of [
  ['is not applied', { clusterName: 'b', health: 'Unknown' }, 'not applied yet'],
  ['has no status', { clusterName: 'b', applied: true, health: 'Unknown' }, 'no status yet'],
  ['has an empty status', { ...deploymentWith(1), status: {} }, 'no status yet'],
  ['refused it', refused('b', 'overrides x and y conflict'), 'not applied: overrides x and y conflict'],
]) {
  test(`a Deployment waits for a group that ${what}`, (t) => {
    const result = merge(
      { ...template('Deployment'), status: { observedGeneration: 1 } },
      items(deploymentWith(4), item),
    );
    t.is(result.status.observedGeneration, 1);
    t.is(conditionOf(result, 'Available').status, 'False');
    t.is(summary(result), `1 of 2 ready; b: ${detail}`);
  });
}

test('replicas that no group was given keep a Deployment from being Available', (t) => {
  t.like(verdictsOf(merged()), {
    Available: 'False MinimumReplicasUnavailable',
    GroupsReady: 'False NoGroups',
  });
  const half = merged(deploymentWith(2));
  t.is(conditionOf(half, 'Available').status, 'False');
  t.is(summary(half), '1 of 1 ready; groups were given 2 of 4 replicas');
  t.is(conditionOf(merged(deploymentWith(3)), 'Available').status, 'True', 'within maxUnavailable');
  for (const result of [
    merge(template('Deployment', { replicas: 0 }), []),
    merge(template('Deployment', {}, RETAINING), items(deploymentWith(1))),
  ])
    t.like(verdictsOf(result), {
      Available: 'True MinimumReplicasAvailable',
      GroupsReady: 'True AllGroupsReady',
    });
});

test('where each group runs a whole Deployment, its generation waits for one that lacks pods', (t) => {
  const observed = (...conditions) =>
    merged(deploymentWith(4), member('Deployment', {}, { conditions })).status.observedGeneration;
  t.is(observed(), undefined);
  t.is(observed(TIMED_OUT), GENERATION, 'so that rollout status can fail');
});

test('GroupsReady lists the worst first, within 1,024 characters', (t) => {
  const quota = condition('ReplicaFailure', true, 'FailedCreate', 'exceeded quota');
  const groups = [
    itemOf('older', deploymentWith(2, 2, [], GENERATION - 1)),
    itemOf('half', deploymentWith(2, 1)),
    itemOf('none', deploymentWith(2, 0)),
    itemOf('quota', deploymentWith(2, 1, [quota])),
    refused('refuser', 'no'),
    itemOf('fine', deploymentWith(2)),
  ];
  t.deepEqual(summary(merged(...groups)).split('; '), [
    '1 of 6 ready',
    'refuser: not applied: no',
    'quota: 1/2, FailedCreate: exceeded quota',
    'none: 0/2, MinimumReplicasUnavailable',
    'half: 1/2, MinimumReplicasUnavailable',
    'older: 2/2, on an older template',
  ]);
  for (const start of ['', 'x']) {
    const many = merged(..._.times(5000, (index) => refused(groupName(index), start + '🙂'.repeat(900))));
    t.regex(summary(many), /^0 of 5000 ready; store-0000: not applied: x?(🙂){300,}\.\.\.; and 4999 more$/u);
    for (const { message } of many.status.conditions) t.true(message.length <= 1024);
  }
});

test("conditions keep their times until they change, and others' fields and conditions stay", (t) => {
  const foreign = { type: 'Audited', status: 'True', serial: 2n ** 62n };
  const start = { ...template('Deployment'), status: { future: 2n ** 62n, conditions: [foreign] } };
  const first = merge(start, items(deploymentWith(4, 0)));
  const second = merge(first, items(deploymentWith(4, 1)), LATER);
  t.like(conditionOf(second, 'Available'), { lastTransitionTime: NOW, lastUpdateTime: LATER });
  t.deepEqual(conditionOf(second, 'Progressing'), conditionOf(first, 'Progressing'));
  t.like(second.status, { future: 2n ** 62n, conditions: [foreign] });
});

test('generations past 2^53 are compared exactly', (t) => {
  const generation = 2n ** 53n + 1n;
  const observed = (of) =>
    merge(template('Deployment', {}, { generation }), items(deploymentWith(4, 4, [], of))).status
      .observedGeneration;
  t.is(observed(generation), generation);
  t.is(observed(generation - 1n), undefined);
});

test("statuses that Karmada's own interpreter collected merge too", (t) => {
  const builtIn = (status, health) => [
    {
      clusterName: 'a',
      applied: true,
      health,
      status: { generation: 3, resourceTemplateGeneration: GENERATION, ...status },
    },
  ];
  const deployment = (status, health) =>
    verdictsOf(merge(template('Deployment'), builtIn({ observedGeneration: 3, ...status }, health)));
  t.like(deployment(pods(4), 'Healthy'), {
    Available: 'True MinimumReplicasAvailable',
    GroupsReady: 'True AllGroupsReady',
  });
  t.like(deployment(pods(4, 3), 'Unhealthy'), {
    Available: 'True MinimumReplicasAvailable',
    GroupsReady: 'False GroupNotReady',
  });
  t.like(deployment({ unavailableReplicas: 4 }, 'Unhealthy'), {
    Available: 'False MinimumReplicasUnavailable',
  });

  t.like(deployment({ ...pods(6, 3, 3), unavailableReplicas: 3 }, 'Unhealthy'), {
    Available: 'True MinimumReplicasAvailable',
  });

  const done = merge(template('StatefulSet'), builtIn(pods(4), 'Healthy')).status;
  t.like(done, { observedGeneration: GENERATION, currentRevision: done.updateRevision });
  const starting = merge(template('StatefulSet'), builtIn(pods(1), 'Unhealthy')).status;
  t.is(starting.observedGeneration, undefined);
  t.not(starting.currentRevision, starting.updateRevision);
});

const statefulSet = (status, hashes: string, spec = {}) => {
  const [currentRevision, updateRevision] = hashes.split(' ');
  return member(
    'StatefulSet',
    { replicas: status.replicas, ...spec },
    { ...status, currentRevision, updateRevision },
  );
};

test("a StatefulSet's revisions are equal exactly when every group has finished", (t) => {
  const first = merge(
    template('StatefulSet'),
    items(statefulSet(pods(3), 'a1 a1'), statefulSet(pods(1), 'b1 b1')),
  );
  t.like(first.status, { observedGeneration: GENERATION, currentRevision: first.status.updateRevision });

  const changed = _.set(structuredClone(first), 'spec.template.spec.containers[0].image', 'app:2');
  const midway = merge(changed, items(statefulSet(pods(3), 'a2 a2'), statefulSet(pods(1, 1, 0), 'b1 b2')));
  t.is(midway.status.currentRevision, first.status.updateRevision);
  t.not(midway.status.updateRevision, first.status.updateRevision);

  const done = merge(midway, items(statefulSet(pods(3), 'a2 a2'), statefulSet(pods(1), 'b2 b2')));
  t.is(done.status.currentRevision, midway.status.updateRevision);
  const overridden = merge(done, items(statefulSet(pods(3), 'a2 a2'), statefulSet(pods(1, 1, 0), 'b2 b3')));
  t.not(overridden.status.currentRevision, overridden.status.updateRevision);
});

test('where each group runs a whole StatefulSet, its generation waits for the last', (t) => {
  const observed = (second) =>
    merge(template('StatefulSet'), items(statefulSet(pods(4), 'a2 a2'), second)).status.observedGeneration;
  t.is(observed(statefulSet(pods(4, 4, 1), 'b1 b2')), undefined);
  t.is(observed(statefulSet(pods(4), 'b2 b2')), GENERATION);
});

test('pods that the user holds back on an old template are healthy while available', (t) => {
  const onDelete = { updateStrategy: { type: 'OnDelete' } };
  const partition = { updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 3 } } };
  const daemons = (numberAvailable) => ({ desiredNumberScheduled: 4, numberAvailable });
  const held = [
    (available) => member('Deployment', { paused: true }, pods(4, available, 0)),
    (available) => statefulSet(pods(4, available, 0), 'a1 a2', onDelete),
    (available) => statefulSet(pods(4, available, 1), 'a1 a2', partition),
    (available) => member('DaemonSet', onDelete, daemons(available)),
  ];
  for (const having of held) {
    t.deepEqual([isHealthy(having(4)), isHealthy(having(3))], [true, false]);
    const { kind, spec } = having(4);
    t.is(summary(merge(template(kind, spec), items(having(4)))), '1 of 1 ready');
  }
  t.false(isHealthy(statefulSet(pods(4, 4, 0), 'a1 a2', partition)));
  t.false(isHealthy(member('DaemonSet', {}, daemons(4))));
  t.is(
    verdictsOf(merge(template('Deployment', { paused: true }), [])).Progressing,
    'Unknown DeploymentPaused',
  );
});

test('an object with no status is unhealthy, and no error', (t) => {
  for (const kind of KIND_NAMES)
    for (const status of [undefined, null]) t.false(isHealthy({ ...template(kind), status }), kind);
  t.deepEqual(call('InterpretStatus', template('Deployment')).rawStatus, {
    generation: GENERATION,
    desiredReplicas: 4,
  });
});

test("the retain-replicas label keeps a member's replicas", (t) => {
  for (const kind of ['Deployment', 'StatefulSet'] as const) {
    const observed = template(kind, { replicas: 9 });
    t.is(retain(template(kind, {}, RETAINING), observed).spec.replicas, 9);
    t.deepEqual(call('Retain', template(kind), { observedObject: observed }), {});
  }
});

test('ReviseReplica writes the share, zero included, and nothing when it is already there', (t) => {
  for (const [kind, field] of [
    ['Deployment', 'replicas'],
    ['StatefulSet', 'replicas'],
    ['Job', 'parallelism'],
  ] as const) {
    const object = template(kind);
    t.deepEqual(
      patched(object, call('ReviseReplica', object, { replicas: 0 })),
      template(kind, { [field]: 0 }),
    );
    t.deepEqual(call('ReviseReplica', object, { replicas: 4 }), {});
  }
});

const containerWith = (requests, more = {}) => ({ name: 'c', resources: { requests }, ...more });
for (const [what, podSpec, resourceRequest] of [
  [
    'a sidecar',
    { initContainers: [containerWith({ cpu: '500m' }, { restartPolicy: 'Always' })] },
    { cpu: '1' },
  ],
  ['an init container', { initContainers: [containerWith({ cpu: '400m' })] }, { cpu: '500m' }],
  [
    'pod-level resources',
    { resources: { requests: { cpu: '2', memory: '1.5Gi' } } },
    { cpu: '2', memory: '1536Mi' },
  ],
  ['overhead', { overhead: { cpu: '0.0001' } }, { cpu: '501m' }],
  [
    'zero and odd names',
    { containers: [containerWith({ cpu: '0', constructor: '1Ki' })] },
    { constructor: '1024' },
  ],
] as const) {
  test(`requirements count ${what}`, (t) => {
    const object = template('Deployment', { template: podTemplate('web', podSpec, '500m') });
    t.deepEqual(call('InterpretReplica', object), { replicas: 4, replicaRequirements: { resourceRequest } });
  });
}

test("requirements carry the user's keys and 64-bit integers as they are", (t) => {
  const nodeClaim = {
    nodeSelector: JSON.parse('{"__proto__":"a","constructor":"b"}'),
    tolerations: [{ operator: 'Exists', tolerationSeconds: 2n ** 63n - 1n, future: true }],
  };
  const object = template('Job', {
    template: podTemplate('web', { ...nodeClaim, priorityClassName: 'high' }),
  });
  t.deepEqual(call('InterpretReplica', object).replicaRequirements, {
    nodeClaim,
    resourceRequest: { cpu: '100m' },
    priorityClassName: 'high',
  });
});
