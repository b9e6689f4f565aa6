// The hooks under real Karmada, over two groups of the host and an ordinary member cluster, `plain`.
import { setTimeout as sleep } from 'node:timers/promises';
import test from 'ava';
import _ from 'lodash';
import { hostNamespaceOf } from '../../src/api/names.js';
import { ControlPlane } from '../harness/control-plane.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { namespace, nodeGroup, podTemplate, policyFor } from '../harness/manifests.js';
import { addNode, playKubelets, runningStatus } from '../harness/nodes.js';
import { conditionOf, verdictsOf } from '../interpreter/calls.js';
import { template, type Kind } from '../interpreter/workloads.js';
import { AT_REST_MS, SETTLING_MS } from './sites.js';

const GROUPS = ['beijing', 'hangzhou'];
const ALL = [...GROUPS, 'plain'];
const WAIT = '--timeout=120s';

let lab: Lab;
let plain: ControlPlane;

/** The image says what a pod does. Those that are stuck in hangzhou stay Pending there. */
function statusOf(pod) {
  const { image } = pod.spec.containers[0];
  if (image === 'stuck-in-hangzhou' && pod.spec.nodeName === 'hangzhou-1') return undefined;
  if (image === 'fails') return { phase: 'Failed' };
  return image === 'succeeds' ? { phase: 'Succeeded' } : runningStatus(pod);
}

test.before(async () => {
  lab = await Lab.withKarmada({ schedulerFlags: { 'enable-scheduler-estimator': false } });
  plain = await ControlPlane.start(lab.sandbox, 'plain', { controllers: true, scheduler: true });
  for (const group of GROUPS)
    await addNode(lab.host, `${group}-1`, { location: group }, { allocatable: { cpu: '32' } });
  await addNode(plain, 'plain-1');
  for (const api of [lab.host, plain]) playKubelets(api, statusOf);
  await lab.programs.join(plain);
  await lab.karmada.apply(...GROUPS.map((name) => nodeGroup(name)));
  await lab.untilClustersReady(...ALL);
  await lab.karmada.apply(namespace('shop'));
  await eventually('the hooks', () =>
    lab.karmada.get('resourceinterpreterwebhookconfiguration', 'edgegroups'),
  );
});
test.after.always(() => lab?.stop());

const kubectl = (...args: string[]) => lab.karmada.kubectl('-n', 'shop', ...args);
const pathOf = ({ apiVersion, kind, metadata }, namespace = 'shop') =>
  `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/namespaces/${namespace}/${kind.toLowerCase()}s/${metadata.name}`;
const onKarmada = (object) => lab.karmada.read(pathOf(object));
const memberOf = (cluster: string) => (cluster === 'plain' ? plain : lab.host);
const namespaceIn = (cluster: string) => (cluster === 'plain' ? 'shop' : hostNamespaceOf(cluster, 'shop'));
const inMember = (cluster: string, object) => memberOf(cluster).read(pathOf(object, namespaceIn(cluster)));
const inEach = (object, path: string, clusters = ALL) =>
  Promise.all(clusters.map(async (cluster) => _.get(await inMember(cluster, object), path)));
const summaryOf = async (object) => conditionOf(await onKarmada(object), 'GroupsReady').message;
const bindingOf = ({ kind, metadata }) =>
  lab.karmada.read(
    `/apis/work.karmada.io/v1alpha2/namespaces/shop/resourcebindings/${metadata.name}-${kind.toLowerCase()}`,
  );
const patch = (what: string, change) => kubectl('patch', what, '--type=merge', '-p', JSON.stringify(change));

function objectOf(kind: Kind, name: string, spec = {}, image = 'app:1') {
  const object = { ...template(kind, spec), metadata: { namespace: 'shop', name } };
  if (!object.spec.template) return object;
  const pods = podTemplate(name, _.pick(object.spec.template.spec, 'restartPolicy'));
  object.spec.template = _.set(pods, 'spec.containers[0].image', image);
  return kind === 'Job' ? object : _.set(object, 'spec.selector.matchLabels', { app: name });
}

