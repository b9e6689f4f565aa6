// Two replicas on real Karmada. Each fault strikes while workloads are created, scaled and deleted.
import test from 'ava';
import { seeded } from '../../bench/measure.js';
import { BINDINGS } from '../../src/kube/karmada/bindings.js';
import { WORKS } from '../../src/kube/karmada/works.js';
import { LEASES } from '../../src/kube/leader-election.js';
import { DEPLOYMENTS } from '../../src/kube/resources.js';
import { sleep } from '../../src/util/waiting.js';
import { Faults } from '../faults/faults.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { BY_FREE_ROOM, deployment, namespace, policyFor } from '../harness/manifests.js';
import { playKubelets } from '../harness/nodes.js';
import { addSites, podsOn, podUids, runningBySite, untilSchedulable } from './sites.js';

const GROUPS = ['beijing', 'hangzhou'];
const random = seeded(8);
let lab: Lab;
let faults: Faults;
let steadyPods: string[];

test.before(async (t) => {
  lab = await Lab.withKarmada({ service: false });
  await addSites(lab);
  playKubelets(lab.host);
  faults = await Faults.prepare(lab);
  const steady = deployment('shop', 'steady', { replicas: 8 });
  const everyDeployment = { resourceSelectors: [{ apiVersion: 'apps/v1', kind: 'Deployment' }] };
  await lab.karmada.kubectl('apply', '-f', 'examples/groups.yaml');
  await untilSchedulable(lab, GROUPS);
  await lab.karmada.apply(
    namespace('shop'),
    policyFor(steady, GROUPS, BY_FREE_ROOM, everyDeployment),
    steady,
  );
  await settlesTo(t, () => runningBySite(lab.host, 'steady'), { beijing: 6, hangzhou: 2 });
  steadyPods = await podUids(lab.host, 'steady');
});
test.after.always(() => lab?.stop());

// No name is used twice. Kubernetes' own garbage collector misses a deletion if the name is taken again
// while it cannot watch, and leaves the old ReplicaSet running.
const lives = Array(10).fill(0);

async function changeSomething() {
  const app = Math.floor(random() * lives.length);
  const name = `app-${app}-${lives[app]}`;
  const replicas = Math.floor(random() * 8);
  const { client } = lab.karmada;
  if (replicas > 5) await client.remove(DEPLOYMENTS, { namespace: 'shop', name }).then(() => lives[app]++);
  else await client.apply(DEPLOYMENTS, deployment('shop', name, { replicas: replicas + 1 }));
}

/** Where Karmada and the host disagree: an object lost, orphaned or doubled, or a status that is untrue. */
async function disagreements() {
  const [templates, onHost, pods] = await Promise.all([
    lab.karmada.client.list(DEPLOYMENTS),
    lab.host.client.list(DEPLOYMENTS),
    podsOn(lab.host),
  ]);
  const names = new Set(
    [...templates, ...onHost, ...pods].map(({ metadata }) => metadata.labels?.app ?? metadata.name),
  );
  return [...names].flatMap((name) => {
    const template = templates.find(({ metadata }) => metadata.name === name);
    const copies = onHost.filter(({ metadata }) => metadata.name === name);
    const counts = {
      wanted: template?.spec.replicas,
      reportedReady: template?.status.readyReplicas,
      onHost: copies.reduce((sum, { spec }) => sum + spec.replicas, 0),
      running: pods.filter(
        ({ metadata, status }) => metadata.labels.app === name && status.phase === 'Running',
      ).length,
    };
    return template && new Set(Object.values(counts)).size === 1 ? [] : [{ name, ...counts }];
  });
}

const receipts = () =>
  lab.karmada.client.list(LEASES, { namespace: 'karmada-system', labelSelector: 'edgegroups.dev/group' });
const orphansRemoved = async () =>
  (await lab.karmada.read('/api/v1/namespaces/default/events?fieldSelector=reason=OrphanRemoved')).items;

/** Sends a Deployment to beijing while Karmada's watch is silent, and returns once its copy is there. */
async function sendUnseen(name: string, policy = {}) {
  const app = deployment('shop', name);
  await lab.karmada.apply(policyFor(app, ['beijing'], undefined, policy));
  faults.replicas.gatewayRelay.silenceStreams();
  await lab.karmada.client.create(DEPLOYMENTS, app);
  await eventually('its copy', () => lab.host.client.find(DEPLOYMENTS, { namespace: 'beijing--shop', name }));
  return app;
}

