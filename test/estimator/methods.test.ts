import test from 'ava';
import { deployment, nodeGroup } from '../harness/manifests.js';
import { estimatorOf, node, pod, requesting, WEB } from './support.js';

const site = (...objects: object[]) => estimatorOf([nodeGroup('g'), node('a'), node('b'), ...objects]);
const requestFor = (cpu: string, more = {}) => ({
  cluster: 'g',
  replicaRequirements: { resourceRequest: { cpu } },
  ...more,
});
const component = (name: string, replicas: number, cpu: string) => ({
  name,
  replicas,
  replicaRequirements: { resourceRequest: { cpu } },
});
const assuming = (...components: object[]) => ({ assumedWorkloads: [{ namespace: 'shop', components }] });
const ownedBy = (kind: string, name: string, labels = {}) => ({ ownerReferences: [{ kind, name }], labels });
const ofDeployment = (name: string, hash = 'h1') =>
  ownedBy('ReplicaSet', `${name}-${hash}`, { 'pod-template-hash': hash, app: name });
const unschedulable = (lastTransitionTime = '2020-01-01T00:00:00Z') => ({
  conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', lastTransitionTime }],
});
const inShop = (kind: string, name: string, rest: object) => ({
  apiVersion: 'v1',
  kind,
  metadata: { namespace: 'g--shop', name },
  ...rest,
});
const ports = [{ containerPort: 80, hostPort: 80 }];

test('pending pods are deducted if they will be bound', async (t) => {
  const ask = await site(
    pod('fits', requesting('2')),
    pod('too-large', requesting('5'), {}, unschedulable()),
    pod('gated', { ...requesting('1'), schedulingGates: [{ name: 'wait' }] }),
    pod('other-group', requesting('1'), { namespace: 'h--shop' }),
    pod(
      'no-volume',
      { ...requesting('1'), volumes: [{ persistentVolumeClaim: { claimName: 'none' } }] },
      {},
      unschedulable(),
    ),
  );
  t.is(ask(requestFor('1')), 6);
  t.is(ask(requestFor('1')), 6, 'the first estimate left nothing behind');
  t.is(ask({ ...requestFor('1'), cluster: 'edge' }), 5);
});

test('pending pods are assumed to go where they cost the most', async (t) => {
  const ask = await site(pod('p', requesting('100m')), pod('q', requesting('100m')));
  t.is(ask(requestFor('4')), 0);
});

test('a pending pod takes its host port', async (t) => {
  const ask = await site(
    pod('p', requesting('1m', { ports })),
    deployment('shop', 'web', { podSpec: requesting('1', { ports }) }),
  );
  t.is(ask(requestFor('1'), WEB), 1);
});

test('an assumed workload counts once, whether its pods are bound, pending or not there yet', async (t) => {
  const ask = await site(
    pod('bound', { ...requesting('1'), nodeName: 'a' }, ofDeployment('api')),
    pod('pending', requesting('1'), ofDeployment('api')),
  );
  t.is(ask(requestFor('1')), 6);
  t.is(ask(requestFor('1', assuming(component('api', 2, '1')))), 6);
  t.is(ask(requestFor('1', assuming(component('api', 5, '1')))), 3);
  t.is(ask(requestFor('1', assuming(component('ap', 5, '1')))), 1);
  t.is(ask(requestFor('1', assuming(component('huge', 2 ** 31 - 1, '1')))), 0);
});

test("the pods of an operator's components are recognised by their labels", async (t) => {
  const ask = await site(
    pod('w', { ...requesting('1'), nodeName: 'a' }, ownedBy('Flink', 'job', { component: 'worker' })),
  );
  t.is(ask(requestFor('1', assuming(component('manager', 1, '1'), component('worker', 2, '1')))), 5);
});

