// Groups that leave Karmada under Retain and return, with Divided workloads.
import test from 'ava';
import { sleep } from '../../src/util/waiting.js';
import { CLUSTERS, condition, find, GROUPS, names, remove } from '../controller/support.js';
import { openWatch } from '../gateway/fixture.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import {
  AGGREGATED,
  BY_FREE_ROOM,
  deployment,
  deploymentWithClaim,
  namespace,
  nodeGroup,
  podTemplate,
  policyFor,
} from '../harness/manifests.js';
import { addNode, playKubelets, setNodeReady } from '../harness/nodes.js';
import { program } from '../harness/programs.js';
import { output } from '../harness/sandbox.js';
import { edgegroups } from '../harness/service.js';
import { claimUids, keptClaims, playProvisioner } from '../harness/volumes.js';
import { deploymentPath, describeGroup, readyCount, untilApplied } from './group-support.js';
import { podUids, runningBySite, untilSchedulable } from './sites.js';

let lab: Lab;
const BOTH = ['a', 'b'];
const bigPolicy = (groups: string[]) => policyFor(deployment('shop', 'big'), groups, BY_FREE_ROOM);
const holdings = async () => ({ pods: await podUids(lab.host), claims: await claimUids(lab.host) });
const runs = (app: string) => () => runningBySite(lab.host, app);
const untilGone = (path: string) => eventually(`${path} to go`, async () => !(await find(lab.karmada, path)));
const bindingOf = (name: string) =>
  lab.karmada.read(`/apis/work.karmada.io/v1alpha2/namespaces/shop/resourcebindings/${name}-deployment`);

async function deleteGroup(name: string) {
  await remove(lab.karmada, `${GROUPS}/${name}`);
  await untilGone(`${GROUPS}/${name}`);
}

test.before(async (t) => {
  lab = await Lab.withKarmada();
  playKubelets(lab.host);
  playProvisioner(lab.host);
  for (const location of BOTH) await addNode(lab.host, `${location}-1`, { location });
  await eventually('the CRDs', () =>
    lab.karmada.apply(namespace('shop'), ...BOTH.map((it) => nodeGroup(it))),
  );
  await untilSchedulable(lab, BOTH);
  await lab.karmada.apply(deployment('shop', 'big', { replicas: 5, cpu: '1' }), bigPolicy(BOTH));
  await settlesTo(t, () => readyCount(lab, 'shop', 'big'), '5/5 of 5');
  // One singleton in each group, so that whichever group returns first, one of them belongs in the other.
  for (const group of BOTH) {
    const [one, claim] = deploymentWithClaim('shop', `one-${group}`);
    const policy = (groups: string[]) => policyFor(one, groups, AGGREGATED, { propagateDeps: true });
    await lab.karmada.apply(one, claim, policy([group]));
    await settlesTo(t, runs(`one-${group}`), { [group]: 1 });
    await lab.karmada.apply(policy(BOTH));
  }
});
test.after.always(() => lab?.stop());

test('after an unjoin and a join every copy is taken up where it runs', async (t) => {
  const before = await holdings();
  await lab.programs.karmadactl('unjoin', 'edge', '--cluster-kubeconfig', lab.host.kubeconfig, '--wait=3m');
  t.deepEqual(await holdings(), before);
  await eventually(
    "the host's side to be clear",
    async () => !(await find(lab.host, '/api/v1/namespaces/karmada-cluster')),
  );
  await untilGone('/api/v1/namespaces/karmada-cluster/secrets/edge');
  await lab.programs.join(lab.host);
  for (const group of BOTH) await untilApplied(lab, group, 'Deployment', 'PersistentVolumeClaim');
  await settlesTo(t, () => readyCount(lab, 'shop', 'big'), '5/5 of 5');
  for (const group of BOTH) await settlesTo(t, () => readyCount(lab, 'shop', `one-${group}`), '1/1 of 1');
  t.deepEqual(await holdings(), before);
  t.is(condition(await bindingOf('big'), 'Scheduled').status, 'True');

  await lab.karmada.kubectl('label', '-n', 'shop', 'deployments', '--all', 'edited=yes');
  await settlesTo(t, () => names(lab.host, '/apis/apps/v1/deployments', 'edited=yes'), [
    'big',
    'big',
    'one-a',
    'one-b',
  ]);
});

