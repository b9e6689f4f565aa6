// Under Retain, a volume claim goes only with its own template or namespace.
import test from 'ava';
import { find, patch } from '../controller/support.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import {
  AGGREGATED,
  BY_FREE_ROOM,
  CLAIM_SPEC,
  deployment,
  deploymentWithClaim,
  namespace,
  nodeGroup,
  policyFor,
} from '../harness/manifests.js';
import { addNode, playKubelets, setNodeReady } from '../harness/nodes.js';
import { edgegroups } from '../harness/service.js';
import { claimUids, keptClaims, playProvisioner } from '../harness/volumes.js';
import { describeGroup } from './group-support.js';
import { runningBySite, untilSchedulable } from './sites.js';

let lab: Lab;
const BOTH = ['small', 'large'];
const kubectl = (...args: string[]) => lab.karmada.kubectl(...args, '-n', 'shop');
const claimsOf = async (stem: string) =>
  Object.entries(await claimUids(lab.host)).filter(([key]) => key.includes(stem));
const kept = (stem: string) => async () => (await keptClaims(lab.host)).filter((key) => key.includes(stem));
const runs = (app: string) => () => runningBySite(lab.host, app);
const place = (workload, groups: string[], strategy: object = BY_FREE_ROOM) =>
  lab.karmada.apply(policyFor(workload, groups, strategy, { propagateDeps: true }));

/** Starts it in `small`, which the scheduler would never choose by room, and then allows both groups. */
async function startInSmall(t, [workload, ...others], strategy?: object) {
  await lab.karmada.apply(workload, ...others);
  await place(workload, ['small'], strategy);
  await settlesTo(t, runs(workload.metadata.name), { small: 1 });
  await place(workload, BOTH, strategy);
  return claimsOf(workload.metadata.name);
}

test.before(async () => {
  lab = await Lab.withKarmada();
  playKubelets(lab.host);
  playProvisioner(lab.host);
  await addNode(lab.host, 'small-1', { location: 'small' });
  await addNode(lab.host, 'large-1', { location: 'large' }, { allocatable: { cpu: '32' } });
  await addNode(lab.host, 'wiped-1', { location: 'wiped' });
  await eventually('the CRDs', () =>
    lab.karmada.apply(
      namespace('shop'),
      ...BOTH.map((it) => nodeGroup(it)),
      nodeGroup('wiped', { deletionPolicy: 'Delete' }),
    ),
  );
  await untilSchedulable(lab, [...BOTH, 'wiped']);
});
test.after.always(() => lab?.stop());

for (const [name, strategy] of Object.entries({ weighted: BY_FREE_ROOM, aggregated: AGGREGATED })) {
  test(`scaled to 0, a workload (${name}) keeps its claim, and returns to it`, async (t) => {
    const before = await startInSmall(t, deploymentWithClaim('shop', name), strategy);
    await kubectl('scale', 'deployment', name, '--replicas=0');
    await settlesTo(t, kept(name), [`small--shop/${name}`]);
    await settlesTo(t, runs(name), {});
    await kubectl('scale', 'deployment', name, '--replicas=1');
    await settlesTo(t, runs(name), { small: 1 });
    await settlesTo(t, kept(name), []);
    t.deepEqual(await claimsOf(name), before);
  });
}

test('a claim is kept when placement changes, is shown, and goes with its template', async (t) => {
  const objects = deploymentWithClaim('shop', 'moved');
  const [before] = await startInSmall(t, objects);
  await place(objects[0], ['large']);
  await settlesTo(t, runs('moved'), { large: 1 });
  await settlesTo(t, kept('moved'), ['small--shop/moved']);
  t.deepEqual((await claimsOf('moved')).at(-1), before);

  const shown =
    /PersistentVolumeClaim small--shop\/moved is kept since .*\n.*kubectl delete persistentvolumeclaims -n small--shop moved/;
  await eventually('describe to show it', async () => shown.test(await describeGroup(lab, 'small')));
  t.regex(
    (await edgegroups(['doctor', '--kubeconfig', lab.serviceKubeconfig])).stdout,
    /^note +leftovers: .*small--shop\/moved is kept/m,
  );

  await kubectl('delete', 'deployment', 'moved');
  await settlesTo(t, kept('moved'), ['large--shop/moved', 'small--shop/moved']);
  await kubectl('delete', 'pvc', 'moved');
  await settlesTo(t, () => claimsOf('moved'), []);
});