test('assumed pods count against the quota until they exist', async (t) => {
  const quota = inShop('ResourceQuota', 'q', { spec: { hard: { pods: 5 } }, status: { used: { pods: 1 } } });
  const ask = await site(quota, pod('p', requesting('1m'), ofDeployment('api')));
  t.is(ask(requestFor('1m'), WEB), 4);
  t.is(ask(requestFor('1m', assuming(component('api', 3, '1m'))), WEB), 2);
  t.is(ask(requestFor('1m')), 219, 'with no namespace no quota applies');
});

test('a quota that has no status is counted from the pods, within its scope', async (t) => {
  const scopeSelector = {
    matchExpressions: [{ scopeName: 'PriorityClass', operator: 'In', values: ['high'] }],
  };
  const high = { priorityClassName: 'high' };
  const ask = await site(
    inShop('ResourceQuota', 'q', { spec: { hard: { cpu: 3 }, scopeSelector } }),
    pod('p', { ...requesting('1'), ...high, nodeName: 'a' }),
    pod('q', { ...requesting('1'), nodeName: 'a' }),
  );
  t.is(
    ask({ cluster: 'g', replicaRequirements: { resourceRequest: { cpu: '1' }, namespace: 'shop', ...high } }),
    2,
  );
  t.is(ask(requestFor('1'), WEB), 6);
});

test('where request and template differ, the request wins', async (t) => {
  const ask = await site(
    deployment('shop', 'web', { cpu: '1' }),
    deployment('shop', 'port', { podSpec: requesting('1', { ports }) }),
  );
  t.is(ask(requestFor('2'), WEB), 4);
  t.is(ask({ cluster: 'g' }, WEB), 8);
  t.is(ask(requestFor('2'), { ...WEB, name: 'port' }), 2);
  t.is(ask(requestFor('5'), { ...WEB, name: 'port' }), 0);
});

test("a request's selector, tolerations and node affinity replace those of the template", async (t) => {
  const on = (name: string) => ({
    nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }] }],
  });
  const podSpec = {
    nodeSelector: { disk: 'none' },
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: on('a') } },
  };
  const ask = await site(
    node('c', {}, { cpu: '7' }, { taints: [{ key: 'edge', effect: 'NoSchedule' }] }),
    deployment('shop', 'web', { cpu: '1', podSpec }),
  );
  const withClaim = (nodeClaim?: object) => ask({ cluster: 'g', replicaRequirements: { nodeClaim } }, WEB);
  t.is(withClaim(), 0);
  t.is(withClaim({ nodeAffinity: on('a') }), 4);
  t.is(withClaim({ nodeAffinity: on('c') }), 0);
  t.is(withClaim({ nodeAffinity: on('c'), tolerations: [{ key: 'edge', operator: 'Exists' }] }), 7);
});

test('a pod that is being resized down still uses its old requests', async (t) => {
  const containerStatuses = [{ name: 'app', resources: { requests: { cpu: '3' } } }];
  const ask = await site(pod('p', { ...requesting('1'), nodeName: 'a' }, {}, { containerStatuses }));
  t.is(ask(requestFor('1')), 5);
});

test('affinity terms name namespaces as the group does', async (t) => {
  const near = (name: string, more: object) => {
    const term = {
      topologyKey: 'kubernetes.io/hostname',
      labelSelector: { matchLabels: { app: 'db' } },
      ...more,
    };
    return deployment('shop', name, {
      cpu: '1',
      podSpec: { affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } },
    });
  };
  const ask = await site(
    pod('db', { ...requesting('1'), nodeName: 'a' }, { namespace: 'g--data', labels: { app: 'db' } }),
    near('own', {}),
    near('listed', { namespaces: ['data'] }),
    near('selected', { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'data' } } }),
    near('any', { namespaceSelector: {} }),
  );
  t.deepEqual(
    ['own', 'listed', 'selected', 'any'].map((name) => ask(requestFor('1'), { ...WEB, name })),
    [0, 3, 3, 3],
  );
});

