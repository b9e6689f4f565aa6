// Format 1 deploys, and today's code takes over. Every later change must keep this passing as it is.
import test from 'ava';
import { sleep } from '../../src/util/waiting.js';
import { imageOverride, items, nodeGroupSet } from '../controller/support.js';
import { openCrd } from '../harness/bare-karmada.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import {
  BY_FREE_ROOM,
  CLAIM_SPEC,
  deployment,
  deploymentWithClaim,
  namespace,
  nodeGroup,
  policyFor,
} from '../harness/manifests.js';
import { addNode, playKubelets } from '../harness/nodes.js';
import { commandOf, FORMAT_1 } from '../harness/releases.js';
import { keptClaims, playProvisioner } from '../harness/volumes.js';
import { readyCount, untilApplied } from './group-support.js';
import { podsOn, untilSchedulable } from './sites.js';

const GROUPS = ['beijing', 'store-1'];
const TOLERATION = { key: 'edge', operator: 'Exists', effect: 'NoSchedule' };
let lab: Lab;
test.after.always(() => lab?.stop());

/** A ReplicaSet or a claim that is written gets a new generation or spec, and a pod that is rolled a new UID. */
async function holdings() {
  const paths = [
    '/api/v1/pods',
    '/apis/apps/v1/replicasets',
    '/apis/apps/v1/controllerrevisions',
    '/api/v1/persistentvolumeclaims',
    '/api/v1/persistentvolumes',
  ];
  const objects = (await Promise.all(paths.map((path) => items(lab.host, path)))).flat();
  return objects.map(({ metadata: { namespace, name, uid, generation, deletionTimestamp }, spec }) => ({
    namespace,
    name,
    uid,
    generation,
    deletionTimestamp,
    spec,
  }));
}

async function deploy(t) {
  playKubelets(lab.host);
  playProvisioner(lab.host);
  await addNode(
    lab.host,
    'beijing-1',
    { location: 'beijing' },
    { taints: [{ key: 'edge', effect: 'NoSchedule' }] },
  );
  await addNode(lab.host, 'store-1-1', { store: '1' });
  const args = {
    name: 'store',
    overriders: { argsOverrider: [{ containerName: 'app', operator: 'add', value: ['--store={{group}}'] }] },
  };
  const spec = {
    tolerations: [TOLERATION],
    overrides: [imageOverride('mirror', 'Registry', 'mirror.example.com'), args],
  };
  await eventually('the CRDs', () =>
    lab.karmada.apply(
      nodeGroup('beijing', spec),
      nodeGroupSet('store', { namePrefix: 'store-', template: { spec } }),
    ),
  );
  await untilSchedulable(lab, GROUPS);
  const [till, claim] = deploymentWithClaim('shop', 'till');
  const web = deployment('shop', 'web', { replicas: 4 });
  const db = { ...deployment('shop', 'db'), kind: 'StatefulSet' };
  Object.assign(db.spec, { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: CLAIM_SPEC }] });
  const shared = [
    openCrd('example.com/v1', 'Widget'),
    { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: 'shop' }, value: 1 },
  ];
  await lab.karmada.apply(
    namespace('shop'),
    ...[till, claim, policyFor(till, GROUPS, undefined, { propagateDeps: true })],
    ...[web, policyFor(web, GROUPS, BY_FREE_ROOM), db, policyFor(db, GROUPS)],
    ...shared.flatMap((it) => [it, { ...policyFor(it, GROUPS), kind: 'ClusterPropagationPolicy' }]),
  );
  for (const group of GROUPS)
    await untilApplied(
      lab,
      group,
      'CustomResourceDefinition',
      'PriorityClass',
      'StatefulSet',
      'PersistentVolumeClaim',
    );
  await settlesTo(
    t,
    async () => (await podsOn(lab.host)).filter((it) => it.status.phase === 'Running').length,
    8,
  );
  for (const { spec } of await podsOn(lab.host))
    t.like(spec, { containers: [{ image: 'mirror.example.com/app:1' }], tolerations: [TOLERATION] });
}

test('an upgrade from format 1 changes no pod, ReplicaSet or claim', async (t) => {
  lab = await Lab.withKarmada({ command: await commandOf(FORMAT_1) });
  await deploy(t);
  const before = await holdings();

  await lab.service.daemon.stop('SIGTERM');
  await lab.issueCredentials();
  lab.service = await lab.startService({ name: 'upgraded', ports: lab.service.ports });
  await eventually('the new leader', () => lab.service.metric('edgegroups_controller_reconciles_total'));
  // A new label takes every object the whole way to the host again, through the new code.
  await lab.karmada.kubectl('label', '-n', 'shop', 'deployments,statefulsets,pvc', '--all', 'upgraded=yes');
  await lab.karmada.kubectl('label', 'priorityclass/shop', 'crd/widgets.example.com', 'upgraded=yes');
  const relabelled = async () =>
    (await lab.host.get('deployments,statefulsets,pvc,priorityclasses,crds', '-A', '-l', 'upgraded=yes'))
      .items.length;
  await settlesTo(t, relabelled, 10);
  await lab.programs.daemons['controller-manager'].restart();
  // Karmada applies every Work again when it starts, and the controller acts within this time too.
  await sleep(20_000);
  for (const group of GROUPS) await untilApplied(lab, group);
  t.deepEqual(await holdings(), before);
  t.is(await readyCount(lab, 'shop', 'web'), '4/4 of 4');

  // What format 1 stored is protected as new objects are.
  await lab.karmada.kubectl('delete', '-n', 'shop', 'deployment/till');
  await settlesTo(
    t,
    () => keptClaims(lab.host),
    GROUPS.map((it) => `${it}--shop/till`),
  );
});
