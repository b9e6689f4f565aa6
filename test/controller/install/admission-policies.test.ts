import { removeUnusedAdmissionPolicies } from '../../../src/controller/install/admission-policies.js';
import { PODS } from '../../../src/kube/resources.js';
import { Api } from '../../harness/api.js';
import { openCrd, registerHost } from '../../harness/bare-karmada.js';
import { ControlPlane } from '../../harness/control-plane.js';
import { eventually } from '../../harness/eventually.js';
import { Lab } from '../../harness/lab.js';
import { namespace, nodeGroup } from '../../harness/manifests.js';
import { testWith } from '../../harness/real-test.js';

const test = testWith();
const UNREACHABLE_TOLERATION = {
  key: 'node.kubernetes.io/unreachable',
  operator: 'Exists',
  effect: 'NoExecute',
};
const TIMED_TOLERATION = {
  key: 'site',
  operator: 'Equal',
  value: 'a',
  effect: 'NoExecute',
  tolerationSeconds: 7,
};
let lab: Lab;
let mutating: ControlPlane;

const ownedNamespace = (group: string) =>
  namespace(`${group}--shop`, {
    labels: { 'edgegroups.dev/group': group },
    annotations: { 'edgegroups.dev/namespace': 'shop' },
  });

const createPod = (host: ControlPlane, namespace: string, spec = {}) =>
  host.client.create(PODS, {
    metadata: { namespace, generateName: 'built-', name: undefined },
    spec: { containers: [{ name: 'app', image: 'app' }], ...spec },
  });

const installedPolicyCount = async () =>
  (await mutating.get('mutatingadmissionpolicies,validatingadmissionpolicybindings')).items.length;

test.before(async () => {
  lab = await Lab.bare();
  mutating = await ControlPlane.start(lab.sandbox, 'newer', {
    apiServerFlags: {
      'feature-gates': 'MutatingAdmissionPolicy=true',
      'runtime-config': 'admissionregistration.k8s.io/v1beta1=true',
    },
  });
  await registerHost(lab.karmada, 'newer', mutating.url, await mutating.tokenFor('karmada', 'cluster-admin'));
  await lab.karmada.apply(
    nodeGroup('beijing'),
    nodeGroup('oslo', { cluster: 'newer', tolerations: [UNREACHABLE_TOLERATION, TIMED_TOLERATION] }),
    nodeGroup('rome', { cluster: 'newer' }),
  );
  await lab.host.apply(
    ownedNamespace('beijing'),
    namespace('theirs', { labels: { 'edgegroups.dev/group': 'beijing' } }),
  );
  await mutating.apply(ownedNamespace('oslo'), ownedNamespace('rome'));
  await eventually('the refusal', () => createPod(lab.host, 'beijing--shop').then(() => false, Boolean));
  await eventually(
    'the mutation',
    async () => (await createPod(mutating, 'oslo--shop')).spec.tolerations.length > 2,
  );
  await eventually('all the policies', async () => (await installedPolicyCount()) === 4);
  await lab.service.daemon.stop();
});
test.after.always(() => lab?.stop());

test('without mutating policies, an unpinned pod is refused with a message that says how to fix it', async (t) => {
  for (const nodeSelector of [
    undefined,
    { 'group.edgegroups.dev/other': 'true' },
    { 'group.edgegroups.dev/beijing': 'no' },
  ]) {
    await t.throwsAsync(createPod(lab.host, 'beijing--shop', { nodeSelector }), {
      message: /add "group.edgegroups.dev\/beijing: 'true'" to the pod's nodeSelector/,
    });
  }
});

test('a pinned pod, and one in a namespace that is not a group’s, is left alone', async (t) => {
  const nodeSelector = { 'group.edgegroups.dev/beijing': 'true' };
  t.deepEqual((await createPod(lab.host, 'beijing--shop', { nodeSelector })).spec.nodeSelector, nodeSelector);
  t.is((await createPod(lab.host, 'theirs')).spec.nodeSelector, undefined);
  t.is((await createPod(mutating, 'default')).spec.nodeSelector, undefined);
});

test('with mutating policies, a pod gets its group’s label and tolerations while this service is down', async (t) => {
  const { spec } = await createPod(mutating, 'oslo--shop', { nodeSelector: { arch: 'arm64' } });
  t.deepEqual(spec.nodeSelector, { arch: 'arm64', 'group.edgegroups.dev/oslo': 'true' });
  t.deepEqual(spec.tolerations.slice(0, 2), [UNREACHABLE_TOLERATION, TIMED_TOLERATION]);
  t.is(spec.tolerations.length, 4);
  const plain = await createPod(mutating, 'rome--shop');
  t.deepEqual(plain.spec.nodeSelector, { 'group.edgegroups.dev/rome': 'true' });
  t.is(plain.spec.tolerations.length, 2);
});

