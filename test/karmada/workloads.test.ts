// Each file of examples/workloads/, applied as it stands.
import test from 'ava';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { playKubelets } from '../harness/nodes.js';
import { addSites, groupOf, podsOn, runningBySite, SITES, untilSchedulable } from './sites.js';

const GROUPS = ['beijing', 'hangzhou', 'shanghai'];
let lab: Lab;

const apply = (name: string) => lab.karmada.kubectl('apply', '-f', `examples/workloads/${name}.yaml`);
const rolledOut = (workload: string) =>
  lab.karmada.kubectl('rollout', 'status', '-n', 'shop', workload, '--timeout=120s');

test.before(async () => {
  lab = await Lab.withKarmada();
  await addSites(lab, { ...SITES, shanghai: 2, ungrouped: 1 });
  playKubelets(lab.host);
  await lab.karmada.kubectl('apply', '-f', 'examples/groups.yaml');
  await apply('00-setup');
  await untilSchedulable(lab, GROUPS);
  // The first job is due at the next full minute, and the other tests fill the wait.
  await apply('cronjob');
});
test.after.always(() => lab?.stop());

for (const [example, workload, expected] of [
  ['duplicated', 'deployment/till', { beijing: 2, hangzhou: 2, shanghai: 2 }],
  ['static-weights', 'deployment/search', { beijing: 4, hangzhou: 2, shanghai: 2 }],
  ['aggregated', 'deployment/batch', { beijing: 5 }],
  ['spread', 'deployment/cache', { beijing: 1, shanghai: 1 }],
  ['cluster-policy', 'deployment/audit', { beijing: 1, hangzhou: 1, shanghai: 1 }],
  ['override-policy', 'deployment/menu', { beijing: 1, hangzhou: 1 }],
  ['daemonset', 'daemonset/agent', { beijing: 3, hangzhou: 1 }],
  ['statefulset', 'statefulset/db', { beijing: 2, hangzhou: 2, shanghai: 2 }],
] as const) {
  test(`${example}: the pods run where the policy says`, async (t) => {
    await apply(example);
    await settlesTo(t, () => runningBySite(lab.host, workload.split('/')[1]), expected);
    await rolledOut(workload);
  });
}

test('override-policy: only one site gets the other tag', async (t) => {
  const images = async () =>
    Object.fromEntries(
      (await podsOn(lab.host, 'menu')).map((pod) => [groupOf(pod), pod.spec.containers[0].image]),
    );
  await settlesTo(t, images, { beijing: 'nginx:1.27', hangzhou: 'nginx:1.28' });
});

async function addressesBehind(namespace: string, service: string) {
  const { items } = await lab.host.get(
    'endpointslices',
    '-n',
    namespace,
    '-l',
    `kubernetes.io/service-name=${service}`,
  );
  return items
    .flatMap(({ endpoints }) => endpoints ?? [])
    .flatMap(({ addresses }) => addresses)
    .sort();
}

async function addressesOf(app: string, group: string) {
  return (await podsOn(lab.host, app))
    .filter((pod) => groupOf(pod) === group)
    .map((pod) => pod.status.podIP)
    .sort();
}

test('statefulset: a Service’s short name reaches only its own group’s pods', async (t) => {
  // Cluster DNS resolves a short name in the pod's own namespace.
  for (const group of GROUPS) {
    const own = await addressesOf('db', group);
    t.is(own.length, 2);
    await settlesTo(t, () => addressesBehind(`${group}--shop`, 'db'), own);
  }
});

test('dependencies: a ConfigMap, a Secret and a claim follow the Deployment', async (t) => {
  const volume = (name: string) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name },
    spec: {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '1Gi' },
      hostPath: { path: `/mnt/${name}` },
    },
  });
  await lab.host.apply(volume('one'), volume('two'));
  await apply('dependencies');
  await settlesTo(t, () => runningBySite(lab.host, 'stock'), { beijing: 1, hangzhou: 1 });
  const arrived = async () =>
    (await lab.host.get('configmaps,secrets,pvc', '-A', '--field-selector=metadata.name=stock')).items.map(
      (it) => `${it.kind} ${groupOf(it)}`,
    );
  await settlesTo(
    t,
    arrived,
    ['ConfigMap', 'Secret', 'PersistentVolumeClaim'].flatMap((kind) => [
      `${kind} beijing`,
      `${kind} hangzhou`,
    ]),
  );
});

test('service-export: hangzhou reaches the pods of beijing', async (t) => {
  await apply('service-export-crds');
  for (const name of ['beijing', 'hangzhou']) {
    await eventually(`the APIs of ${name}`, async () =>
      /serviceexports[^]*serviceimports/.test(
        await lab.karmada.kubectl('get', 'cluster', name, '-o', 'yaml'),
      ),
    );
  }
  await apply('service-export');
  await settlesTo(t, () => runningBySite(lab.host, 'prices'), { beijing: 2 });
  await settlesTo(
    t,
    () => addressesBehind('hangzhou--shop', 'derived-prices'),
    await addressesOf('prices', 'beijing'),
  );
  t.is((await lab.host.get('service', 'derived-prices', '-n', 'hangzhou--shop')).spec.ports[0].port, 80);
});

test('cronjob: its jobs run inside each group', async (t) => {
  await settlesTo(t, () => runningBySite(lab.host, 'report'), { beijing: 1, hangzhou: 1, shanghai: 1 });
  await settlesTo(
    t,
    async () => (await lab.karmada.get('cronjob', 'report', '-n', 'shop')).status.active?.length,
    3,
  );
});
