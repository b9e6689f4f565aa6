// karmada-scheduler and karmada-descheduler, calling the estimator.
import { readFileSync } from 'node:fs';
import test from 'ava';
import { NODES } from '../../src/kube/resources.js';
import { openCrd } from '../harness/bare-karmada.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { BY_FREE_ROOM, deployment, namespace, nodeGroup, policyFor } from '../harness/manifests.js';
import { addNode, playKubelets } from '../harness/nodes.js';
import { karmadaSource } from '../harness/programs.js';
import { readyCount } from './group-support.js';

let lab: Lab;
const GROUPS = ['east', 'west'];
const FLINK = 'flink.apache.org/v1beta1';
const mentions = (path: string, word: string) => readFileSync(karmadaSource(path), 'utf8').includes(word);
const asksForSets = mentions('pkg/estimator/service/service.proto', 'MaxAvailableComponentSets');
const GATES = `MultiplePodTemplatesScheduling=${asksForSets}`;
const ASSUMING = 'SchedulingOvercommitProtection';
const SCHEDULER_GATES = mentions('pkg/features/features.go', ASSUMING) ? `${GATES},${ASSUMING}=true` : GATES;

async function assigned(name: string, kind = 'deployment') {
  const { spec, status } = await lab.karmada.read(
    `/apis/work.karmada.io/v1alpha2/namespaces/shop/resourcebindings/${name}-${kind}`,
  );
  if (!spec.clusters) throw new Error(JSON.stringify({ spec, status }));
  return Object.fromEntries(spec.clusters.map((it) => [it.name, it.replicas]));
}

const deploy = (workload) =>
  eventually('the policy to be accepted', () =>
    lab.karmada.apply(workload, policyFor(workload, GROUPS, BY_FREE_ROOM)),
  );
const calls = (type: string, result = 'success') =>
  lab.service.metric('karmada_scheduler_estimator_estimating_request_total', { type, result });

test.before(async () => {
  lab = await Lab.withKarmada({
    controllerManagerFlags: { 'feature-gates': GATES },
    schedulerFlags: { 'feature-gates': SCHEDULER_GATES },
  });
  playKubelets(lab.host);
  for (const api of [lab.host, lab.karmada]) await api.apply(openCrd(FLINK, 'FlinkDeployment'));
  for (const name of ['e1', 'e2', 'e3']) await addNode(lab.host, name, { location: 'east' });
  // It looks for new kinds only every 30 s.
  await lab.programs.daemons['controller-manager'].restart();
  await addNode(lab.host, 'w1', { location: 'west' }, { allocatable: { cpu: '36' } });
  await lab.karmada.apply(namespace('shop'), ...GROUPS.map((it) => nodeGroup(it)));
  await lab.untilClustersReady(...GROUPS);
  await lab.programs.untilEstimatorsDialled(GROUPS);
});
test.after.always(() => lab?.stop());

test.serial('a host port, which no request carries, decides the split', async (t) => {
  const containers = [
    {
      name: 'app',
      image: 'app',
      ports: [{ containerPort: 80, hostPort: 8080 }],
      resources: { requests: { cpu: '1' } },
    },
  ];
  await deploy(deployment('shop', 'cam', { replicas: 4, podSpec: { containers } }));
  await settlesTo(t, () => assigned('cam'), { east: 3, west: 1 });
  await settlesTo(t, () => readyCount(lab, 'shop', 'cam'), '4/4 of 4');
});

const testOfSets = asksForSets ? test.serial : test.serial.skip;

testOfSets(
  'a workload that must stay in one group goes where a whole set fits (Karmada 1.16 and later)',
  async (t) => {
    // East has 9 CPUs free, but only 3 on any node.
    // Karmada's general estimator takes this memory a thousandfold, so it is kept small.
    const role = (replicas: number, cpu: number) => ({ replicas, resource: { cpu, memory: '100Ki' } });
    const workload = {
      apiVersion: FLINK,
      kind: 'FlinkDeployment',
      metadata: { namespace: 'shop', name: 'big' },
      spec: {
        jobManager: role(1, 1),
        taskManager: role(2, 3.5),
        job: { parallelism: 2 },
        flinkConfiguration: {},
      },
    };
    const policy = policyFor(workload, GROUPS, BY_FREE_ROOM);
    Object.assign(policy.spec.placement, {
      spreadConstraints: [{ spreadByField: 'cluster', minGroups: 1, maxGroups: 1 }],
    });
    await lab.karmada.apply(workload, policy);
    await settlesTo(t, async () => Object.keys(await assigned('big', 'flinkdeployment')), ['west']);
    t.true((await calls('MaxAvailableComponentSets')) >= 2);
  },
);

test.serial('the descheduler moves stuck replicas to the other group', async (t) => {
  await deploy(deployment('shop', 'web', { replicas: 8, cpu: '1' }));
  await settlesTo(t, () => readyCount(lab, 'shop', 'web'), '8/8 of 8');
  t.true((await assigned('web')).east > 0);
  for (const name of ['e1', 'e2', 'e3'])
    await lab.host.client.patch(NODES, { name }, { spec: { unschedulable: true } });
  await lab.host.kubectl('delete', 'pods', '-n', 'east--shop', '-l', 'app=web', '--wait=false');
  await lab.programs.startComponent('descheduler', {
    ...lab.programs.estimatorClientFlags(),
    'leader-elect': false,
    'descheduling-interval': '2s',
    'unschedulable-threshold': '1s',
  });
  await settlesTo(t, async () => (await assigned('web')).west, 8);
  await settlesTo(t, () => readyCount(lab, 'shop', 'web'), '8/8 of 8');
  t.true((await calls('GetUnschedulableReplicas')) > 0);
  t.is(await calls('MaxAvailableReplicas', 'error'), 0);
});