const evenly = (clusterNames: string[]) => ({
  replicaSchedulingType: 'Divided',
  replicaDivisionPreference: 'Weighted',
  weightPreference: { staticWeightList: [{ targetCluster: { clusterNames }, weight: 1 }] },
});
const divide = (object, clusters = ALL) =>
  lab.karmada.apply(object, policyFor(object, clusters, evenly(clusters)));
const duplicate = (object, clusters = ALL) => lab.karmada.apply(object, policyFor(object, clusters));

test('Deployment: wait and rollout status succeed, and fail for one late group', async (t) => {
  const web = objectOf('Deployment', 'web', { replicas: 6 });
  await divide(web);
  await kubectl('wait', '--for=condition=Available', 'deployment/web', WAIT);
  t.regex(await kubectl('rollout', 'status', 'deployment/web', WAIT), /successfully rolled out/);
  t.is(await summaryOf(web), '3 of 3 ready');

  const stuck = objectOf('Deployment', 'web', {}, 'stuck-in-hangzhou').spec.template;
  await patch('deployment/web', { spec: { progressDeadlineSeconds: 5, template: stuck } });
  await t.throwsAsync(kubectl('rollout', 'status', 'deployment/web', WAIT), {
    message: /exceeded its progress deadline/,
  });
  const onlyHangzhou = /^2 of 3 ready; hangzhou: 2\/2, ProgressDeadlineExceeded/;
  await eventually('the other groups to finish', async () => onlyHangzhou.test(await summaryOf(web)));

  const repaired = objectOf('Deployment', 'web', {}, 'app:2').spec.template;
  await patch('deployment/web', { spec: { progressDeadlineSeconds: 600, template: repaired } });
  t.regex(await kubectl('rollout', 'status', 'deployment/web', WAIT), /successfully rolled out/);
  t.deepEqual(await inEach(web, 'status.updatedReplicas'), [2, 2, 2]);
});

test('StatefulSet: rollout status waits for every whole copy, and retained replicas stay', async (t) => {
  const db = objectOf('StatefulSet', 'db', { replicas: 1 });
  await duplicate(_.set(db, ['metadata', 'labels', 'resourcetemplate.karmada.io/retain-replicas'], 'true'));
  await kubectl('rollout', 'status', 'statefulset/db', WAIT);
  await kubectl('wait', '--for=condition=GroupsReady', 'statefulset/db', WAIT);
  const before = (await onKarmada(db)).status;
  t.is(before.currentRevision, before.updateRevision);

  await plain.kubectl('-n', 'shop', 'scale', 'statefulset/db', '--replicas=2');
  await kubectl('set', 'image', 'statefulset/db', 'app=app:2');
  await kubectl('rollout', 'status', 'statefulset/db', WAIT);
  t.deepEqual(await inEach(db, 'status.updatedReplicas'), [1, 1, 2]);
  await settlesTo(t, async () => {
    const { currentRevision, updateRevision } = (await onKarmada(db)).status;
    return [currentRevision === updateRevision, updateRevision === before.updateRevision];
  }, [true, false]);
});

test('DaemonSet: wait and rollout status succeed', async (t) => {
  const agent = objectOf('DaemonSet', 'agent');
  await duplicate(agent);
  await kubectl('wait', '--for=condition=GroupsReady', 'daemonset/agent', WAIT);
  await kubectl('set', 'image', 'daemonset/agent', 'app=app:2');
  t.regex(await kubectl('rollout', 'status', 'daemonset/agent', WAIT), /successfully rolled out/);
  await settlesTo(t, async () => (await onKarmada(agent)).status.numberAvailable, 3);
});

