// Which copies are removed after their Work is deleted. test/karmada/faults.test.ts shows that Karmada leaves them behind.
import { randomUUID } from 'node:crypto';
import { parseReceipt } from '../../src/api/receipts.js';
import { WORKS } from '../../src/kube/karmada/works.js';
import { LEASES } from '../../src/kube/leader-election.js';
import { CLUSTERS as CLUSTER_KIND } from '../../src/kube/resources.js';
import { addGroup, post, put } from '../gateway/fixture.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { namespace } from '../harness/manifests.js';
import { testWith } from '../harness/real-test.js';
import { CLUSTERS, find, GROUPS, patch, remove } from './support.js';

const test = testWith();
const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';
let lab: Lab;

test.before(async () => {
  lab = await Lab.bare();
});
test.after.always(() => lab?.stop());

async function createGroup(name: string) {
  const api = await addGroup(lab, name);
  await lab.karmada.apply(namespace(`karmada-es-${name}`));
  // The status follows the Cluster, which the gateway has to know.
  await eventually('its Cluster', () => lab.karmada.client.find(CLUSTER_KIND, { name }));
  await eventually('its status', async () => (await lab.karmada.read(`${GROUPS}/${name}`)).status);
  return api;
}

/** A Work, and the metadata that Karmada would give its copy. */
async function createWork(group: string, name: string, spec = {}) {
  const address = { namespace: `karmada-es-${group}`, name: `work-of-${name}` };
  const labels = { 'work.karmada.io/permanent-id': randomUUID() };
  const annotations = {
    'work.karmada.io/namespace': address.namespace,
    'work.karmada.io/name': address.name,
  };
  await lab.karmada.client.create(WORKS, { metadata: { ...address, labels }, spec });
  return {
    metadata: { name, labels, annotations },
    markSeen: () =>
      lab.karmada.client.patch(
        WORKS,
        { ...address, subresource: 'status' },
        { status: { manifestStatuses: [{}] } },
      ),
    remove: () => lab.karmada.client.remove(WORKS, address),
  };
}

const receiptsOf = async (group: string) =>
  (await lab.karmada.client.list(LEASES, { labelSelector: `edgegroups.dev/group=${group}` })).map(
    parseReceipt,
  );
const configMapsOf = async (group: string) =>
  (await lab.host.read(`/api/v1/namespaces/${group}--default/configmaps`)).items.map(
    (it) => it.metadata.name,
  );

test.serial(
  'a copy is removed only if Karmada never saw it and it still belongs to the deleted Work',
  async (t) => {
    const api = await createGroup('a');
    const [orphan, seen, preserved, adopted, restored] = await Promise.all(
      ['orphan', 'seen', 'preserved', 'adopted', 'restored'].map((name) => createWork('a', name)),
    );
    await restored.remove();
    for (const { metadata } of [orphan, seen, preserved, adopted, restored])
      await post(api, CONFIG_MAPS, { metadata });
    const pendingCopies = async () => (await receiptsOf('a')).map((it) => it.copy.name).sort();
    t.deepEqual(await pendingCopies(), ['adopted', 'orphan', 'preserved', 'seen']);

    await seen.markSeen();
    await settlesTo(t, pendingCopies, ['adopted', 'orphan', 'preserved']);
    await put(api, `${CONFIG_MAPS}/preserved`, { metadata: { name: 'preserved' } });
    const labels = { 'work.karmada.io/permanent-id': 'a-later-work' };
    await put(api, `${CONFIG_MAPS}/adopted`, { metadata: { ...adopted.metadata, labels } });
    for (const work of [orphan, seen, preserved, adopted]) await work.remove();
    await settlesTo(t, pendingCopies, []);
    t.deepEqual(await configMapsOf('a'), ['adopted', 'preserved', 'restored', 'seen']);
  },
);

