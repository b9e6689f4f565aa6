// What only real Karmada can show about the gateway: how it reads, compares and rewrites what it has sent.
import test from 'ava';
import { sleep } from '../../src/util/waiting.js';
import { openCrd } from '../harness/bare-karmada.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { deployment, namespace, nodeGroup, podTemplate, policyFor } from '../harness/manifests.js';
import { addNode, playKubelets } from '../harness/nodes.js';
import { AT_REST_MS, SETTLING_MS } from './sites.js';

const GROUPS = ['beijing', 'hangzhou'];
const tolerating = (key: string) => ({ tolerations: [{ key, operator: 'Exists' }] });
let lab: Lab;

test.before(async () => {
  lab = await Lab.withKarmada();
  for (const location of GROUPS) await addNode(lab.host, `${location}-1`, { location });
  playKubelets(lab.host);
  await eventually('the NodeGroup CRD', () =>
    lab.karmada.apply(...GROUPS.map((it) => nodeGroup(it, tolerating('old')))),
  );
  await lab.untilClustersReady(...GROUPS);
  await lab.karmada.apply(namespace('shop'));
});
test.after.always(() => lab?.stop());

const clusterPolicyFor = ({ apiVersion, kind, metadata: { name } }, clusterNames: string[]) => ({
  ...policyFor({ apiVersion, kind, metadata: { name } }, clusterNames),
  kind: 'ClusterPropagationPolicy',
});

async function untilWorksApplied() {
  await eventually('every Work to be applied', async () => {
    const { items } = await lab.karmada.read('/apis/work.karmada.io/v1alpha1/works');
    const failed = items.find(
      (work) => !work.status?.conditions?.some((it) => it.type === 'Applied' && it.status === 'True'),
    );
    if (failed)
      throw new Error(
        `${failed.metadata.namespace}/${failed.metadata.name}: ${JSON.stringify(failed.status)}`,
      );
    return true;
  });
}

test('editing a group rolls no pods and breaks no Job; the next template takes up the edit', async (t) => {
  const web = deployment('shop', 'web', { podSpec: { nodeSelector: { location: 'beijing' } } });
  const template = podTemplate('once', { restartPolicy: 'Never' });
  const job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { namespace: 'shop', name: 'once' },
    spec: { template },
  };
  await lab.karmada.apply(web, job, policyFor(web, ['beijing']), policyFor(job, ['beijing']));
  const onHost = () => lab.host.read('/apis/apps/v1/namespaces/beijing--shop/deployments/web');
  const jobOnHost = () => lab.host.read('/apis/batch/v1/namespaces/beijing--shop/jobs/once');
  const { spec } = await eventually('the Deployment', onHost);
  await eventually('the Job', jobOnHost);
  t.deepEqual(spec.template.spec.nodeSelector, {
    location: 'beijing',
    'group.edgegroups.dev/beijing': 'true',
  });
  t.deepEqual(spec.template.spec.tolerations, tolerating('old').tolerations);

  await lab.karmada.apply(nodeGroup('beijing', tolerating('new')));
  await lab.karmada.kubectl('scale', '-n', 'shop', 'deployment/web', '--replicas=2');
  await lab.karmada.kubectl('label', '-n', 'shop', 'job/once', 'seen=yes');
  await settlesTo(t, async () => (await onHost()).spec.replicas, 2);
  await settlesTo(t, async () => (await jobOnHost()).metadata.labels.seen, 'yes');
  t.deepEqual((await onHost()).spec.template, spec.template);

  await lab.karmada.kubectl('set', 'image', '-n', 'shop', 'deployment/web', 'app=app:2');
  await settlesTo(
    t,
    async () => (await onHost()).spec.template.spec.tolerations,
    tolerating('new').tolerations,
  );
});

test('a NodePort Service applies in every group, and each keeps its port', async (t) => {
  const spec = { type: 'NodePort', selector: { app: 'web' }, ports: [{ port: 80, nodePort: 30080 }] };
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { namespace: 'shop', name: 'web' }, spec };
  await lab.karmada.apply(service, policyFor(service, GROUPS));
  const read = () =>
    Promise.all(GROUPS.map((it) => lab.host.read(`/api/v1/namespaces/${it}--shop/services/web`)));
  const portsOf = (services) => services.map((it) => it.spec.ports[0].nodePort);
  const ports = portsOf(await eventually('both Services', read));
  t.is(ports.filter((port) => port === 30080).length, 1);

  await lab.karmada.kubectl('label', '-n', 'shop', 'service/web', 'seen=yes');
  await eventually('the label', async () => (await read()).every((it) => it.metadata.labels.seen));
  t.deepEqual(portsOf(await read()), ports);
});

test('a CRD in two groups can be upgraded, and dropped by one without loss', async (t) => {
  const crd = openCrd('example.dev/v1', 'Widget');
  const widget = {
    apiVersion: 'example.dev/v1',
    kind: 'Widget',
    metadata: { namespace: 'shop', name: 'one' },
  };
  await lab.karmada.apply(crd, clusterPolicyFor(crd, GROUPS));
  const onHost = () =>
    lab.host.read(`/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`);
  const claimers = async () =>
    Object.keys((await onHost()).metadata.labels).flatMap((it) => it.split('claim.edgegroups.dev/')[1] ?? []);
  await settlesTo(t, claimers, GROUPS);
  await eventually('the kind', () => lab.group('hangzhou').apply(widget));
  const upgradeTo = async (shortName: string) => {
    await lab.karmada.apply({
      ...crd,
      spec: { ...crd.spec, names: { ...crd.spec.names, shortNames: [shortName] } },
    });
    await settlesTo(t, async () => (await onHost()).spec.names.shortNames, [shortName]);
    await untilWorksApplied();
  };
  await upgradeTo('wd');

  await lab.karmada.apply(clusterPolicyFor(crd, ['hangzhou']));
  await settlesTo(t, claimers, ['hangzhou']);
  await upgradeTo('wdg');
  t.is((await lab.host.read('/apis/example.dev/v1/namespaces/hangzhou--shop/widgets/one')).kind, 'Widget');

  await lab.karmada.apply(clusterPolicyFor(crd, GROUPS));
  await settlesTo(t, claimers, GROUPS);
});

test('a shared kind without generations follows its template, in groups and on the host', async (t) => {
  const storage = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'fast' },
    provisioner: 'example.dev/disk',
  };
  await lab.karmada.apply(storage, clusterPolicyFor(storage, [...GROUPS, 'edge']));
  const onHost = () => lab.host.read('/apis/storage.k8s.io/v1/storageclasses/fast');
  await eventually('the claims', async () => {
    const { labels } = (await onHost()).metadata;
    return GROUPS.every((it) => labels[`claim.edgegroups.dev/${it}`]);
  });
  await lab.karmada.apply({ ...storage, allowVolumeExpansion: true });
  await settlesTo(t, async () => (await onHost()).allowVolumeExpansion, true);
  await untilWorksApplied();
});

test('at rest Karmada writes nothing through the gateway', async (t) => {
  const count = (verb: string) => lab.service.metric('edgegroups_gateway_requests_total', { verb });
  const writes = () => Promise.all(['create', 'update', 'patch', 'delete', 'deletecollection'].map(count));
  await untilWorksApplied();
  await sleep(SETTLING_MS);
  const [before, reads] = [await writes(), await count('get')];
  await sleep(AT_REST_MS);
  t.deepEqual(await writes(), before);
  t.true((await count('get')) > reads, "Karmada's health checks went on");
});