test('a group goes although its share has no room elsewhere, and names the workload meanwhile', async (t) => {
  const [pods, watch] = [
    await podUids(lab.host, 'big'),
    await openWatch(lab.karmada, GROUPS, { resourceVersion: 0 }),
  ];
  await deleteGroup('a');
  t.true(watch.events.some(({ object }) => /Deployment shop\/big/.test(condition(object, 'Ready').message)));
  t.deepEqual(await podUids(lab.host, 'big'), pods);
  await settlesTo(t, runs('one-a'), { a: 1, b: 1 });
});

test('when it returns, that share is taken up, and what runs elsewhere is removed with its claim kept', async (t) => {
  const [pods, claims] = [await podUids(lab.host, 'big'), await claimUids(lab.host)];
  await lab.karmada.apply(nodeGroup('a'));
  await settlesTo(t, () => readyCount(lab, 'shop', 'big'), '5/5 of 5');
  await settlesTo(t, runs('one-a'), { b: 1 });
  await settlesTo(t, () => keptClaims(lab.host), ['a--shop/one-a']);
  t.deepEqual([await podUids(lab.host, 'big'), await claimUids(lab.host)], [pods, claims]);
});

test('a Karmada that is restored from a backup deletes nothing that it does not know', async (t) => {
  const restore = await lab.programs.backUp();
  const [late, claim] = deploymentWithClaim('shop', 'late');
  await lab.karmada.apply(late, claim, policyFor(late, ['a'], AGGREGATED, { propagateDeps: true }));
  await settlesTo(t, runs('late'), { a: 1 });
  const before = await holdings();
  await restore();
  t.falsy(await find(lab.karmada, deploymentPath('shop', 'late')));
  // Both with the service running through it, and after its own restart. And after the group has returned.
  await sleep(15_000);
  await lab.service.restart();
  await deleteGroup('a');
  await lab.karmada.apply(nodeGroup('a'));
  await settlesTo(t, () => readyCount(lab, 'shop', 'big'), '5/5 of 5');
  await sleep(5000);
  t.deepEqual(await holdings(), before);
  t.regex(
    await describeGroup(lab, 'a'),
    /Deployment a--shop\/late is retained.*\n.*kubectl delete deployments.apps -n a--shop late/,
  );
});

test('a renamed group finishes, and gets the share once the leftovers are cleared', async (t) => {
  const report = {
    apiVersion: 'batch/v1',
    kind: 'CronJob',
    metadata: { namespace: 'shop', name: 'report' },
    spec: {
      schedule: '0 0 1 1 *',
      jobTemplate: { spec: { template: podTemplate('report', { restartPolicy: 'Never' }) } },
    },
  };
  await lab.karmada.apply(report, policyFor(report, ['a']));
  await untilApplied(lab, 'a', 'CronJob');
  const pods = await podUids(lab.host, 'big');
  await lab.karmada.apply(
    nodeGroup('renamed', { nodeSelector: { matchLabels: { location: 'a' } } }),
    bigPolicy([...BOTH, 'renamed']),
  );
  await untilSchedulable(lab, ['renamed']);
  await deleteGroup('a');
  t.deepEqual(await names(lab.karmada, CLUSTERS), ['b', 'edge', 'renamed']);
  const after = await podUids(lab.host, 'big');
  t.true(pods.every((uid) => after.includes(uid)));

  const isSuspended = async () =>
    (await lab.host.read('/apis/batch/v1/namespaces/a--shop/cronjobs/report')).spec.suspend;
  t.false(await isSuspended());
  await setNodeReady(lab.host, 'a-1', false);
  await settlesTo(t, isSuspended, true);
  await setNodeReady(lab.host, 'a-1', true);
  await settlesTo(t, isSuspended, false);

  const doctor = async () => (await edgegroups(['doctor', '--kubeconfig', lab.serviceKubeconfig])).stdout;
  t.regex(
    await doctor(),
    /^FAULT +leftovers: the deleted group a has left the namespaces a--shop.*CronJob a--shop\/report/m,
  );
  const [, command] = /run on edge: (.*)/.exec(await describeGroup(lab, 'a'));
  await output('bash', [
    '-ec',
    `kubectl() { ${program('kubectl')} --kubeconfig ${lab.host.kubeconfig} "$@"; }\n${command}`,
  ]);
  t.regex(await doctor(), /^ok +leftovers/m);
  t.deepEqual(await names(lab.host, '/api/v1/nodes', 'group.edgegroups.dev/a'), []);
  await settlesTo(t, () => readyCount(lab, 'shop', 'big'), '5/5 of 5', 45);
});
