import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAuthority } from '../../src/cli/x509.js';
import { registerHost } from '../harness/bare-karmada.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { namespace, nodeGroup, podTemplate } from '../harness/manifests.js';
import { addNode, setNodeReady } from '../harness/nodes.js';
import { testWith } from '../harness/real-test.js';
import { freePort } from '../harness/sandbox.js';
import {
  CLUSTERS,
  condition,
  create,
  find,
  GROUPS,
  imageOverride,
  items,
  labelledNodes,
  labelNode,
  names,
  nodeGroupSet,
  patch,
  POLICIES,
  reasonOf,
  remove,
  SECRETS,
  SERVICES,
  SETS,
} from './support.js';

const test = testWith();
let lab: Lab;

test.before(async () => {
  lab = await Lab.bare({ host: { controllers: 'namespace' } });
  await eventually('the CRDs', () => lab.karmada.read(SETS));
});
test.after.always(() => lab?.stop());

const decoded = (base64: string) => Buffer.from(base64, 'base64').toString();
const clusterOf = (name: string) =>
  eventually(`the Cluster ${name}`, () => lab.karmada.read(`${CLUSTERS}/${name}`));
const groupOf = (name: string) => lab.karmada.read(`${GROUPS}/${name}`);
const reason = (name: string, type?: string) => () => reasonOf(lab.karmada, `${GROUPS}/${name}`, type);
const waitForDeletion = (path: string) =>
  eventually(`${path} to be deleted`, async () => !(await find(lab.karmada, path)));
const policiesOf = (group: string) => names(lab.karmada, POLICIES, `edgegroups.dev/group=${group}`);

async function createGroupWithNode(name: string, spec = {}, metadata = {}) {
  await addNode(lab.host, `${name}-1`, { location: name });
  await create(lab.karmada, GROUPS, nodeGroup(name, spec, metadata));
  return clusterOf(name);
}

test.serial('a group gets node labels, Secrets, estimator Services, a Cluster and a status', async (t) => {
  const labels = {
    tier: 'store',
    'app.kubernetes.io/instance': 'x',
    'kustomize.toolkit.fluxcd.io/name': 'x',
  };
  const { metadata, spec } = await createGroupWithNode(
    'basic',
    { region: 'north', zones: ['a'] },
    { labels },
  );
  t.deepEqual(metadata.labels, {
    tier: 'store',
    'edgegroups.dev/group': 'basic',
    'edgegroups.dev/host': 'edge',
  });
  t.like(spec, {
    apiEndpoint: `https://localhost:${lab.service.ports.gateway}/groups/basic`,
    region: 'north',
    zones: ['a'],
  });
  t.deepEqual(await labelledNodes(lab.host, 'basic'), ['basic-1']);
  for (const name of ['basic', 'edge']) {
    const service = await lab.karmada.read(`${SERVICES}/karmada-scheduler-estimator-${name}`);
    t.like(service.spec, {
      externalName: 'localhost',
      ports: [{ port: 10352, targetPort: lab.service.ports.estimator }],
    });
    t.true(Number(service.metadata.resourceVersion) < Number(metadata.resourceVersion));
  }
  const { data } = await lab.karmada.read(`${SECRETS}/${spec.secretRef.name}`);
  t.deepEqual([decoded(data.token), decoded(data.caBundle)], [lab.hostToken, lab.sandbox.ca.cert]);
  t.is((await lab.karmada.read(`${SECRETS}/${spec.impersonatorSecretRef.name}`)).data.token, data.token);
  await eventually('its free capacity', async () => (await groupOf('basic')).status.free);
  t.regex(await lab.karmada.kubectl('get', 'nodegroups', 'basic'), /^basic +edge +False +1 +1 +4 +2Gi /m);
});