test.serial('a receipt has its stored form, and survives a restart', async (t) => {
  const api = await createGroup('b');
  const work = await createWork('b', 'reader');
  await post(api, '/apis/rbac.authorization.k8s.io/v1/clusterroles', { metadata: work.metadata });
  await lab.service.daemon.stop('SIGTERM');
  const [lease] = await lab.karmada.client.list(LEASES, { labelSelector: 'edgegroups.dev/group=b' });
  const { uid } = (await lab.karmada.read(`${CLUSTERS}/b`)).metadata;
  t.deepEqual(JSON.parse(lease.metadata.annotations['edgegroups.dev/receipt']), {
    group: 'b',
    clusterUid: uid,
    work: { name: 'work-of-reader', id: work.metadata.labels['work.karmada.io/permanent-id'] },
    copy: { apiVersion: 'rbac.authorization.k8s.io/v1', plural: 'clusterroles', name: 'b--reader' },
    isRepeat: false,
  });
  t.like(lease.metadata.ownerReferences, [{ kind: 'Cluster', name: 'b', uid }]);

  await work.remove();
  await lab.service.restart();
  await settlesTo(
    t,
    () => find(lab.host, '/apis/rbac.authorization.k8s.io/v1/clusterroles/b--reader'),
    undefined,
  );
});

test.serial('a shared object stays, and loses only the claim', async (t) => {
  const classes = '/apis/storage.k8s.io/v1/storageclasses';
  const works = [];
  for (const group of ['c', 'd']) {
    const api = await createGroup(group);
    works.push(await createWork(group, 'fast'));
    await post(api, classes, { metadata: works.at(-1).metadata, provisioner: 'example.dev/disk' });
  }
  await works[0].remove();
  const labels = async () => Object.keys((await lab.host.read(`${classes}/fast`)).metadata.labels);
  await settlesTo(t, labels, ['claim.edgegroups.dev/d']);
});

test.serial('a group that is leaving, or has a new Cluster, keeps its unseen copies', async (t) => {
  const leave = {
    async leaving() {
      await patch(lab.karmada, `${CLUSTERS}/leaving`, { metadata: { finalizers: ['example.dev/slow'] } });
      await remove(lab.karmada, `${GROUPS}/leaving`);
    },
    renewed: () => remove(lab.karmada, `${CLUSTERS}/renewed`),
  };
  for (const [group, change] of Object.entries(leave)) {
    const api = await createGroup(group);
    const work = await createWork(group, 'data');
    await post(api, CONFIG_MAPS, { metadata: work.metadata });
    await change();
    await work.remove();
    await settlesTo(t, () => receiptsOf(group), []);
    t.deepEqual(await configMapsOf(group), ['data']);
  }
});

test.serial('a Work’s second copy does not count as seen just because the first was', async (t) => {
  const api = await createGroup('e');
  const [again, other] = [await createWork('e', 'again'), await createWork('e', 'other')];
  await again.markSeen();
  for (const { metadata } of [again, other]) await post(api, CONFIG_MAPS, { metadata });
  await other.markSeen();
  await settlesTo(t, async () => (await receiptsOf('e')).map((it) => it.copy.name), ['again']);
  await again.remove();
  await settlesTo(t, () => configMapsOf('e'), ['other']);
});

test.serial(
  'no receipt is written for a forbidden create, a dry run, or a Work that preserves its resources',
  async (t) => {
    const api = await createGroup('f');
    const { metadata } = await createWork('f', 'trial');
    await post(api, `${CONFIG_MAPS}?dryRun=All`, { metadata });
    const preserving = await createWork('f', 'kept', { preserveResourcesOnDeletion: true });
    await post(api, CONFIG_MAPS, { metadata: preserving.metadata });
    const stranger = lab.group('f', await lab.host.tokenFor('stranger'));
    await t.throwsAsync(post(stranger, CONFIG_MAPS, { metadata }), { code: 403 });
    t.deepEqual(await receiptsOf('f'), []);
  },
);
