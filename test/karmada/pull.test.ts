import { readFileSync } from 'node:fs';
import test from 'ava';
import { rssMiB } from '../../bench/measure.js';
import {
  CLUSTERS,
  create,
  find,
  GROUPS,
  imageOverride,
  labelledNodes,
  names,
  reasonOf,
  remove,
  SERVICES,
} from '../controller/support.js';
import { ControlPlane } from '../harness/control-plane.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { deployment, namespace, nodeGroup, policyFor } from '../harness/manifests.js';
import { addNode, playKubelets, runningStatus, setNodeReady } from '../harness/nodes.js';
import { karmadaProgram } from '../harness/programs.js';
import { freePort } from '../harness/sandbox.js';
import type { Service } from '../harness/service.js';
import {
  applyExample,
  deploymentPath,
  describeGroup,
  readyCount,
  runningPods,
  untilPods,
} from './group-support.js';

const AGENTS = '/apis/apps/v1/namespaces/karmada-system/deployments';
let lab: Lab;
let remote: ControlPlane;
let local: Service;

/** Does the kubelet's part: runs the real binary with the Deployment's arguments, Secrets and account. */
async function runAgentOf(group: string) {
  const { sandbox } = lab;
  const { spec } = (await eventually('the agent', () => remote.read(`${AGENTS}/agent-of-${group}`))).spec
    .template;
  const [{ args, volumeMounts }] = spec.containers;
  const token = await remote.kubectl('create', 'token', spec.serviceAccountName, '-n', 'karmada-system');
  const tokenFile = sandbox.write(`${group}.token`, token.trim());
  let command = args.join('\n');
  for (const { name, mountPath } of volumeMounts) {
    const { secretName } = spec.volumes.find((it) => it.name === name).secret;
    const { data } = await remote.read(`/api/v1/namespaces/karmada-system/secrets/${secretName}`);
    const text = Buffer.from(data.kubeconfig, 'base64')
      .toString()
      .replace('/var/run/secrets/kubernetes.io/serviceaccount/token', tokenFile);
    command = command.replace(`${mountPath}/kubeconfig`, sandbox.write(`${group}-${name}.conf`, text));
  }
  return sandbox.start(`agent-of-${group}`, [karmadaProgram('karmada-agent'), ...command.split('\n')], {
    'health-probe-bind-address': `127.0.0.1:${await freePort()}`,
    'metrics-bind-address': `127.0.0.1:${await freePort()}`,
  });
}

test.before(async () => {
  lab = await Lab.withKarmada({ host: { controllers: 'serviceaccount-token', scheduler: false } });
  remote = await ControlPlane.start(lab.sandbox, 'remote', { controllers: true, scheduler: true });
  playKubelets(remote, (pod) =>
    pod.metadata.namespace === 'karmada-system' ? undefined : runningStatus(pod),
  );
  for (const location of ['harbour', 'mine']) await addNode(remote, `${location}-1`, { location });
  const account = { namespace: 'karmada-system', name: 'edgegroups-agent' };
  await remote.apply(
    namespace('karmada-system'),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: account },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: account,
      stringData: { kubeconfig: readFileSync(lab.karmada.kubeconfig, 'utf8') },
    },
  );
  await remote.kubectl(
    'create',
    'clusterrolebinding',
    'agent',
    '--clusterrole=cluster-admin',
    '--serviceaccount=karmada-system:edgegroups-agent',
  );
  // Karmada has neither an address nor credentials for this host.
  await create(lab.karmada, CLUSTERS, {
    apiVersion: 'cluster.karmada.io/v1alpha1',
    kind: 'Cluster',
    metadata: { name: 'remote' },
    spec: { syncMode: 'Pull' },
  });
  local = await lab.startService({
    name: 'edgegroups-local',
    flags: {
      'local-host': 'remote',
      'local-kubeconfig': remote.kubeconfig,
      'agent-image': 'karmada-agent:test',
    },
  });
});
test.after.always(() => lab?.stop());