test.serial("edits reach the Cluster, and others' labels, taints and conditions stay", async (t) => {
  await createGroupWithNode('edit', { region: 'north' }, { labels: { old: 'x' } });
  const path = `${CLUSTERS}/edit`;
  const theirs = { key: 'theirs', effect: 'NoSchedule' };
  await patch(lab.karmada, path, {
    metadata: { labels: { theirs: 'x' } },
    spec: { taints: [theirs], resourceModels: [{}] },
  });
  await patch(lab.karmada, `${path}/status`, { status: { conditions: [{ type: 'Ready', status: 'True' }] } });
  await settlesTo(t, reason('edit'), 'Ready');
  await patch(lab.karmada, `${GROUPS}/edit`, {
    metadata: { labels: { old: null, constructor: 'x' } },
    spec: { region: '' },
  });
  await setNodeReady(lab.host, 'edit-1', false);
  await settlesTo(t, reason('edit'), 'NotEnoughNodes');
  t.is(condition(await groupOf('edit'), 'Ready').observedGeneration, 2);
  const down = await clusterOf('edit');
  t.deepEqual(
    Object.keys(down.metadata.labels).filter((it) => !it.includes('/')),
    ['constructor', 'theirs'],
  );
  t.like(down.spec, {
    region: undefined,
    resourceModels: undefined,
    taints: [theirs, { key: 'edgegroups.dev/nodes-not-ready' }],
  });
  t.deepEqual(
    down.status.conditions.map((it) => `${it.type}=${it.status}`),
    ['Ready=True', 'NodesReady=False'],
  );
  await setNodeReady(lab.host, 'edit-1', true);
  await settlesTo(t, async () => (await clusterOf('edit')).spec.taints, [theirs]);
  await eventually('an Event', async () =>
    /Warning +NotEnoughNodes/.test(await lab.karmada.kubectl('describe', 'nodegroup', 'edit')),
  );
});

test.serial('labels follow a node that moves, and the pods left on it are counted', async (t) => {
  await Promise.all([createGroupWithNode('from'), createGroupWithNode('to')]);
  await create(lab.host, '/api/v1/namespaces', namespace('from--shop'));
  const { spec } = podTemplate('a', {
    nodeName: 'from-1',
    nodeSelector: { 'group.edgegroups.dev/from': 'true' },
  });
  await create(lab.host, '/api/v1/namespaces/from--shop/pods', { metadata: { name: 'a' }, spec });
  await labelNode(lab.host, 'from-1', { location: 'to', 'group.edgegroups.dev/unknown': 'true' });
  await settlesTo(t, () => labelledNodes(lab.host, 'to'), ['from-1', 'to-1']);
  t.deepEqual(await labelledNodes(lab.host, 'from'), []);
  t.deepEqual(await labelledNodes(lab.host, 'unknown'), ['from-1']);
  await settlesTo(t, async () => (await groupOf('from')).status.strayPods, 1);
  await settlesTo(t, async () => (await groupOf('to')).status.free.cpu, '7900m');
});

test.serial('pod churn causes few status writes', async (t) => {
  await createGroupWithNode('busy');
  const [versions, start] = [new Set(), performance.now()];
  for (let i = 0; i < 30; i++) {
    await create(lab.host, '/api/v1/namespaces/default/pods', {
      metadata: { name: `busy-${i}` },
      spec: podTemplate('a', { nodeName: 'busy-1' }).spec,
    });
    versions.add((await groupOf('busy')).metadata.resourceVersion);
    await sleep(150);
  }
  // The group's start takes up to three versions; after that, one in five seconds.
  t.true(versions.size <= 4 + (performance.now() - start) / 5000);
  await settlesTo(t, async () => (await groupOf('busy')).status.free.cpu, '1');
});

test.serial('a cycle in within is reported, and moves no node', async (t) => {
  await createGroupWithNode('outer');
  await create(lab.karmada, GROUPS, nodeGroup('inner', { nodeSelector: undefined, within: ['outer'] }));
  await clusterOf('inner');
  await patch(lab.karmada, `${GROUPS}/outer`, { spec: { within: ['inner'] } });
  await settlesTo(
    t,
    async () => condition(await groupOf('inner'), 'Ready').message,
    'within forms a cycle: inner -> outer -> inner',
  );
  t.deepEqual(await labelledNodes(lab.host, 'inner'), ['outer-1']);
});