test('a copy whose Work goes before Karmada has seen it is removed, with no replica there to witness that', async (t) => {
  // If Karmada happens to renew its watch in between, it deletes the copy itself.
  let attempt = 0;
  const { message } = await eventually(
    'a copy that Karmada leaves behind',
    async () => {
      const { metadata } = await sendUnseen(`brief-${attempt++}`);
      for (const { daemon } of faults.replicas.all) await daemon.stop('SIGKILL');
      await lab.karmada.client.remove(DEPLOYMENTS, metadata);
      await sleep(3000);
      await Promise.all(faults.replicas.all.map((replica) => replica.restart()));
      await settlesTo(t, disagreements, []);
      return (await orphansRemoved())[0];
    },
    300,
  );
  t.regex(message, /^removed Deployment beijing--shop\/brief-\d+, whose Work went/);
});

test('a copy that its policy preserves stays, seen or not', async (t) => {
  const { metadata } = await sendUnseen('preserved', { preserveResourcesOnDeletion: true });
  const address = { namespace: 'beijing--shop', name: metadata.name };
  const { uid } = (await lab.host.client.get(DEPLOYMENTS, address)).metadata;
  await lab.karmada.client.remove(DEPLOYMENTS, metadata);
  await eventually('its Work to go', async () =>
    (await lab.karmada.client.list(WORKS)).every((work) => !work.metadata.name.startsWith('preserved')),
  );
  await settlesTo(t, receipts, []);
  t.is((await lab.host.client.get(DEPLOYMENTS, address)).metadata.uid, uid);
  await lab.host.client.remove(DEPLOYMENTS, address);
});

test('a Work that outlives its binding is removed, with its copy', async (t) => {
  // Karmada leaves such a Work only by chance, so the test makes it: a second one, which its cache does not hold.
  const app = deployment('shop', 'overlooked');
  await lab.karmada.apply(app, policyFor(app, ['beijing']));
  const { metadata, spec } = await eventually('its Work', async () =>
    (await lab.karmada.client.list(WORKS)).find((it) => it.metadata.name.startsWith('overlooked')),
  );
  await settlesTo(t, disagreements, []);
  await lab.karmada.client.remove(DEPLOYMENTS, app.metadata);
  await eventually(
    'its binding to go',
    async () =>
      !(await lab.karmada.client.find(BINDINGS, { namespace: 'shop', name: 'overlooked-deployment' })),
  );
  const { name, labels, annotations, finalizers } = metadata;
  const stray = { namespace: 'karmada-es-hangzhou', name };
  await lab.karmada.client.create(WORKS, { metadata: { ...stray, labels, annotations, finalizers }, spec });
  await settlesTo(t, () => lab.karmada.client.find(WORKS, stray), undefined);
  await settlesTo(t, disagreements, []);
});

const KARMADA_RESTARTS = 'Karmada’s API server restarts';
const RECOVERY_SECONDS = 60;

for (const [fault, strike] of Object.entries({
  'the leader is killed': () => faults.killLeader(),
  'both replicas restart in turn': () => faults.restartInTurn(),
  'everything stops for two minutes': () => faults.stopAll(120_000),
  'the host’s API server restarts': () => faults.restartHost(),
  [KARMADA_RESTARTS]: () => faults.restartKarmada(),
  'etcd is compacted': () => faults.compactEtcd(),
  'the watches of the host go silent': () => faults.silenceWatches(),
  'Karmada’s watches of the groups go silent': () => faults.replicas.gatewayRelay.silenceStreams(),
  'the certificate rotates': () => faults.rotateCertificate(),
  'the host’s token rotates': () => faults.rotateToken(GROUPS),
})) {
  test(`Karmada and the host agree within a minute after ${fault}`, async (t) => {
    const stop = new AbortController();
    const refusals: string[] = [];
    let isKarmadaDown = false;
    const churn = (async () => {
      while (await sleep(250, stop.signal)) {
        const mayFail = isKarmadaDown;
        await changeSomething().catch((error) => mayFail || isKarmadaDown || refusals.push(error.message));
      }
    })();
    await sleep(1500);
    isKarmadaDown = fault === KARMADA_RESTARTS;
    await strike();
    isKarmadaDown = false;
    await faults.replicas.untilAllServe();
    const endedAt = performance.now();
    const secondsSince = () => (performance.now() - endedAt) / 1000;
    await sleep(3000);
    stop.abort();
    await churn;
    t.deepEqual(refusals, []);
    await settlesTo(t, disagreements, [], RECOVERY_SECONDS - secondsSince());
    t.log(`agreed after ${secondsSince().toFixed(0)} s`);
    t.deepEqual(await podUids(lab.host, 'steady'), steadyPods);
    t.deepEqual(Object.keys(await runningBySite(lab.host)).sort(), GROUPS);
  });
}
