// Ordinary slips with labels and namespaces.
import test from 'ava';
import { sleep } from '../../src/util/waiting.js';
import { CLUSTERS, condition, find, GROUPS, items, nodeGroupSet, patch } from '../controller/support.js';
import { openWatch } from '../gateway/fixture.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { configMap, deploymentWithClaim, namespace, policyFor } from '../harness/manifests.js';
import { addNode, playKubelets } from '../harness/nodes.js';
import { claimUids, playProvisioner } from '../harness/volumes.js';
import { runningPods, untilPods } from './group-support.js';
import { podUids } from './sites.js';

let lab: Lab;
let before: unknown;
const holdings = async () => ({ pods: await podUids(lab.host), claims: await claimUids(lab.host) });
const hostWorks = async (name: string) =>
  (await items(lab.karmada, '/apis/work.karmada.io/v1alpha1/namespaces/karmada-es-edge/works')).filter(
    (it) => it.spec.workload.manifests[0].metadata.name === name,
  );

test.before(async () => {
  lab = await Lab.withKarmada();
  playKubelets(lab.host);
  playProvisioner(lab.host);
  for (const store of ['a', 'b']) await addNode(lab.host, `${store}-1`, { store });
  const template = { metadata: { labels: { tier: 'shop' } }, spec: { region: 'north', minReadyNodes: 1 } };
  await eventually('the CRDs', () => lab.karmada.apply(nodeGroupSet('store', { template })));
  await lab.untilClustersReady('a', 'b');
  const [till, claim] = deploymentWithClaim('shop', 'till');
  const settings = configMap('shop', 'settings', { from: 'group' });
  const placement = { clusterAffinity: { labelSelector: { matchLabels: { tier: 'shop' } } } };
  await lab.karmada.apply(
    namespace('shop'),
    claim,
    ...[till, settings].flatMap((it) => [
      it,
      policyFor(it, [], undefined, { placement, propagateDeps: true }),
    ]),
  );
  for (const group of ['a', 'b']) await untilPods(lab.host, `${group}--shop`, 1);
  before = await holdings();
});
test.after.always(() => lab?.stop());

test('an edit that the set reverts never reaches the Cluster, or the nodes', async (t) => {
  const [clusters, nodes] = [
    await openWatch(lab.karmada, CLUSTERS, { resourceVersion: 0 }),
    await openWatch(lab.host, '/api/v1/nodes', { resourceVersion: 0 }),
  ];
  const stored = async () => {
    const { metadata, spec } = await lab.karmada.read(`${GROUPS}/b`);
    return [metadata.labels, spec];
  };
  const settled = await stored();
  const edits = [
    ...Array(5).fill({ metadata: { labels: { tier: 'repair' } } }),
    { metadata: { labels: { tier: null, store: 'z' } } },
    { spec: { region: 'south', minReadyNodes: 9 } },
    { spec: { nodeSelector: { matchLabels: { store: 'nowhere' } } } },
  ];
  for (const edit of edits) {
    await patch(lab.karmada, `${GROUPS}/b`, edit);
    await settlesTo(t, stored, settled);
  }
  // An edit that stays does reach it, and comes after anything that the others could have caused.
  await patch(lab.karmada, `${GROUPS}/b`, { metadata: { labels: { canary: 'true' } } });
  await eventually('the new label', () => clusters.events.some((it) => it.object.metadata.labels?.canary));
  for (const { object } of clusters.events.filter((it) => it.object.metadata.name === 'b'))
    t.deepEqual(
      [object.metadata.labels.tier, object.metadata.labels.store, object.spec.region, object.spec.taints],
      ['shop', 'b', 'north', undefined],
    );
  t.deepEqual(nodes.summary(), ['ADDED a-1', 'ADDED b-1']);
  t.deepEqual(await holdings(), before);
});

test("what is sent to the host's own Cluster neither takes over nor deletes what a group has", async (t) => {
  const ownerOf = async (path: string) =>
    (await lab.host.read(path)).metadata.annotations['work.karmada.io/namespace'];
  const [rival, preserved] = [
    configMap('a--shop', 'settings', { from: 'host' }),
    configMap('b--shop', 'settings', { from: 'host' }),
  ];
  const claim = deploymentWithClaim('a--shop', 'till')[1];
  await lab.karmada.apply(
    ...['a--shop', 'b--shop'].map((it) => namespace(it)),
    ...[rival, claim].flatMap((it) => [
      it,
      policyFor(it, ['edge'], undefined, { conflictResolution: 'Overwrite' }),
    ]),
    preserved,
    policyFor(preserved, ['edge'], undefined, { preserveResourcesOnDeletion: true }),
  );
  for (const [name, count] of [
    ['a--shop', 1],
    ['settings', 2],
    ['till', 1],
  ] as const) {
    const isRefused = (work) => /belongs to the node group/.test(condition(work, 'Applied')?.message);
    await settlesTo(t, async () => (await hostWorks(name)).filter(isRefused).length, count);
  }
  await lab.karmada.kubectl('delete', 'namespace', 'a--shop', 'b--shop');
  for (const name of ['a--shop', 'b--shop', 'settings', 'till'])
    await settlesTo(t, () => hostWorks(name), []);

  t.falsy((await lab.host.read('/api/v1/namespaces/a--shop')).metadata.deletionTimestamp);
  t.is(await ownerOf('/api/v1/namespaces/a--shop'), 'karmada-es-a');
  for (const group of ['a', 'b']) {
    const path = `/api/v1/namespaces/${group}--shop/configmaps/settings`;
    t.deepEqual(
      [await ownerOf(path), (await lab.host.read(path)).data],
      [`karmada-es-${group}`, { from: 'group' }],
    );
  }
  t.deepEqual(await holdings(), before);
});

test("the host's own objects still come and go", async (t) => {
  await lab.karmada.apply(namespace('plain--name'));
  await eventually('the namespace', () => find(lab.host, '/api/v1/namespaces/plain--name'));
  await lab.karmada.kubectl('delete', 'namespace', 'plain--name');
  for (const name of ['plain--name', 'a--plain--name'])
    await settlesTo(t, () => find(lab.host, `/api/v1/namespaces/${name}`), undefined);
});

test('a namespace that is deleted on the host comes back, with what was in it', async (t) => {
  // Long enough for Karmada's retries to slow down, as when a finalizer holds the namespace.
  await patch(lab.host, '/api/v1/namespaces/b--shop/configmaps/settings', {
    metadata: { finalizers: ['example.com/slow'] },
  });
  const { uid } = (await lab.host.read('/api/v1/namespaces/b--shop')).metadata;
  await lab.host.kubectl('delete', 'namespace', 'b--shop', '--wait=false');
  await sleep(45_000);
  await patch(lab.host, '/api/v1/namespaces/b--shop/configmaps/settings', { metadata: { finalizers: null } });
  await eventually(
    'a new namespace',
    async () => (await lab.host.read('/api/v1/namespaces/b--shop')).metadata.uid !== uid,
  );
  await settlesTo(t, async () => (await runningPods(lab.host, 'b--shop')).length, 1, 15);
  await settlesTo(
    t,
    async () => (await find(lab.host, '/api/v1/namespaces/b--shop/configmaps/settings'))?.data,
    { from: 'group' },
    15,
  );
});