test('a workload goes elsewhere while the site with its data has no room', async (t) => {
  const before = await startInSmall(t, deploymentWithClaim('shop', 'crowded', { cpu: '2' }));
  await kubectl('scale', 'deployment', 'crowded', '--replicas=0');
  await settlesTo(t, kept('crowded'), ['small--shop/crowded']);
  const filler = deployment('shop', 'filler', { cpu: '3' });
  await lab.karmada.apply(filler, policyFor(filler, ['small']));
  await settlesTo(t, runs('filler'), { small: 1 });
  await kubectl('scale', 'deployment', 'crowded', '--replicas=1');
  await settlesTo(t, runs('crowded'), { large: 1 }, 30);
  t.deepEqual((await claimsOf('crowded')).at(-1), before[0]);
  await kubectl('delete', 'deployment', 'filler');
});

test('a StatefulSet that would delete its claims does so only with its template', async (t) => {
  const { metadata, spec } = deployment('shop', 'db');
  const db = {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata,
    spec: {
      ...spec,
      persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: CLAIM_SPEC }],
    },
  };
  const ownersOfClaim = async () =>
    (
      await lab.host.read('/api/v1/namespaces/small--shop/persistentvolumeclaims/data-db-0')
    ).metadata.ownerReferences?.map((it) => it.kind);
  const before = await startInSmall(t, [db]);
  await settlesTo(t, ownersOfClaim, ['StatefulSet']);
  await kubectl('scale', 'statefulset', 'db', '--replicas=0');
  await settlesTo(t, ownersOfClaim, ['Namespace']);
  await settlesTo(t, runs('db'), {});
  t.deepEqual(await kept('db')(), ['small--shop/data-db-0']);
  await kubectl('scale', 'statefulset', 'db', '--replicas=1');
  await settlesTo(t, runs('db'), { small: 1 });
  await settlesTo(t, ownersOfClaim, ['StatefulSet']);
  t.deepEqual([await claimsOf('db'), await kept('db')()], [before, []]);
  await kubectl('delete', 'statefulset', 'db');
  await settlesTo(t, () => claimsOf('db'), []);
});

test('under deletionPolicy Delete a claim goes with its workload', async (t) => {
  const [cache, claim] = deploymentWithClaim('shop', 'cache');
  await lab.karmada.apply(cache, claim);
  await place(cache, ['wiped']);
  await settlesTo(t, runs('cache'), { wiped: 1 });
  await kubectl('scale', 'deployment', 'cache', '--replicas=0');
  await settlesTo(t, () => claimsOf('cache'), []);
});

test('a namespace with a claim stays when its policy drops the group, and goes when it is deleted', async (t) => {
  const own = namespace('own', { labels: { 'namespace.karmada.io/skip-auto-propagation': 'true' } });
  const policy = (groups: string[]) => ({ ...policyFor(own, groups), kind: 'ClusterPropagationPolicy' });
  const [app, claim] = deploymentWithClaim('own', 'app');
  await lab.karmada.apply(own, policy(['small']), app, claim);
  await place(app, ['small']);
  await settlesTo(t, runs('app'), { small: 1 });
  const before = await claimsOf('small--own');
  await lab.karmada.apply(policy(['large']));
  await place(app, ['large']);
  await settlesTo(t, runs('app'), { large: 1 });
  await settlesTo(t, kept('own'), ['small--own/app']);
  t.deepEqual(await claimsOf('small--own'), before);
  await lab.karmada.kubectl('delete', 'namespace', 'own');
  for (const group of BOTH)
    await settlesTo(t, () => find(lab.host, `/api/v1/namespaces/${group}--own`), undefined);
});

test('the descheduler moves a workload off an offline site, and its claim stays there', async (t) => {
  const [before] = await startInSmall(t, deploymentWithClaim('shop', 'stranded'));
  await lab.programs.startComponent('descheduler', {
    ...lab.programs.estimatorClientFlags(),
    'leader-elect': false,
    // Its defaults would take seven minutes to do the same.
    'descheduling-interval': '2s',
    'unschedulable-threshold': '1s',
  });
  await setNodeReady(lab.host, 'small-1', false);
  await lab.host.kubectl('delete', 'pods', '-n', 'small--shop', '-l', 'app=stranded', '--wait=false');
  await settlesTo(t, runs('stranded'), { large: 1 });
  await settlesTo(t, kept('stranded'), ['small--shop/stranded']);
  t.deepEqual((await claimsOf('stranded')).at(-1), before);
  await setNodeReady(lab.host, 'small-1', true);
});

test('deleting the namespace deletes kept claims too', async (t) => {
  await patch(lab.karmada, '/apis/apps/v1/namespaces/shop/deployments/stranded', { spec: { replicas: 0 } });
  await lab.karmada.kubectl('delete', 'namespace', 'shop');
  await settlesTo(t, () => claimsOf('shop'), []);
});