test('Job: wait sees it complete, or fail', async (t) => {
  const good = objectOf('Job', 'good', { parallelism: 3, completions: 6 }, 'succeeds');
  const bad = objectOf('Job', 'bad', { parallelism: 3, completions: 3, backoffLimit: 0 }, 'fails');
  await Promise.all([divide(good), divide(bad)]);
  await kubectl('wait', '--for=condition=Complete', 'job/good', WAIT);
  t.is((await onKarmada(good)).status.succeeded, 6);
  await kubectl('wait', '--for=condition=Failed', 'job/bad', WAIT);
  t.regex(conditionOf(await onKarmada(bad), 'FailureTarget').message, /0\/1, BackoffLimitExceeded/);
  await settlesTo(
    t,
    async () => _.map((await bindingOf(bad)).status.aggregatedStatus, 'health'),
    ALL.map(() => 'Unhealthy'),
  );
});

test('Job: a new division is applied, and the work that it drops is not called complete', async (t) => {
  const long = objectOf('Job', 'long', { parallelism: 4, completions: 4 });
  await divide(long, GROUPS);
  await settlesTo(t, async () => (await onKarmada(long)).status.active, 4);
  await lab.karmada.apply(policyFor(long, ['beijing'], evenly(['beijing'])));
  await settlesTo(
    t,
    async () => _.pick((await inMember('beijing', long)).spec, 'parallelism', 'completions'),
    { parallelism: 4, completions: 2 },
  );

  const pods = `/api/v1/namespaces/${namespaceIn('beijing')}/pods`;
  for (const { metadata } of (await lab.host.read(`${pods}?labelSelector=app=long`)).items)
    await lab.host.kubectl(
      '-n',
      metadata.namespace,
      'patch',
      'pod',
      metadata.name,
      '--subresource=status',
      '-p',
      '{"status":{"phase":"Succeeded"}}',
    );
  await settlesTo(t, async () => verdictsOf(await onKarmada(long)), {
    GroupsReady: 'False CompletionsMissing',
  });
});

test("Service: each group's address and moved node port show, and the user's changes arrive", async (t) => {
  const front = objectOf('Service', 'front', { type: 'NodePort', ports: [{ port: 80, nodePort: 30080 }] });
  await duplicate(front);
  await kubectl('wait', '--for=condition=GroupsReady', 'service/front', WAIT);
  await settlesTo(t, () => summaryOf(front), '3 of 3 ready');
  const nodePorts = await inEach(front, 'spec.ports[0].nodePort');
  const clusterIPs = await inEach(front, 'spec.clusterIP');
  const { message } = conditionOf(await onKarmada(front), 'GroupAddresses');
  t.true(
    message.includes(`node port ${nodePorts.find((it) => it !== 30080)} for 80/TCP instead of 30080`),
    message,
  );
  for (const address of clusterIPs) t.true(message.includes(address), message);

  await patch('service/front', { spec: { selector: { app: 'db' } } });
  await settlesTo(t, () => inEach(front, 'spec.selector.app'), ['db', 'db', 'db']);
  t.deepEqual(await inEach(front, 'spec.ports[0].nodePort'), nodePorts);
  await patch('service/front', { spec: { ports: [{ port: 80, nodePort: 30081 }] } });
  await settlesTo(
    t,
    async () => (await inEach(front, 'spec.ports[0].nodePort')).filter((it) => it === 30081).length,
    2,
  );
});

test("PersistentVolumeClaim: the member's class and volume stay through a change", async (t) => {
  const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
  const storageClass = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'local', annotations },
    provisioner: 'kubernetes.io/no-provisioner',
  };
  const volume = (name: string) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name },
    spec: {
      storageClassName: 'local',
      capacity: { storage: '1Gi' },
      accessModes: ['ReadWriteOnce'],
      hostPath: { path: `/data/${name}` },
    },
  });
  for (const api of [lab.host, plain]) await api.apply(storageClass, volume('one'), volume('two'));
  const data = objectOf('PersistentVolumeClaim', 'data');
  await duplicate(data);
  await kubectl('wait', '--for=jsonpath={.status.phase}=Bound', 'pvc/data', WAIT);
  await kubectl('label', 'pvc/data', 'tier=gold');
  await settlesTo(t, () => inEach(data, 'metadata.labels.tier'), ['gold', 'gold', 'gold']);
  t.deepEqual(await inEach(data, 'spec.storageClassName'), ['local', 'local', 'local']);
});