test('a label named constructor is a label like any other', async (t) => {
  const ask = await site(node('c', { constructor: 'x' }));
  const nodeAffinity = {
    nodeSelectorTerms: [{ matchExpressions: [{ key: 'constructor', operator: 'Exists' }] }],
  };
  for (const nodeClaim of [{ nodeSelector: { constructor: 'x' } }, { nodeAffinity }])
    t.is(ask({ cluster: 'g', replicaRequirements: { resourceRequest: { cpu: '1' }, nodeClaim } }), 4);
});

test("a StatefulSet's replica must reach the volume that it had before", async (t) => {
  const set = { ...deployment('shop', 'db', { cpu: '3' }), kind: 'StatefulSet' };
  Object.assign(set.spec, { volumeClaimTemplates: [{ metadata: { name: 'data' } }] });
  const retained = (ordinal: number, on: string) => [
    inShop('PersistentVolumeClaim', `data-db-${ordinal}`, { spec: { volumeName: `v${ordinal}` } }),
    inShop('PersistentVolume', `v${ordinal}`, {
      spec: {
        nodeAffinity: {
          required: {
            nodeSelectorTerms: [
              { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [on] }] },
            ],
          },
        },
      },
    }),
  ];
  const answer = async (...objects: object[]) =>
    (await site(set, node('c'), ...objects))(requestFor('3'), { ...WEB, kind: 'StatefulSet', name: 'db' });
  t.is(await answer(), 3);
  t.is(await answer(...retained(0, 'a'), ...retained(1, 'b')), 3);
  t.is(await answer(...retained(0, 'a'), ...retained(1, 'a')), 1);
  t.is(await answer(...retained(0, 'gone')), 0);
});

test('component sets count whole sets', async (t) => {
  const ask = await site(inShop('ResourceQuota', 'q', { spec: { hard: { pods: 7 } } }));
  const sets = (namespace: string, components: object[], more = {}) =>
    ask({ cluster: 'g', namespace, components, ...more }, undefined, 'MaxAvailableComponentSets');
  t.is(sets('free', [component('a', 3, '1')]), 2);
  t.is(sets('free', [component('a', 1, '500m'), component('b', 3, '500m')]), 4);
  t.is(sets('free', [component('a', 1, '1'), component('none', 0, '9'), component('b', 1, '2')]), 2);
  t.is(sets('free', [component('a', 1, '1'), component('b', 1, '5')]), 0);
  t.is(sets('free', [component('a', 1, '1'), component('b', 1, '1')], assuming(component('c', 4, '1'))), 2);
  t.is(sets('shop', [component('a', 1, '1m'), component('b', 2, '1m')]), 2);
});

test('unschedulable replicas are those of the current template that have waited past the threshold', async (t) => {
  const replicaSet = (hash: string, revision: string) => ({
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: {
      namespace: 'g--shop',
      name: `web-${hash}`,
      annotations: { 'deployment.kubernetes.io/revision': revision },
      ...ownedBy('Deployment', 'web'),
    },
  });
  const ask = await site(
    replicaSet('old', '9'),
    replicaSet('new', '10'),
    pod('old', requesting('9'), ofDeployment('web', 'old'), unschedulable()),
    pod('long', requesting('9'), ofDeployment('web', 'new'), unschedulable()),
    pod(
      'lately',
      requesting('9'),
      ofDeployment('web', 'new'),
      unschedulable(new Date(Date.now() - 1000).toISOString()),
    ),
    pod('not-tried', requesting('9'), ofDeployment('web', 'new')),
    pod('web-0', requesting('9'), ownedBy('StatefulSet', 'web'), unschedulable()),
  );
  const count = (resource: object, seconds: number) =>
    ask(
      { cluster: 'g', resource, unschedulableThreshold: seconds * 1e9 },
      undefined,
      'GetUnschedulableReplicas',
    );
  t.deepEqual(
    [
      count(WEB, 3600),
      count(WEB, 0),
      count({ ...WEB, kind: 'StatefulSet' }, 3600),
      count({ ...WEB, name: 'absent' }, 0),
    ],
    [1, 2, 1, 0],
  );
});