test.serial('a Cluster, Secret or Service that is not ours is left as it is', async (t) => {
  await lab.karmada.apply(
    {
      apiVersion: 'cluster.karmada.io/v1alpha1',
      kind: 'Cluster',
      metadata: { name: 'real' },
      spec: { syncMode: 'Push' },
    },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace: 'karmada-cluster', name: 'edgegroups.secret' },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { namespace: 'karmada-system', name: 'karmada-scheduler-estimator-own' },
      spec: { type: 'ExternalName', externalName: 'localhost' },
    },
  );
  const read = () =>
    Promise.all(
      [`${CLUSTERS}/real`, `${SECRETS}/edgegroups.secret`, `${SERVICES}/karmada-scheduler-estimator-own`].map(
        (it) => lab.karmada.read(it),
      ),
    );
  const before = await read();
  await createGroupWithNode('own');
  for (const name of ['real', 'secret']) {
    await create(lab.karmada, GROUPS, nodeGroup(name));
    await settlesTo(t, reason(name), 'NameTaken');
  }
  await lab.karmada.kubectl('delete', 'nodegroups', 'real', 'secret', 'own');
  t.deepEqual(await read(), before);
});

test.serial(
  'a host that is missing or unreachable is reported, and the last known state of its nodes is kept',
  async (t) => {
    await create(lab.karmada, GROUPS, nodeGroup('far', { cluster: 'dark' }));
    await settlesTo(t, reason('far'), 'HostNotFound');
    await registerHost(lab.karmada, 'dark', lab.host.url, lab.hostToken);
    await addNode(lab.host, 'far-1', { location: 'far' });
    await settlesTo(t, () => reasonOf(lab.karmada, `${CLUSTERS}/far`, 'NodesReady'), 'EnoughNodes');
    // Another Secret makes the service connect afresh, with empty caches.
    const apiEndpoint = `https://127.0.0.1:${await freePort()}`;
    await patch(lab.karmada, `${CLUSTERS}/dark`, {
      spec: { apiEndpoint, secretRef: { name: 'dark-impersonator' } },
    });
    await settlesTo(t, reason('far'), 'HostUnreachable');
    t.like((await groupOf('far')).status, { nodes: 1, readyNodes: 1 });
    const cluster = await clusterOf('far');
    t.is(condition(cluster, 'NodesReady').status, 'True');
    t.falsy(cluster.spec.taints?.length);
    await lab.karmada.kubectl('delete', 'nodegroup', 'far');
    await settlesTo(t, async () => (await clusterOf('dark')).metadata.finalizers, undefined);
    await waitForDeletion(`${SERVICES}/karmada-scheduler-estimator-dark`);
  },
);

test.serial(
  'override policies are created before the Cluster, survive a conflict and the loss of all nodes, and are deleted last',
  async (t) => {
    const mirror = imageOverride('mirror', 'Registry', 'mirror.test', { hard: true });
    await create(
      lab.karmada,
      GROUPS,
      nodeGroup('land', { nodeSelector: undefined, nodeNames: ['town-1'], overrides: [mirror] }),
    );
    const { metadata } = await createGroupWithNode('town');
    const [policy] = await items(lab.karmada, POLICIES, 'edgegroups.dev/group=town');
    t.true(Number(policy.metadata.resourceVersion) < Number(metadata.resourceVersion));
    const kept = [policy.metadata.name];

    const kinds = [{ apiVersion: 'apps/v1', kind: 'Deployment' }];
    await patch(lab.karmada, `${GROUPS}/town`, {
      spec: { overrides: [imageOverride('own', 'Registry', 'own.test', { kinds })] },
    });
    await settlesTo(t, reason('town', 'OverridesValid'), 'Conflict');
    t.deepEqual((await groupOf('town')).status.blockedKinds, kinds);
    t.deepEqual(await policiesOf('town'), kept);
    await patch(lab.karmada, `${GROUPS}/town`, { spec: { overrides: null } });
    await settlesTo(t, async () => (await groupOf('town')).status.blockedKinds, undefined);

    await remove(lab.host, '/api/v1/nodes/town-1');
    await settlesTo(t, reason('town'), 'NotEnoughNodes');
    t.deepEqual(await policiesOf('town'), kept);

    await patch(lab.karmada, `${CLUSTERS}/town`, {
      metadata: { finalizers: ['karmada.io/cluster-controller'] },
    });
    await remove(lab.karmada, `${GROUPS}/town`);
    await settlesTo(t, reason('town'), 'Terminating');
    t.deepEqual(await policiesOf('town'), kept);
    await patch(lab.karmada, `${CLUSTERS}/town`, { metadata: { finalizers: null } });
    await waitForDeletion(`${GROUPS}/town`);
    for (const path of [POLICIES, SECRETS, SERVICES])
      await settlesTo(t, () => names(lab.karmada, path, 'edgegroups.dev/group=town'), []);
  },
);