test.serial('one API server yields two Pull Clusters, each with its stock agent', async (t) => {
  await applyExample(lab, 'pull');
  await lab.karmada.apply(
    nodeGroup('mine', {
      cluster: 'remote',
      syncMode: 'Pull',
      deletionPolicy: 'Delete',
      overrides: [imageOverride('tag', 'Tag', 'deep')],
    }),
  );
  const [agent] = await Promise.all(['harbour', 'mine'].map(runAgentOf));
  for (const name of ['harbour', 'mine'])
    await settlesTo(t, () => reasonOf(lab.karmada, `${GROUPS}/${name}`), 'Ready');
  const { spec, status } = await lab.karmada.read(`${CLUSTERS}/harbour`);
  t.like(spec, { syncMode: 'Pull', apiEndpoint: undefined, secretRef: undefined, resourceModels: undefined });
  t.is(status.nodeSummary.totalNum, 1);

  const web = deployment('default', 'web', { replicas: 2 });
  await lab.karmada.apply(web, policyFor(web, ['harbour', 'mine']));
  for (const name of ['harbour', 'mine'])
    t.true((await untilPods(remote, `${name}--default`, 2)).every((it) => it.startsWith(`${name}-1 `)));
  await settlesTo(t, () => readyCount(lab, 'default', 'web'), '4/2 of 4');
  t.is(
    (await remote.read(deploymentPath('mine--default', 'web'))).spec.template.spec.containers[0].image,
    'app:deep',
  );
  t.regex(await describeGroup(lab, 'harbour'), /Deployment default\/web +\?\/2 +Healthy/);
  if (process.platform === 'linux') t.log(`One agent holds ${rssMiB(agent.pid).toFixed(0)} MiB`);
});

test.serial(
  'the central installation only answers the scheduler, so that other estimates still count',
  async (t) => {
    await lab.programs.untilEstimatorsDialled(['harbour', 'mine', 'remote']);
    const { spec } = await lab.karmada.read(`${SERVICES}/karmada-scheduler-estimator-harbour`);
    t.is(spec.ports[0].targetPort, lab.service.ports.estimator);
    t.is(await lab.service.metric('edgegroups_api_requests_total', { api: 'host' }), 0);
    t.notRegex(lab.service.daemon.log(), /"group":"(harbour|mine)"/);
    t.is(await local.metric('edgegroups_leader'), 1);
  },
);

test.serial('a group in the wrong mode for its host says so', async (t) => {
  await lab.karmada.apply(
    nodeGroup('pushed', { cluster: 'remote' }),
    nodeGroup('pulled', { syncMode: 'Pull' }),
  );
  for (const name of ['pushed', 'pulled'])
    await settlesTo(t, () => reasonOf(lab.karmada, `${GROUPS}/${name}`), 'WrongSyncMode');
});

test.serial("a Pull group's nodes going down shows on its Cluster", async (t) => {
  await setNodeReady(remote, 'harbour-1', false);
  await settlesTo(t, () => reasonOf(lab.karmada, `${CLUSTERS}/harbour`, 'NodesReady'), 'NotEnoughNodes');
  await setNodeReady(remote, 'harbour-1', true);
  await settlesTo(t, () => reasonOf(lab.karmada, `${GROUPS}/harbour`), 'Ready');
});

test.serial('deleting Pull groups removes their agents, and follows deletionPolicy', async (t) => {
  const before = await runningPods(remote, 'harbour--default');
  for (const name of ['harbour', 'mine']) await remove(lab.karmada, `${GROUPS}/${name}`);
  for (const name of ['harbour', 'mine'])
    await settlesTo(t, () => find(lab.karmada, `${GROUPS}/${name}`), undefined);
  t.deepEqual(await names(remote, AGENTS), []);
  t.deepEqual(await runningPods(remote, 'harbour--default'), before);
  t.deepEqual(await names(remote, '/api/v1/namespaces', 'edgegroups.dev/group=mine'), []);
  t.deepEqual(await labelledNodes(remote, 'mine'), []);
});
