import test from 'ava';
import {
  CLUSTERS,
  condition,
  create,
  find,
  GROUPS,
  imageOverride,
  labelledNodes,
  labelNode,
  names,
  patch,
  reasonOf,
  SETS,
} from '../controller/support.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { deployment, nodeGroup, policyFor } from '../harness/manifests.js';
import { addNode, playKubelets, setNodeReady } from '../harness/nodes.js';
import { applyExample, deploymentPath, describeGroup, runningPods, untilPods } from './group-support.js';

let lab: Lab;

test.before(async () => {
  lab = await Lab.withKarmada();
  playKubelets(lab.host);
  await addNode(lab.host, 'n1', { store: '1', country: 'china' });
  await addNode(lab.host, 'n2', { store: '2' });
  await addNode(lab.host, 'gpu-ai', { gpu: 'true', team: 'ai', country: 'china' });
  await addNode(lab.host, 'gpu-other', { gpu: 'true', country: 'china' });
  await addNode(lab.host, 'cpu-ai', { team: 'ai' });
  await applyExample(lab, 'stores');
});
test.after.always(() => lab?.stop());

const deployed = (group: string, name: string) => lab.host.read(deploymentPath(`${group}--default`, name));
const imageIn = (group: string, name: string) => async () =>
  (await deployed(group, name)).spec.template.spec.containers[0].image;

function deploy(name: string, group: string, options = {}) {
  const workload = deployment('default', name, options);
  return lab.karmada.apply(workload, policyFor(workload, [group]));
}

test.serial("a new site's first node gets it a Cluster and its application", async (t) => {
  await untilPods(lab.host, 'store-1--default', 1);
  await addNode(lab.host, 'n17', { store: 'East_17' });
  const [name] = await eventually('its Cluster', async () => {
    const found = await names(lab.karmada, CLUSTERS, 'store=East_17');
    return found.length > 0 && found;
  });
  t.regex(name, /^store-east-17-[0-9a-f]{6}$/);
  t.regex((await untilPods(lab.host, `${name}--default`, 1))[0], /^n17 /);
  t.deepEqual((await deployed(name, 'till')).spec.template.spec.containers[0].args, [`--store=${name}`]);
  t.is((await lab.karmada.read(`${CLUSTERS}/${name}`)).spec.resourceModels, undefined);
  await settlesTo(t, async () => (await lab.karmada.read(`${SETS}/stores`)).status.readyGroups, 3);
});

test.serial('one store takes a canary, and keeps it when the template changes', async (t) => {
  const canary = { op: 'add', path: '/spec/overrides/-', value: imageOverride('canary', 'Tag', '2.0') };
  await lab.karmada.kubectl('patch', 'nodegroup', 'store-2', '--type=json', '-p', JSON.stringify([canary]));
  await lab.karmada.kubectl('label', 'nodegroup', 'store-2', 'canary=true');
  await patch(lab.karmada, `${SETS}/stores`, { spec: { template: { spec: { region: 'east' } } } });
  await settlesTo(t, async () => (await lab.karmada.read(`${CLUSTERS}/store-2`)).spec.region, 'east');
  await settlesTo(t, imageIn('store-2', 'till'), 'example.com/till:2.0');
  t.is(await imageIn('store-1', 'till')(), 'example.com/till:1.0');
  t.deepEqual(await names(lab.karmada, CLUSTERS, 'canary=true'), ['store-2']);
});

test.serial(
  'the higher priority wins a field, other fields combine, and only a hard override reaches inside',
  async (t) => {
    await applyExample(lab, 'overrides');
    await deploy('model', 'ai');
    await settlesTo(t, imageIn('ai', 'model'), 'mirror.example.com/app:cuda');
    t.deepEqual(await labelledNodes(lab.host, 'ai'), ['gpu-ai']);
    t.like((await deployed('ai', 'model')).metadata, {
      generation: 1,
      annotations: { 'example.com/team': 'ai', 'example.com/scope': undefined },
    });
    await settlesTo(t, imageIn('store-1', 'till'), 'mirror.example.com/till:1.0');
    t.is(await imageIn('store-2', 'till')(), 'example.com/till:2.0');
  },
);