const ownedNamespace = (group: string, name = `${group}--shop`) =>
  namespace(name, {
    labels: { 'edgegroups.dev/group': group },
    annotations: { 'edgegroups.dev/namespace': 'shop' },
  });

test.serial('Retain leaves the host as it is, and Delete removes what the group owns', async (t) => {
  await Promise.all([createGroupWithNode('keep'), createGroupWithNode('drop', { deletionPolicy: 'Delete' })]);
  for (const it of [ownedNamespace('keep'), ownedNamespace('drop'), ownedNamespace('drop', 'look-alike')])
    await create(lab.host, '/api/v1/namespaces', it);
  await lab.karmada.kubectl('delete', 'nodegroups', 'keep', 'drop');
  t.deepEqual(await names(lab.host, '/api/v1/namespaces', 'edgegroups.dev/group in (keep,drop)'), [
    'keep--shop',
    'look-alike',
  ]);
  t.deepEqual(
    [await labelledNodes(lab.host, 'keep'), await labelledNodes(lab.host, 'drop')],
    [['keep-1'], []],
  );
});

test.serial(
  "a set creates a group for each value, reports a clash, and keeps an operator's additions",
  async (t) => {
    await create(lab.karmada, GROUPS, nodeGroup('s-taken'));
    for (const [i, shop] of ['one', 'Store_17', 'taken'].entries())
      await addNode(lab.host, `shop-${i}`, { shop });
    const template = {
      metadata: { labels: { old: 'x' } },
      spec: { region: 'north', overrides: [imageOverride('a', 'Tag', '1')] },
    };
    await create(lab.karmada, SETS, nodeGroupSet('shop', { namePrefix: 's-', template }));
    const members = () => names(lab.karmada, CLUSTERS, 'edgegroups.dev/set=shop');
    await settlesTo(t, members, ['s-one', 's-store-17-2be259']);
    await settlesTo(t, () => reasonOf(lab.karmada, `${SETS}/shop`), 'NameClash');

    const overrides = [...template.spec.overrides, imageOverride('canary', 'Tag', '2', { priority: 9 })];
    await patch(lab.karmada, `${GROUPS}/s-one`, {
      metadata: { labels: { canary: 'yes' } },
      spec: { overrides, minReadyNodes: 0 },
    });
    await labelNode(lab.host, 'shop-0', { shop: null });
    await remove(lab.karmada, `${GROUPS}/s-taken`);
    await patch(lab.karmada, `${SETS}/shop`, {
      spec: {
        template: {
          metadata: { labels: { old: null, new: 'x' } },
          spec: { region: null, overrides: [imageOverride('b', 'Tag', '3')] },
        },
      },
    });
    await settlesTo(t, members, ['s-one', 's-store-17-2be259', 's-taken']);
    await settlesTo(t, async () => (await groupOf('s-one')).spec.overrides.map((it) => it.name), [
      'b',
      'canary',
    ]);
    const { metadata, spec } = await groupOf('s-one');
    t.deepEqual(metadata.labels, { canary: 'yes', new: 'x', shop: 'one', 'edgegroups.dev/set': 'shop' });
    t.like(spec, { region: undefined, minReadyNodes: 0 });

    await lab.karmada.kubectl('delete', 'nodegroupset', 'shop');
    t.deepEqual(await members(), []);
  },
);

