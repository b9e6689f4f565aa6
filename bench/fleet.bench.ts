// A fleet's start on real Karmada (KARMADA_BIN, KARMADA_SRC) with its default rate limits. For each size, a
// fresh lab has one host with one node per site. Phase one runs from applying a NodeGroupSet until Karmada
// holds every group's Cluster Ready and so does its NodeGroup; phase two from applying one Duplicated
// Deployment until it is Available in every group and Karmada counts all its replicas as available.
// CPU is user and system time during the phase, and memory the resident size at its end. "Karmada" is its
// controller manager, scheduler, aggregated API server and webhook; its kube-apiserver and etcd are apart.
// Our calls are those this service makes for itself; Karmada's are those of its controller manager and
// scheduler, to Karmada and to the gateway. FLEET_SIZES=25,100 sets the sizes.
import { table } from '../src/cli/output.js';
import { condition, create, items, nodeGroupSet, SETS } from '../test/controller/support.js';
import { eventually } from '../test/harness/eventually.js';
import { Lab } from '../test/harness/lab.js';
import { deployment, policyFor } from '../test/harness/manifests.js';
import { addNode, playKubelets } from '../test/harness/nodes.js';
import { freePort, type Daemon } from '../test/harness/sandbox.js';
import { sumOfMetric } from '../test/harness/service.js';
import { cpuSeconds, drive, millisecondsFor, rssMiB } from './measure.js';

const PATIENCE_SECONDS = 1200;
const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

async function measure(lab: Lab, metricsPorts: number[], work: () => Promise<unknown>) {
  const parties: Daemon[][] = [
    [lab.service.daemon],
    Object.values(lab.programs.daemons),
    [lab.karmada.apiServer, lab.karmada.etcd],
  ];
  const callsAt = async (port: number) =>
    sumOfMetric(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text(), 'rest_client_requests_total');
  const counters = async () => [
    ...parties.map((daemons) => sum(daemons.map(({ pid }) => cpuSeconds(pid)))),
    await lab.service.metric('edgegroups_api_requests_total'),
    sum(await Promise.all(metricsPorts.map(callsAt))),
  ];
  const before = await counters();
  const seconds = (await millisecondsFor(work)) / 1000;
  const [ourCpu, karmadaCpu, storageCpu, ourCalls, karmadaCalls] = (await counters()).map(
    (it, i) => it - before[i],
  );
  const [ourMiB, karmadaMiB] = parties.map((daemons) =>
    Math.round(sum(daemons.map(({ pid }) => rssMiB(pid)))),
  );
  return {
    ourCpu,
    cells: [
      ...[seconds, ourCpu, karmadaCpu, storageCpu].map((it) => it.toFixed(1)),
      ourMiB,
      karmadaMiB,
      ourCalls,
      karmadaCalls,
    ],
  };
}

async function startFleet(size: number) {
  const port = await freePort();
  const lab = await Lab.withKarmada({
    controllerManagerFlags: { 'metrics-bind-address': `127.0.0.1:${port}` },
  });
  try {
    playKubelets(lab.host);
    await drive(size, 4, (i) => addNode(lab.host, `node-${i}`, { site: `site-${i}` }));
    await lab.untilClustersReady('edge');
    const ports = [port, lab.programs.schedulerMetricsPort];
    const groups = await measure(lab, ports, async () => {
      await create(lab.karmada, SETS, nodeGroupSet('site'));
      await eventually(
        'all groups',
        async () => (await lab.karmada.read(`${SETS}/site`)).status.readyGroups === size,
        PATIENCE_SECONDS,
      );
    });
    const web = deployment('default', 'web');
    const policy = policyFor(web, [], undefined, {
      placement: { clusterAffinity: { labelSelector: { matchLabels: { 'edgegroups.dev/set': 'site' } } } },
    });
    const deployments = '/apis/apps/v1/namespaces/default/deployments';
    const workload = await measure(lab, ports, async () => {
      await create(
        lab.karmada,
        '/apis/policy.karmada.io/v1alpha1/namespaces/default/propagationpolicies',
        policy,
      );
      await create(lab.karmada, deployments, web);
      await eventually(
        'all replicas',
        async () => (await lab.karmada.read(`${deployments}/web`)).status.availableReplicas === size,
        PATIENCE_SECONDS,
      );
    });
    const copies = await items(lab.host, '/apis/apps/v1/deployments');
    const available = copies.filter((it) => condition(it, 'Available')?.status === 'True').length;
    if (available !== size) throw new Error(`only ${available} of ${size} copies are Available`);
    return { size, groups, workload };
  } finally {
    await lab.stop();
  }
}

export default async function fleet() {
  const runs = [];
  for (const size of (process.env.FLEET_SIZES ?? '25,100').split(','))
    runs.push(await startFleet(Number(size)));
  console.log(
    table([
      [
        'GROUPS',
        'UNTIL',
        'SECONDS',
        'OUR CPU s',
        'KARMADA CPU s',
        'ITS STORAGE CPU s',
        'OUR MiB',
        'KARMADA MiB',
        'OUR CALLS',
        'KARMADA CALLS',
      ],
      ...runs.flatMap(({ size, groups, workload }) => [
        [size, 'Ready', ...groups.cells],
        [size, 'Available', ...workload.cells],
      ]),
    ]),
  );
  for (const { size, groups, workload } of runs)
    console.log(
      `Our CPU per group, at ${size} groups: ${((1000 * (groups.ourCpu + workload.ourCpu)) / size).toFixed(0)} ms`,
    );
}