test.serial('with equal priorities nothing new is deployed, and what runs still scales', async (t) => {
  const setPriority = (value: number) =>
    lab.karmada.client.text({
      method: 'PATCH',
      path: `${GROUPS}/ai`,
      headers: { 'content-type': 'application/json-patch+json' },
      body: [{ op: 'replace', path: '/spec/overrides/0/priority', value }],
    });
  const both = /ai\/tag and gpu\/tag both have priority 5/;
  await setPriority(5);
  await settlesTo(t, () => reasonOf(lab.karmada, `${GROUPS}/ai`, 'OverridesValid'), 'Conflict');
  t.regex(condition(await lab.karmada.read(`${GROUPS}/ai`), 'OverridesValid').message, both);
  await deploy('late', 'ai');
  await eventually("the workload's status to name both", async () =>
    both.test(JSON.stringify((await lab.karmada.read(deploymentPath('default', 'late'))).status)),
  );
  t.is(await find(lab.host, deploymentPath('ai--default', 'late')), undefined);
  t.regex(await describeGroup(lab, 'ai'), /FAILED WORK.*\nDeployment default\/late .*ai\/tag and gpu\/tag/);
  await lab.karmada.kubectl('scale', 'deployment', 'model', '--replicas=2');
  await untilPods(lab.host, 'ai--default', 2, 'app=model');
  t.is(await imageIn('ai', 'model')(), 'mirror.example.com/app:cuda');

  await setPriority(10);
  await settlesTo(t, imageIn('ai', 'late'), 'mirror.example.com/app:nightly');
  t.is((await deployed('ai', 'late')).metadata.generation, 1);
});

test.serial('a hard override that covers part of a group is reported', async (t) => {
  await create(lab.karmada, GROUPS, nodeGroup('border', { nodeNames: ['n1', 'n2'] }));
  const message = async () => condition(await lab.karmada.read(`${GROUPS}/border`), 'OverridesValid').message;
  await settlesTo(t, message, 'the hard override china/mirror covers only 1 of the 2 nodes of border');
});

test.serial('a higher priority wins a field that a lower one removes', async (t) => {
  const edit = (operator: string, value?: number) => ({
    plaintext: [{ path: '/spec/revisionHistoryLimit', operator, value }],
  });
  const overrides = [
    { name: 'low', priority: -1, overriders: edit('remove') },
    {
      name: 'high',
      priority: 3,
      kinds: [{ apiVersion: 'apps/v1', kind: 'Deployment' }],
      overriders: edit('replace', 3),
    },
  ];
  await create(lab.karmada, GROUPS, nodeGroup('edits', { nodeNames: ['cpu-ai'], overrides }));
  await deploy('edited', 'edits');
  await settlesTo(t, async () => (await deployed('edits', 'edited')).spec.revisionHistoryLimit, 3);
});

test.serial('pods on a node that has moved keep running, and describe says what is wrong', async (t) => {
  t.regex(
    await eventually(
      'health',
      async () => /No problems found[^]*/.exec(await describeGroup(lab, 'store-1'))?.[0],
    ),
    /Deployment default\/till +1\/1 +Healthy +n1/,
  );
  const before = await runningPods(lab.host, 'store-1--default');
  await addNode(lab.host, 'n1b', { store: '1', country: 'china' });
  await deploy('huge', 'store-1', { cpu: '64' });
  await eventually('its Deployment', () => deployed('store-1', 'huge'));
  await labelNode(lab.host, 'n1', { store: null });
  await settlesTo(t, async () => (await lab.karmada.read(`${GROUPS}/store-1`)).status.strayPods, 1);
  t.deepEqual(await runningPods(lab.host, 'store-1--default'), before);
  await setNodeReady(lab.host, 'n1b', false);
  const report = await eventually('the report', async () => {
    const it = JSON.parse(await describeGroup(lab, 'store-1', '-o', 'json'));
    return /Unschedulable/.test(it.pendingPods[0].reason) && it.events[0].reason === 'NotEnoughNodes' && it;
  });
  t.like(report, {
    unread: [],
    nodes: [{ name: 'n1b', ready: false }],
    workloads: [
      { name: 'huge', readyPods: 0 },
      { name: 'till', nodes: ['n1'] },
    ],
    strayPods: [{ namespace: 'default', node: 'n1' }],
    overrides: [{ source: 'china', name: 'mirror', priority: 100 }, { name: 'store-name' }],
  });
  const text = await describeGroup(lab, 'store-1');
  t.log(text);
  t.regex(text, /Problems:\n {2}- NotEnoughNodes: 0 of 1 nodes are Ready/);
  t.true(text.split('\n').length <= 40);
  await t.throwsAsync(describeGroup(lab, 'store-99'), { message: /no NodeGroup named "store-99"/ });
});

test.serial('describe still says what it can when the host is down', async (t) => {
  await lab.host.apiServer.stop();
  const text = await describeGroup(lab, 'store-1');
  t.regex(text, /Could not read:\n {2}- nodes and pods on edge: /);
  t.regex(text, /Deployment default\/till +\?\/1/);
});
