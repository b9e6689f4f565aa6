// Runs the shell commands of docs/backup.md as they stand, to move a host from one Karmada to an empty one.
// Then restores that Karmada's etcd.
import { readFileSync } from 'node:fs';
import test from 'ava';
import { sleep } from '../../src/util/waiting.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Karmada } from '../harness/karmada.js';
import { Lab } from '../harness/lab.js';
import {
  AGGREGATED,
  BY_FREE_ROOM,
  deployment,
  deploymentWithClaim,
  namespace,
  nodeGroup,
  policyFor,
} from '../harness/manifests.js';
import { addNode, playKubelets } from '../harness/nodes.js';
import { karmadaProgram, program } from '../harness/programs.js';
import { output } from '../harness/sandbox.js';
import { edgegroups } from '../harness/service.js';
import { claimUids, playProvisioner } from '../harness/volumes.js';
import { readyCount } from './group-support.js';
import { podsOn, podUids, runningBySite, SETTLING_MS, untilSchedulable } from './sites.js';

const [EXPORT, JOIN_HOST, APPLY_WORKLOADS, APPLY_GROUPS, WAIT] = [
  ...readFileSync('docs/backup.md', 'utf8').matchAll(/```sh\n([^`]+)```/g),
].map((it) => it[1]);
const STORES = ['a', 'b'];
const ALL_READY = { big: '6/6 of 6', stock: '1/1 of 1', till: '2/1 of 2' };
let lab: Lab;

function runCommands(commands: string) {
  const script = [
    `export KUBECONFIG=${lab.karmada.kubeconfig} KUBECACHEDIR=${lab.sandbox.path('kubectl-cache')}`,
    `karmada() { ${program('kubectl')} "$@"; }`,
    `karmadactl() { ${karmadaProgram('karmadactl')} "$@"; }`,
    commands,
  ];
  // The page's edge.conf is the host's kubeconfig in this folder.
  return output('bash', ['-e', '-o', 'pipefail', '-c', script.join('\n')], { cwd: lab.sandbox.dir });
}

const imageOverride = (name: string, component: string, value: string) => ({
  name,
  overriders: { imageOverrider: [{ component, operator: 'replace', value }] },
});

async function readyCounts() {
  const counts = {};
  for (const name of Object.keys(ALL_READY)) counts[name] = await readyCount(lab, 'shop', name);
  return counts;
}

async function hostState() {
  const { items } = await lab.host.read('/apis/apps/v1/replicasets');
  return {
    pods: await podUids(lab.host),
    claims: await claimUids(lab.host),
    // A rollout that was started and then undone would leave a ReplicaSet behind.
    replicaSets: items.map(({ metadata }) => metadata.uid).sort(),
  };
}

async function createGroups() {
  for (const store of STORES) await addNode(lab.host, `${store}-1`, { store, location: 'north' });
  const storeName = { operator: 'add', containerName: 'app', value: ['--store={{group}}'] };
  const overrides = [{ name: 'store-name', overriders: { argsOverrider: [storeName] } }];
  const set = {
    apiVersion: 'edgegroups.dev/v1alpha1',
    kind: 'NodeGroupSet',
    metadata: { name: 'stores' },
    spec: { cluster: 'edge', byLabel: 'store', template: { spec: { overrides } } },
  };
  const mirror = { ...imageOverride('mirror', 'Registry', 'mirror.example.com'), hard: true };
  await eventually('the CRDs', () => lab.karmada.apply(nodeGroup('north', { overrides: [mirror] }), set));
  await untilSchedulable(lab, STORES);
  const canary = { op: 'add', path: '/spec/overrides/-', value: imageOverride('canary', 'Tag', '2') };
  await lab.karmada.kubectl('label', 'nodegroup', 'b', 'canary=true');
  await lab.karmada.kubectl('patch', 'nodegroup', 'b', '--type=json', '-p', JSON.stringify([canary]));
  await eventually('the canary policy', async () =>
    (await lab.karmada.kubectl('get', 'clusteroverridepolicies')).includes('canary'),
  );
}

async function createWorkloads() {
  const big = deployment('shop', 'big', { replicas: 6, cpu: '1' });
  const till = deployment('shop', 'till');
  const [stock, claim] = deploymentWithClaim('shop', 'stock');
  await lab.karmada.apply(namespace('shop'), big, policyFor(big, STORES, BY_FREE_ROOM));
  await eventually('big', async () => (await readyCount(lab, 'shop', 'big')) === ALL_READY.big);
  await lab.karmada.apply(
    till,
    policyFor(till, STORES),
    stock,
    claim,
    policyFor(stock, STORES, AGGREGATED, { propagateDeps: true }),
  );
}

async function moveHostToEmptyKarmada() {
  await runCommands(EXPORT);
  await lab.service.daemon.stop();
  await lab.programs.destroy();
  lab.programs = await Karmada.start(lab.sandbox);
  lab.karmada = lab.programs.api;
  await lab.issueCredentials();
  lab.service = await lab.startService();
  await eventually('the CRDs', () => lab.karmada.get('nodegroups,nodegroupsets'));
  await runCommands(JOIN_HOST);
}

test.before(async (t) => {
  lab = await Lab.withKarmada();
  playKubelets(lab.host);
  playProvisioner(lab.host);
  await createGroups();
  await createWorkloads();
  await settlesTo(t, readyCounts, ALL_READY);
  const images = (await podsOn(lab.host, 'till')).map((pod) => pod.spec.containers[0].image);
  t.deepEqual(images, ['mirror.example.com/app:1', 'mirror.example.com/app:2']);
  t.is((await lab.host.get('pvc', '-A')).items[0].status.phase, 'Bound');
});
test.after.always(() => lab?.stop());

test('an empty Karmada takes over the host without replacing a pod or a claim', async (t) => {
  const before = await hostState();
  await moveHostToEmptyKarmada();
  await runCommands(APPLY_WORKLOADS);
  await lab.service.daemon.stop('SIGTERM');
  await runCommands(APPLY_GROUPS);
  await lab.service.restart();
  await runCommands(WAIT);

  await settlesTo(t, readyCounts, ALL_READY);
  await sleep(SETTLING_MS);
  t.deepEqual(await hostState(), before);
  const { stdout } = await edgegroups(['doctor', '--kubeconfig', lab.serviceKubeconfig]);
  t.regex(stdout, /^ok +leftovers/m);
});

test('the set owns its groups again, and their edits remain', async (t) => {
  const { metadata, spec } = await lab.karmada.get('nodegroup', 'b');
  t.is(metadata.ownerReferences[0].uid, (await lab.karmada.get('nodegroupset', 'stores')).metadata.uid);
  t.is(metadata.labels.canary, 'true');
  t.deepEqual(
    spec.overrides.map(({ name }) => name),
    ['store-name', 'canary'],
  );
});

test('the new Karmada controls the workloads', async (t) => {
  await lab.karmada.kubectl('scale', '-n', 'shop', 'deployment/till', '--replicas=2');
  await settlesTo(t, () => runningBySite(lab.host, 'till'), { a: 2, b: 2 });
});

test('restoring etcd undoes later edits and deletions, and leaves a later workload running', async (t) => {
  const podCounts = async () => ({
    late: (await podUids(lab.host, 'late')).length,
    till: (await podUids(lab.host, 'till')).length,
    big: (await podUids(lab.host, 'big')).length,
  });
  const restore = await lab.programs.backUp();
  const late = deployment('shop', 'late');
  await lab.karmada.apply(late, policyFor(late, ['a']));
  await lab.karmada.kubectl('scale', '-n', 'shop', 'deployment/till', '--replicas=1');
  await lab.karmada.kubectl('delete', '-n', 'shop', 'deployment/big');
  await settlesTo(t, podCounts, { late: 1, till: 2, big: 0 });
  const latePods = await podUids(lab.host, 'late');

  await restore();
  await settlesTo(t, podCounts, { late: 1, till: 4, big: 6 }, 180);
  t.deepEqual(await podUids(lab.host, 'late'), latePods);
});

test('with the groups restored first, a workload that does not fit a second time gets its shares back', async (t) => {
  await settlesTo(t, () => readyCount(lab, 'shop', 'big'), ALL_READY.big);
  const pods = await podUids(lab.host, 'big');
  await moveHostToEmptyKarmada();
  await lab.service.daemon.stop('SIGTERM');
  await runCommands(APPLY_GROUPS);
  await lab.service.restart();
  await untilSchedulable(lab, STORES);

  await runCommands(APPLY_WORKLOADS);
  await settlesTo(t, () => readyCount(lab, 'shop', 'big'), ALL_READY.big);
  t.deepEqual(await podUids(lab.host, 'big'), pods);
});