test('at rest nothing is written, and every Work is applied', async (t) => {
  const kinds = 'deployments,statefulsets,daemonsets,jobs,services,pvc';
  const versions = async (api, what: string) =>
    _.map((await api.get(what, '-A')).items, 'metadata.resourceVersion');
  const activity = () =>
    Promise.all([
      versions(lab.karmada, `${kinds},works,resourcebindings`),
      versions(lab.host, kinds),
      versions(plain, kinds),
      lab.service.metric('edgegroups_interpreter_request_duration_seconds_count'),
    ]);
  await sleep(SETTLING_MS);
  const before = await activity();
  await sleep(AT_REST_MS);
  t.deepEqual(await activity(), before);
  const { items } = await lab.karmada.get('resourcebindings', '-n', 'shop');
  t.deepEqual(_.uniq(items.map((it) => conditionOf(it, 'FullyApplied').status)), ['True']);
  t.is(await lab.service.metric('edgegroups_interpreter_errors_total'), 0);
  t.notRegex(await kubectl('get', 'events', '--field-selector=reason=AggregateStatusFailed'), /is invalid/);
});

test("a member's refusal shows in the workload's status", async (t) => {
  await plain.kubectl('-n', 'shop', 'create', 'deployment', 'taken', '--image=other');
  const taken = objectOf('Deployment', 'taken', { replicas: 1 });
  await duplicate(taken);
  await eventually('the refusal', async () =>
    /^2 of 3 ready; plain: not applied: .*already exists/.test(await summaryOf(taken)),
  );
  t.is(conditionOf(await onKarmada(taken), 'Available').status, 'False');
});

test('application failover moves an unhealthy workload to the next group', async (t) => {
  const mover = objectOf('Deployment', 'mover', { replicas: 2 }, 'stuck-in-hangzhou');
  const clusterAffinities = ['hangzhou', 'beijing'].map((name) => ({
    affinityName: name,
    clusterNames: [name],
  }));
  const failover = {
    application: { decisionConditions: { tolerationSeconds: 10 }, purgeMode: 'Gracefully' },
  };
  await lab.karmada.apply(
    mover,
    policyFor(mover, [], undefined, { placement: { clusterAffinities }, failover, propagateDeps: true }),
  );
  await kubectl('wait', '--for=condition=Available', 'deployment/mover', WAIT);
  t.deepEqual(_.map((await bindingOf(mover)).status.aggregatedStatus, 'clusterName'), ['beijing']);
  t.regex(await kubectl('rollout', 'status', 'deployment/mover', WAIT), /successfully rolled out/);
});

test("the gateway's refusal shows with the names of both overrides", async (t) => {
  const overrides = ['first-mirror', 'second-mirror'].map((name) => ({
    name,
    priority: 10,
    overriders: {
      imageOverrider: [{ component: 'Registry', operator: 'replace', value: `${name}.example.com` }],
    },
  }));
  await lab.karmada.apply(nodeGroup('hangzhou', { overrides }));
  await kubectl('wait', '--for=condition=OverridesValid=False', 'nodegroup/hangzhou', WAIT);
  const torn = objectOf('Deployment', 'torn', { replicas: 1 });
  await duplicate(torn, GROUPS);
  await eventually('the refusal', async () =>
    (await summaryOf(torn)).startsWith('1 of 2 ready; hangzhou: not applied: '),
  );
  t.regex(await summaryOf(torn), /first-mirror.*second-mirror/);
});
