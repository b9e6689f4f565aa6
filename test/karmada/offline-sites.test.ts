import test from 'ava';
import { CLUSTERS, condition, find, GROUPS, items, labelledNodes, reasonOf } from '../controller/support.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { deployment, policyFor } from '../harness/manifests.js';
import { addNode, playKubelets, setNodeReady } from '../harness/nodes.js';
import { applyExample, deploymentPath, readyCount, runningPods, untilPods } from './group-support.js';

let lab: Lab;

test.before(async () => {
  // Pods without the example's tolerations are then evicted in one second, and not in five minutes.
  lab = await Lab.withKarmada({
    failover: true,
    host: { apiServerFlags: { 'default-unreachable-toleration-seconds': 1 } },
  });
  playKubelets(lab.host);
  for (const name of ['beijing-1', 'beijing-2', 'beijing-3', 'hangzhou-1', 'island-1'])
    await addNode(lab.host, name, { location: name.split('-')[0] });
  await applyExample(lab, 'groups');
  await applyExample(lab, 'offline-site');
  await lab.untilClustersReady('beijing', 'hangzhou', 'island');
});
test.after.always(() => lab?.stop());

const clusterOf = (name: string) => lab.karmada.read(`${CLUSTERS}/${name}`);
const taintsOf = (name: string) => async () =>
  ((await clusterOf(name)).spec.taints ?? []).map((it) => `${it.key}:${it.effect}`);
const web = () => readyCount(lab, 'default', 'web');
const webPods = () =>
  Promise.all(['beijing', 'hangzhou'].map((it) => runningPods(lab.host, `${it}--default`)));
const bindingOf = (name: string) =>
  lab.karmada.read(`/apis/work.karmada.io/v1alpha2/namespaces/default/resourcebindings/${name}-deployment`);

test.serial("by default an offline site's workloads stay put, and resume without a restart", async (t) => {
  const kiosk = deployment('default', 'kiosk', { replicas: 2 });
  await lab.karmada.apply(kiosk, policyFor(kiosk, ['island']));
  const before = await untilPods(lab.host, 'island--default', 2);
  const control = {
    metadata: { name: 'control' },
    spec: { ...kiosk.spec.template.spec, nodeName: 'island-1' },
  };
  await lab.host.client.text({ method: 'POST', path: '/api/v1/namespaces/default/pods', body: control });

  await setNodeReady(lab.host, 'island-1', false);
  await settlesTo(t, taintsOf('island'), ['edgegroups.dev/nodes-not-ready:NoSchedule']);
  await settlesTo(t, () => reasonOf(lab.karmada, `${CLUSTERS}/island`, 'NodesReady'), 'NotEnoughNodes');
  await eventually(
    'the host to evict a pod without the tolerations',
    async () => (await items(lab.host, '/api/v1/namespaces/default/pods')).length === 0,
  );
  t.is(condition(await clusterOf('island'), 'Ready').status, 'True');
  const late = deployment('default', 'late');
  await lab.karmada.apply(late, policyFor(late, ['island']));
  await eventually(
    'Karmada to hold the new workload back',
    async () => condition(await bindingOf('late'), 'Scheduled').status === 'False',
  );

  await setNodeReady(lab.host, 'island-1', true);
  await untilPods(lab.host, 'island--default', 1, 'app=late');
  await settlesTo(t, taintsOf('island'), []);
  await settlesTo(t, () => reasonOf(lab.karmada, `${GROUPS}/island`), 'Ready');
  t.deepEqual((await bindingOf('kiosk')).spec.clusters, [{ name: 'island', replicas: 2 }]);
  t.deepEqual(await runningPods(lab.host, 'island--default', 'app=kiosk'), before);
});

test.serial(
  'with the example policy, replicas move, the old copy goes, and the counts are right',
  async (t) => {
    await applyExample(lab, 'failover');
    await applyExample(lab, 'app');
    await settlesTo(t, web, '8/8 of 8');
    t.truthy(await find(lab.host, deploymentPath('hangzhou--default', 'web')));
    // Or the host itself would evict it, a second after it has tainted the node.
    const tolerations = [{ key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute' }];
    const local = deployment('default', 'local', { podSpec: { tolerations } });
    const clusterTolerations = [
      { key: 'edgegroups.dev/failover', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 600 },
    ];
    await lab.karmada.apply(
      local,
      policyFor(local, [], undefined, {
        placement: { clusterAffinity: { clusterNames: ['hangzhou'] }, clusterTolerations },
      }),
    );
    const tolerant = await untilPods(lab.host, 'hangzhou--default', 1, 'app=local');
    await setNodeReady(lab.host, 'hangzhou-1', false);
    await untilPods(lab.host, 'beijing--default', 8);
    await settlesTo(t, () => find(lab.host, deploymentPath('hangzhou--default', 'web')), undefined);
    await settlesTo(t, web, '8/8 of 8');
    t.deepEqual(await runningPods(lab.host, 'hangzhou--default', 'app=local'), tolerant);
    await setNodeReady(lab.host, 'hangzhou-1', true);
    await settlesTo(t, taintsOf('hangzhou'), []);
  },
);

// Last, with the policy still in place: a failover soon after an outage can take a minute longer.
test.serial(
  'an outage of this service evicts nothing, even if it returns before it can read the host',
  async (t) => {
    const [pods, { spec }] = [await webPods(), await bindingOf('web')];
    const nodesReady = condition(await clusterOf('beijing'), 'NodesReady');

    await lab.service.daemon.stop();
    await settlesTo(t, taintsOf('hangzhou'), ['cluster.karmada.io/not-ready:NoSchedule']);
    await lab.host.apiServer.stop();
    lab.service.daemon.start();
    await settlesTo(t, () => reasonOf(lab.karmada, `${GROUPS}/hangzhou`), 'HostUnreachable');
    await lab.host.restartApiServer();
    for (const name of ['beijing', 'hangzhou']) await settlesTo(t, taintsOf(name), []);
    await settlesTo(t, () => reasonOf(lab.karmada, `${GROUPS}/hangzhou`), 'Ready');

    t.deepEqual(condition(await clusterOf('beijing'), 'NodesReady'), nodesReady);
    t.deepEqual(await labelledNodes(lab.host, 'hangzhou'), ['hangzhou-1']);
    t.deepEqual((await bindingOf('web')).spec.clusters, spec.clusters);
    t.deepEqual(await webPods(), pods);
  },
);