test.serial(
  'a set whose template is within a group creates groups only for the values inside it',
  async (t) => {
    await addNode(lab.host, 'kiosk-1', { kiosk: 'inside', country: 'here' });
    await addNode(lab.host, 'kiosk-2', { kiosk: 'outside' });
    await create(lab.karmada, SETS, nodeGroupSet('kiosk', { template: { spec: { within: ['here'] } } }));
    const setReason = () => reasonOf(lab.karmada, `${SETS}/kiosk`);
    const members = () => names(lab.karmada, GROUPS, 'edgegroups.dev/set=kiosk');
    await settlesTo(t, setReason, 'WithinUnresolved');
    await create(
      lab.karmada,
      GROUPS,
      nodeGroup('here', { nodeSelector: { matchLabels: { country: 'here' } } }),
    );
    await settlesTo(t, setReason, 'Ready');
    t.deepEqual(await members(), ['inside']);
    await labelNode(lab.host, 'kiosk-2', { country: 'here' });
    await settlesTo(t, members, ['inside', 'outside']);
    await lab.karmada.kubectl('delete', 'nodegroupset', 'kiosk');
  },
);

test.serial('a set that is changed to Retain and deleted at once keeps its data', async (t) => {
  await addNode(lab.host, 'vault-1', { vault: 'spared' });
  await create(
    lab.karmada,
    SETS,
    nodeGroupSet('vault', { template: { spec: { deletionPolicy: 'Delete' } } }),
  );
  await clusterOf('spared');
  await create(lab.host, '/api/v1/namespaces', ownedNamespace('spared'));
  // The finalizer makes sure that the group is already terminating when the template changes.
  await patch(lab.karmada, `${CLUSTERS}/spared`, { metadata: { finalizers: ['example.com/hold'] } });
  await remove(lab.karmada, `${SETS}/vault`);
  await settlesTo(t, reason('spared'), 'Terminating');
  await patch(lab.karmada, `${SETS}/vault`, { spec: { template: null } });
  await settlesTo(t, async () => (await groupOf('spared')).spec.deletionPolicy, 'Retain');
  await patch(lab.karmada, `${CLUSTERS}/spared`, { metadata: { finalizers: null } });
  await waitForDeletion(`${SETS}/vault`);
  t.falsy((await lab.host.read('/api/v1/namespaces/spared--shop')).metadata.deletionTimestamp);
});

test.serial('a set that is changed to Delete and deleted at once cleans up the host', async (t) => {
  await addNode(lab.host, 'booth-1', { booth: 'swept' });
  await create(lab.karmada, SETS, nodeGroupSet('booth'));
  await clusterOf('swept');
  await lab.service.daemon.stop('SIGTERM');
  await patch(lab.karmada, `${SETS}/booth`, { spec: { template: { spec: { deletionPolicy: 'Delete' } } } });
  await remove(lab.karmada, `${SETS}/booth`);
  await lab.service.restart();
  await waitForDeletion(`${SETS}/booth`);
  t.deepEqual(await labelledNodes(lab.host, 'swept'), []);
});

test.serial('a name too long for an estimator Service still gets its Cluster, and a warning', async (t) => {
  const name = 'x'.repeat(48);
  await createGroupWithNode(name);
  const events = `/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=${name},reason=NoEstimator`;
  await settlesTo(t, async () => (await lab.karmada.read(events)).items.map((it) => it.type), ['Warning']);
});

test.serial('a set deleted with --cascade=orphan leaves its groups', async (t) => {
  await addNode(lab.host, 'depot-1', { depot: 'orphan' });
  await create(lab.karmada, SETS, nodeGroupSet('depot'));
  await clusterOf('orphan');
  await remove(lab.karmada, `${SETS}/depot`, { propagationPolicy: 'Orphan' });
  await settlesTo(t, async () => (await lab.karmada.read(`${SETS}/depot`)).metadata.finalizers, ['orphan']);
  t.like((await groupOf('orphan')).metadata, { deletionTimestamp: undefined, ownerReferences: undefined });
});

test.serial("a new host token reaches a group's Secret", async (t) => {
  await registerHost(lab.karmada, 'turning', lab.host.url, lab.hostToken);
  const { spec } = await createGroupWithNode('turn', { cluster: 'turning' });
  const field = (key: string) => async () =>
    decoded((await lab.karmada.read(`${SECRETS}/${spec.secretRef.name}`)).data[key]);
  const token = await lab.host.tokenFor('rotated', 'cluster-admin');
  await patch(lab.karmada, `${SECRETS}/turning`, { stringData: { token } });
  await settlesTo(t, field('token'), token);
});

