import test from 'ava';
import {
  CLUSTERS,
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
} from '../controller/support.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { deployment, namespace, nodeGroup, policyFor } from '../harness/manifests.js';
import { addNode, playKubelets } from '../harness/nodes.js';
import { deploymentPath, readyCount, runningPods, untilApplied, untilPods } from './group-support.js';

let lab: Lab;
const overrides = [imageOverride('tag', 'Tag', 'site')];
const KEPT = nodeGroup('kept', { overrides });
const SET = nodeGroupSet('depot', { template: { spec: { overrides } } });
const RETAINED = ['kept', 'north'];
const ALL = [...RETAINED, 'wiped'];
let before: unknown;

/** What must come through: each retained group's pods and volume claim, by UID, and the template's age. */
const holdings = () =>
  Promise.all(
    RETAINED.map(async (group) => ({
      pods: await runningPods(lab.host, `${group}--shop`),
      claims: (await items(lab.host, `/api/v1/namespaces/${group}--shop/persistentvolumeclaims`)).map(
        ({ metadata }) => [metadata.uid, metadata.deletionTimestamp],
      ),
      replicaSets: await names(lab.host, `/apis/apps/v1/namespaces/${group}--shop/replicasets`),
    })),
  );
const untilGone = (path: string) =>
  eventually(`${path} to go`, async () => !(await find(lab.karmada, path)), 180);

async function untilTakenUp(t) {
  for (const group of RETAINED) await untilApplied(lab, group, 'Deployment', 'PersistentVolumeClaim');
  await settlesTo(t, () => readyCount(lab, 'shop', 'db'), '2/1 of 2');
  t.deepEqual(await holdings(), before);
}

test.before(async () => {
  lab = await Lab.withKarmada();
  playKubelets(lab.host);
  await addNode(lab.host, 'kept-1', { location: 'kept' });
  await addNode(lab.host, 'wiped-1', { location: 'wiped' });
  await addNode(lab.host, 'north-1', { depot: 'north' });
  const db = deployment('shop', 'db');
  const claim = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { namespace: 'shop', name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  };
  const shared = {
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name: 'shared' },
    value: 1,
  };
  await eventually('the CRDs', () =>
    lab.karmada.apply(KEPT, SET, nodeGroup('wiped', { deletionPolicy: 'Delete', overrides })),
  );
  await lab.karmada.apply(namespace('shop'), db, claim, shared, policyFor(db, ALL), policyFor(claim, ALL), {
    ...policyFor(shared, ALL),
    kind: 'ClusterPropagationPolicy',
  });
  for (const group of ALL) {
    await untilApplied(lab, group, 'Deployment', 'PersistentVolumeClaim', 'PriorityClass');
    await untilPods(lab.host, `${group}--shop`, 1);
  }
  before = await holdings();
});
test.after.always(() => lab?.stop());

test.serial('deleting a group or a set loses nothing, unless the policy is Delete', async (t) => {
  // Karmada never deletes this one, as it never sent it.
  await lab.group('wiped').client.text({
    method: 'POST',
    path: '/api/v1/namespaces/default/configmaps',
    body: { metadata: { name: 'by-hand' } },
  });
  await remove(lab.karmada, `${GROUPS}/kept`, { propagationPolicy: 'Foreground' });
  await remove(lab.karmada, `${GROUPS}/wiped`);
  await remove(lab.karmada, `${SETS}/depot`);
  for (const path of [`${SETS}/depot`, ...ALL.map((it) => `${GROUPS}/${it}`)]) await untilGone(path);

  t.deepEqual(await holdings(), before);
  t.deepEqual(await labelledNodes(lab.host, 'kept'), ['kept-1']);
  const rbac = ['clusterroles', 'clusterrolebindings'].map(
    (it) => `/apis/rbac.authorization.k8s.io/v1/${it}`,
  );
  for (const path of ['/api/v1/namespaces', ...rbac])
    t.deepEqual(await names(lab.host, path, 'edgegroups.dev/group=wiped'), []);
  t.deepEqual(await labelledNodes(lab.host, 'wiped'), []);
  const { metadata } = await lab.host.read('/apis/scheduling.k8s.io/v1/priorityclasses/shared');
  t.deepEqual(
    Object.keys(metadata.labels).filter((it) => it.startsWith('claim.')),
    RETAINED.map((it) => `claim.edgegroups.dev/${it}`),
  );
  for (const path of [CLUSTERS, POLICIES, SECRETS, SERVICES])
    await settlesTo(t, () => names(lab.karmada, path, 'edgegroups.dev/host'), []);
  await settlesTo(t, async () => (await lab.karmada.read(`${CLUSTERS}/edge`)).metadata.finalizers, [
    'karmada.io/cluster-controller',
  ]);
});

test.serial('made again, they take everything up without a restart', async (t) => {
  await create(lab.karmada, GROUPS, KEPT);
  await create(lab.karmada, SETS, SET);
  await untilTakenUp(t);
});

test.serial("relabelling a site's last node loses nothing", async (t) => {
  await labelNode(lab.host, 'north-1', { depot: null });
  await settlesTo(t, () => reasonOf(lab.karmada, `${GROUPS}/north`), 'NotEnoughNodes');
  await settlesTo(t, () => labelledNodes(lab.host, 'north'), []);
  await labelNode(lab.host, 'north-1', { depot: 'north' });
  await settlesTo(t, () => reasonOf(lab.karmada, `${GROUPS}/north`), 'Ready');
  await untilTakenUp(t);
});

test.serial('unjoining the host loses nothing, and joining it again brings the groups back', async (t) => {
  await lab.programs.karmadactl('unjoin', 'edge', '--cluster-kubeconfig', lab.host.kubeconfig, '--wait=3m');
  t.deepEqual(await names(lab.karmada, CLUSTERS), []);
  await settlesTo(t, () => reasonOf(lab.karmada, `${GROUPS}/kept`), 'HostNotFound');
  t.deepEqual(await holdings(), before);
  await eventually(
    "the host's side to be clear",
    async () => !(await find(lab.host, '/api/v1/namespaces/karmada-cluster')),
  );
  await untilGone(`${SECRETS}/edge`);
  await lab.programs.join(lab.host);
  await untilTakenUp(t);
});

test.serial('a rotated host token reaches the groups', async (t) => {
  const token = await lab.host.tokenFor('rotated', 'cluster-admin');
  await patch(lab.karmada, `${SECRETS}/edge`, { stringData: { token } });
  await lab.host.kubectl('delete', 'clusterrolebinding', 'karmada-controller-manager:karmada-edge');
  await lab.karmada.kubectl('scale', 'deployment', 'db', '-n', 'shop', '--replicas=2');
  await settlesTo(t, async () => (await lab.host.read(deploymentPath('kept--shop', 'db'))).spec.replicas, 2);
  await settlesTo(t, () => readyCount(lab, 'shop', 'db'), '4/2 of 4');
  await addNode(lab.host, 'kept-2', { location: 'kept' });
  await settlesTo(t, () => labelledNodes(lab.host, 'kept'), ['kept-1', 'kept-2']);
});