test('a pod that the gateway pinned gets no second set of tolerations', async (t) => {
  const { spec } = await createPod(mutating, 'oslo--shop', {
    nodeSelector: { 'group.edgegroups.dev/oslo': 'true' },
  });
  t.false(spec.tolerations.some(({ key }) => key === 'site'));
});

test('the policies stay while any group has a namespace', async (t) => {
  await removeUnusedAdmissionPolicies(mutating.client);
  t.is(await installedPolicyCount(), 4);
});

test('Karmada cannot delete a CRD from the host while a group claims it', async (t) => {
  const token = await lab.host.tokenFor('karmada-edge', 'cluster-admin');
  const asKarmada = new Api(lab.sandbox, 'as-karmada', lab.host.url, { token });
  const [claimed, unclaimed] = ['Till', 'Scale'].map((kind) => openCrd('example.com/v1', kind));
  await lab.host.apply(claimed, unclaimed);
  await lab.host.kubectl('label', 'crd', claimed.metadata.name, 'claim.edgegroups.dev/beijing=true');
  const remove = (api: Api, { metadata }) => api.kubectl('delete', '--dry-run=server', 'crd', metadata.name);
  t.regex(
    await eventually('the refusal', () => remove(asKarmada, claimed).then(() => '', String)),
    /node groups of this cluster still use/,
  );
  t.regex(await remove(asKarmada, unclaimed), /deleted/);
  t.regex(await remove(lab.host, claimed), /deleted/);
});

test.serial('Karmada reaches what a group owns only through the group', async (t) => {
  // Only this test needs the gateway. The others run with the service stopped.
  await lab.service.restart();
  t.teardown(() => lab.service.daemon.stop());
  const direct = new Api(lab.sandbox, 'direct', lab.host.url, { token: lab.hostToken });
  const group = lab.group('beijing');
  const sentTo = (cluster: string) => ({
    labels: { 'karmada.io/managed': 'true' },
    annotations: { 'work.karmada.io/namespace': `karmada-es-${cluster}` },
  });
  const background = { method: 'DELETE', body: { propagationPolicy: 'Background' } };
  const outcomeOf = (api: Api, call: object) =>
    api.client.text(call).then(
      () => 'done',
      (error) => error.message,
    );
  for (const [collection, name, onHost] of [
    ['/api/v1/namespaces', 'sent', '/api/v1/namespaces/beijing--sent'],
    ['/api/v1/namespaces/shop/configmaps', 'sent', '/api/v1/namespaces/beijing--shop/configmaps/sent'],
    [
      '/apis/rbac.authorization.k8s.io/v1/clusterroles',
      'sent',
      '/apis/rbac.authorization.k8s.io/v1/clusterroles/beijing--sent',
    ],
  ]) {
    await group.client.text({
      method: 'POST',
      path: collection,
      body: { metadata: { name, ...sentTo('beijing') } },
    });
    const stored = await direct.read(onHost);
    const replacing = (metadata: object) => ({
      method: 'PUT',
      path: onHost,
      body: { ...stored, metadata: { ...stored.metadata, ...metadata } },
    });
    const refusal = /belongs to the node group beijing/;
    await eventually('the policy', async () =>
      refusal.test(await outcomeOf(direct, { ...replacing(sentTo('edge')), query: { dryRun: 'All' } })),
    );
    t.regex(await outcomeOf(direct, replacing({ annotations: {} })), refusal);
    t.regex(await outcomeOf(direct, { ...background, path: onHost }), refusal);
    t.is(
      await outcomeOf(lab.host, {
        method: 'DELETE',
        path: onHost,
        body: { ...background.body, dryRun: ['All'] },
      }),
      'done',
    );
    const path = `${collection}/${name}`;
    const seen = await group.read(path);
    t.is(
      await outcomeOf(group, {
        method: 'PUT',
        path,
        query: { dryRun: 'All' },
        body: { ...seen, metadata: { ...seen.metadata, annotations: {} } },
      }),
      'done',
    );
    t.is(
      await outcomeOf(group, { method: 'DELETE', path, query: { ...background.body, dryRun: 'All' } }),
      'done',
    );
    t.is(await outcomeOf(group, { ...background, path }), 'done');
  }
});