test.serial("a shard does not touch another shard's groups or Services", async (t) => {
  await createGroupWithNode('shard');
  const other = await lab.startService({ name: 'other-shard', flags: { hosts: 'shard=other' } });
  await eventually('a reconcile by the other shard', async () => {
    const passes = await other.metric('edgegroups_controller_reconciles_total', { queue: 'service' });
    return passes > 0 && !(await other.metric('edgegroups_controller_queue_depth'));
  });
  t.is(await other.metric('edgegroups_api_requests_total', { api: 'host' }), 0);
  t.is(await other.metric('edgegroups_api_requests_total', { method: 'DELETE' }), 0);
  await other.daemon.stop('SIGTERM');
  t.notRegex(other.daemon.log(), /"group":/);
  const { spec } = await lab.karmada.read(`${SERVICES}/karmada-scheduler-estimator-shard`);
  t.is(spec.ports[0].targetPort, lab.service.ports.estimator);
});

test.serial('nothing is written in a steady state, even by a new leader', async (t) => {
  await addNode(lab.host, 'rest-1', { rest: 'rest' });
  await create(
    lab.karmada,
    SETS,
    nodeGroupSet('rest', { template: { spec: { overrides: [imageOverride('a', 'Tag', '1')] } } }),
  );
  await clusterOf('rest');
  const versions = async () => {
    const lists = [
      ...[GROUPS, SETS, CLUSTERS, POLICIES, SECRETS, SERVICES].map((it) => items(lab.karmada, it)),
      items(lab.host, '/api/v1/nodes'),
    ];
    return (await Promise.all(lists))
      .flat()
      .map(({ metadata }) => `${metadata.name} ${metadata.resourceVersion}`);
  };
  // Longer than the interval between two writes of free capacity.
  const settled = await eventually('a steady state', async () => {
    const before = await versions();
    await sleep(7000);
    return before.join() === (await versions()).join() && before;
  });
  await lab.service.restart();
  const reconciled = () => lab.service.metric('edgegroups_controller_reconciles_total', { queue: 'set' });
  await eventually(
    'a reconcile by the new leader',
    async () => (await reconciled()) > 0 && !(await lab.service.metric('edgegroups_controller_queue_depth')),
  );
  await sleep(2000);
  t.deepEqual(await versions(), settled);
  t.is(await lab.service.metric('edgegroups_api_requests_total', { method: 'POST' }), 0);
});

test.serial("a new CA reaches a group's Secret", async (t) => {
  const file = `${lab.sandbox.certDir}/ca.crt`;
  const bundle = `${readFileSync(file, 'utf8')}\n${(await createAuthority('next')).cert}`;
  writeFileSync(file, bundle);
  await settlesTo(
    t,
    async () => decoded((await lab.karmada.read(`${SECRETS}/edgegroups.basic`)).data.caBundle),
    bundle,
  );
});

test.serial('deleting the CRDs removes no workload, even under Delete', async (t) => {
  await addNode(lab.host, 'last-1', { last: 'last' });
  await create(lab.karmada, SETS, nodeGroupSet('last', { template: { spec: { deletionPolicy: 'Delete' } } }));
  await clusterOf('last');
  await create(lab.host, '/api/v1/namespaces', ownedNamespace('last'));
  await lab.karmada.kubectl(
    'delete',
    'crd',
    'nodegroupsets.edgegroups.dev',
    'nodegroups.edgegroups.dev',
    '--wait=false',
  );
  await waitForDeletion(`${CLUSTERS}/last`);
  await waitForDeletion('/apis/apiextensions.k8s.io/v1/customresourcedefinitions/nodegroups.edgegroups.dev');
  t.is((await lab.host.read('/api/v1/namespaces/last--shop')).status.phase, 'Active');
  t.deepEqual(await labelledNodes(lab.host, 'last'), ['last-1']);
});
