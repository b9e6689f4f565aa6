// A group's API through real kubectl, against a real API server. `kubectl create <kind>` sends protobuf.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { clusterIdOf } from '../../src/api/cluster-id.js';
import { protobufMessageOf } from '../../src/gateway/translate/protobuf-messages.js';
import { asObject, parseBody } from '../../src/gateway/wire/bodies.js';
import { withMetadata } from '../../src/kube/objects.js';
import type { Api } from '../harness/api.js';
import { openCrd } from '../harness/bare-karmada.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { startKubelet } from '../harness/kubelet.js';
import { Lab } from '../harness/lab.js';
import { deployment, namespace, podTemplate } from '../harness/manifests.js';
import { startMetricsServer } from '../harness/metrics-server.js';
import { addNode } from '../harness/nodes.js';
import { program } from '../harness/programs.js';
import { testWith } from '../harness/real-test.js';
import { output } from '../harness/sandbox.js';
import { addGroup, EDGE_TOLERATION, namesIn, post, put, rawCall, remove } from './fixture.js';

const test = testWith('kubectl');
const PIN = { 'group.edgegroups.dev/beijing': 'true' };
const DEPLOYMENTS = '/apis/apps/v1/namespaces/shop/deployments';
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
let lab: Lab;
let beijing: Api;
let hangzhou: Api;

const configMap = (namespace: string, name: string, more = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name },
  ...more,
});
const pod = (name: string, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { namespace: 'shop', name },
  spec: podTemplate(name, spec).spec,
});
const onHost = (path: string) => lab.host.read(path.replace('/shop/', '/beijing--shop/'));
const podSpecOnHost = async (name: string) => (await onHost(`${DEPLOYMENTS}/${name}`)).spec.template.spec;
const inShop = (...args: string[]) => beijing.kubectl('-n', 'shop', ...args);

test.before(async () => {
  lab = await Lab.bare();
  const status = await startKubelet(lab.sandbox);
  for (const location of ['beijing', 'hangzhou'])
    await addNode(lab.host, `${location}-1`, { location }, { status });
  beijing = await addGroup(lab, 'beijing', { tolerations: [EDGE_TOLERATION] });
  hangzhou = await addGroup(lab, 'hangzhou');
  for (const group of [beijing, hangzhou]) {
    await group.kubectl('create', 'namespace', 'shop');
    await eventually('its node', async () => (await group.read('/api/v1/nodes')).items.length);
  }
  await post(beijing, '/api/v1/namespaces/shop/pods', pod('running', { nodeName: 'beijing-1' }));
  await post(hangzhou, '/api/v1/namespaces/shop/pods', pod('elsewhere', { nodeName: 'hangzhou-1' }));
});
test.after.always(() => lab?.stop());

test.serial(
  'a namespace has its plain name in the group, and its ownership label only on the host',
  async (t) => {
    const { metadata } = await lab.host.read('/api/v1/namespaces/beijing--shop');
    t.like(metadata, {
      labels: { 'edgegroups.dev/group': 'beijing' },
      annotations: { 'edgegroups.dev/namespace': 'shop' },
    });
    const seen = await beijing.read('/api/v1/namespaces/shop');
    t.deepEqual(
      [seen.metadata.labels, seen.metadata.annotations],
      [{ 'kubernetes.io/metadata.name': 'shop' }, undefined],
    );
    t.regex(
      await beijing.kubectl('get', 'ns', '-l', 'kubernetes.io/metadata.name=shop'),
      /^NAME.*\nshop +Active.*\n$/,
    );

    await put(beijing, '/api/v1/namespaces/shop/status', seen);
    await beijing.kubectl(
      'patch',
      'ns',
      'shop',
      '-p',
      '{"metadata":{"labels":null,"annotations":{"a":"b"}}}',
    );
    await beijing.kubectl('label', 'ns', 'shop', 'edgegroups.dev/group=hangzhou');
    t.like((await lab.host.read('/api/v1/namespaces/beijing--shop')).metadata, {
      labels: metadata.labels,
      annotations: { ...metadata.annotations, a: 'b' },
    });
  },
);

test.serial('long namespaces are shortened, and the standard ones are created on first use', async (t) => {
  const long = 'n'.repeat(63);
  await beijing.apply(namespace(long), configMap(long, 'a'), configMap('default', 'b'));
  t.deepEqual(namesIn(await beijing.read('/api/v1/configmaps')), ['default/b', `${long}/a`]);
  t.is((await beijing.read('/api/v1/namespaces/kube-system')).metadata.uid, clusterIdOf('edge', 'beijing'));
  await beijing.kubectl('label', 'ns', 'kube-system', 'a=b');
  await t.throwsAsync(remove(beijing, '/api/v1/namespaces/default'), { code: 403 });
  await t.throwsAsync(beijing.apply(configMap('absent', 'a')), { message: /namespaces "absent" not found/ });
  await t.throwsAsync(post(beijing, '/api/v1/namespaces', namespace('-bad')), { code: 422 });
});

test.serial('a namespace that only looks like ours is never read, changed or taken over', async (t) => {
  await lab.host.apply(namespace('beijing--theirs'), configMap('beijing--theirs', 'secret'));
  const path = '/api/v1/namespaces/theirs';
  await t.throwsAsync(post(beijing, '/api/v1/namespaces', namespace('theirs')), {
    code: 403,
    message: /never taken over/,
  });
  await t.throwsAsync(post(beijing, `${path}/configmaps`, configMap('theirs', 'a')), { code: 403 });
  await t.throwsAsync(
    beijing.kubectlWithInput(JSON.stringify(namespace('theirs')), 'apply', '--server-side', '-f', '-'),
  );
  for (const target of [path, `${path}/configmaps/secret`]) {
    await t.throwsAsync(beijing.read(target), { code: 404 });
    await t.throwsAsync(remove(beijing, target), { code: 404 });
    await t.throwsAsync(
      beijing.client.text({
        method: 'PATCH',
        path: target,
        headers: { 'content-type': 'application/merge-patch+json' },
        body: { metadata: { labels: { a: 'b' } } },
      }),
      { code: 404 },
    );
  }
  await t.throwsAsync(put(beijing, path, namespace('theirs')), { code: 404 });
  await t.throwsAsync(remove(beijing, `${path}/configmaps`), { code: 404 });
  t.deepEqual((await beijing.read(`${path}/configmaps`)).items, []);
  t.notRegex(await beijing.kubectl('get', 'cm,ns', '-A'), /secret|theirs/);
  t.notRegex(await beijing.kubectl('get', 'cm,ns', '-A', '-o', 'name'), /secret|theirs/);
  t.is(
    (await lab.host.read('/api/v1/namespaces/beijing--theirs/configmaps/secret')).metadata.labels,
    undefined,
  );
});

test.serial('a template is pinned on the host, and reads as the user wrote it', async (t) => {
  const term = { topologyKey: 'zone', labelSelector: {}, namespaces: ['shop'] };
  const podSpec = {
    nodeSelector: { arch: 'arm64' },
    tolerations: [EDGE_TOLERATION],
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
  };
  const created = await post(beijing, DEPLOYMENTS, deployment('shop', 'web', { podSpec }));
  t.like(created.spec.template.spec, podSpec);
  t.deepEqual(
    [created.spec.template.spec.nodeSelector, created.metadata.annotations],
    [{ arch: 'arm64' }, undefined],
  );
  const stored = await podSpecOnHost('web');
  t.deepEqual(stored.nodeSelector, { arch: 'arm64', ...PIN });
  t.deepEqual(stored.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].namespaces, [
    'beijing--shop',
  ]);
  t.is(
    (await put(beijing, `${DEPLOYMENTS}/web`, created)).metadata.resourceVersion,
    created.metadata.resourceVersion,
  );
});

test.serial('no kind of patch can unpin a template', async (t) => {
  const own = { key: 'own', operator: 'Exists' };
  const inTemplate = (spec) => ({ spec: { template: { spec } } });
  const steps = [
    [
      'strategic',
      inTemplate({ containers: [{ name: 'app', image: 'app:3' }] }),
      { arch: 'arm64' },
      [EDGE_TOLERATION],
    ],
    [
      'strategic',
      inTemplate({ $retainKeys: ['containers'], containers: [{ name: 'app', image: 'app:4' }] }),
      {},
      [],
    ],
    ['merge', inTemplate({ nodeSelector: null, tolerations: null }), {}, []],
    ['json', [{ op: 'add', path: '/spec/template/spec/tolerations', value: [own] }], {}, [own]],
    [
      'json',
      [
        { op: 'add', path: '/spec/template/spec/nodeSelector', value: { a: 'b' } },
        { op: 'remove', path: '/spec/template/spec/tolerations/0' },
      ],
      { a: 'b' },
      [],
    ],
    [
      'strategic',
      inTemplate({ nodeSelector: { $patch: 'replace', c: 'd' }, tolerations: [own] }),
      { c: 'd' },
      [own],
    ],
    [
      'strategic',
      {
        metadata: { annotations: null },
        ...inTemplate({ nodeSelector: null, containers: [{ name: 'app', image: 'app:2' }] }),
      },
      {},
      [own],
    ],
  ] as const;
  for (const [type, patch, selector, tolerations] of steps) {
    const seen = JSON.parse(
      await inShop('patch', 'deployment/web', '--type', type, '-p', JSON.stringify(patch), '-o', 'json'),
    );
    const stored = await podSpecOnHost('web');
    t.deepEqual(
      [stored.nodeSelector, stored.tolerations],
      [{ ...selector, ...PIN }, [...tolerations, EDGE_TOLERATION]],
    );
    t.deepEqual(seen.spec.template.spec.tolerations ?? [], tolerations);
  }
  t.like((await podSpecOnHost('web')).containers[0], {
    image: 'app:2',
    resources: { requests: { cpu: '100m' } },
  });
  await inShop('scale', 'deployment/web', '--replicas=3');
  t.is((await onHost(`${DEPLOYMENTS}/web`)).spec.replicas, 3);
});

test.serial('server-side apply pins, and managers conflict only over fields that they wrote', async (t) => {
  const applyAs = (manager: string, object: object) =>
    beijing.kubectlWithInput(
      JSON.stringify(object),
      'apply',
      '--server-side',
      `--field-manager=${manager}`,
      '-f',
      '-',
    );
  const whole = deployment('shop', 'applied');
  const partial = (spec) => ({ ...whole, spec: { template: { spec } } });
  await applyAs('owner', whole);
  await applyAs('placer', partial({ nodeSelector: { arch: 'arm64' } }));
  await applyAs('owner', deployment('shop', 'applied', { replicas: 2 }));
  t.like(await podSpecOnHost('applied'), {
    nodeSelector: { arch: 'arm64', ...PIN },
    tolerations: [EDGE_TOLERATION],
  });
  await t.throwsAsync(applyAs('other', partial({ nodeSelector: { arch: 'amd64' } })), {
    message: /conflict/,
  });
  await applyAs('placer', { ...whole, spec: undefined });
  t.deepEqual((await podSpecOnHost('applied')).nodeSelector, PIN);
  t.is((await beijing.read(`${DEPLOYMENTS}/applied`)).spec.template.spec.tolerations, undefined);

  const yaml =
    'apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: yaml, namespace: shop} # note\r\nimmutable: yes\r\ndata: {day: 2027-01-02}\r\n';
  const headers = { 'content-type': 'application/apply-patch+yaml' };
  const { text } = await rawCall(
    lab,
    '/groups/beijing/api/v1/namespaces/shop/configmaps/yaml?fieldManager=a',
    { method: 'PATCH', headers, body: yaml },
  );
  t.like(JSON.parse(text), { immutable: true, data: { day: '2027-01-02' } });
});

test.serial('protobuf bodies are translated, and lose nothing', async (t) => {
  await inShop('create', 'deployment', 'proto', '--image=app:1', '--port=80', '--replicas=2');
  await inShop('create', 'job', 'proto', '--image=app:1');
  await inShop('create', 'cronjob', 'proto', '--image=app:1', '--schedule=* * * * *');
  await inShop('create', 'rolebinding', 'proto', '--clusterrole=own', '--serviceaccount=shop:default');
  await inShop('create', 'serviceaccount', 'proto');
  const pinned = { nodeSelector: PIN, tolerations: [EDGE_TOLERATION] };
  t.like(await podSpecOnHost('proto'), {
    ...pinned,
    containers: [{ image: 'app:1', ports: [{ containerPort: 80 }] }],
  });
  t.like((await onHost('/apis/batch/v1/namespaces/shop/jobs/proto')).spec.template.spec, pinned);
  t.like(
    (await onHost('/apis/batch/v1/namespaces/shop/cronjobs/proto')).spec.jobTemplate.spec.template.spec,
    pinned,
  );
  t.like(await onHost(`${RBAC}/namespaces/shop/rolebindings/proto`), {
    roleRef: { name: 'beijing--own' },
    subjects: [{ namespace: 'beijing--shop' }],
  });
  t.regex(await inShop('create', 'token', 'proto'), /^ey/);
  t.is((await inShop('auth', 'can-i', 'get', 'pods')).trim(), 'yes');
});

test.serial(
  'templates in a custom resource are pinned, and a node outside the group is refused',
  async (t) => {
    await beijing.apply(openCrd('example.dev/v1', 'Fleet'));
    const roles = [
      { template: podTemplate('a') },
      { template: podTemplate('b', { nodeSelector: { arch: 'arm64' } }) },
    ];
    const path = '/apis/example.dev/v1/namespaces/shop/fleets';
    const fleet = {
      apiVersion: 'example.dev/v1',
      kind: 'Fleet',
      metadata: { name: 'one' },
      spec: { roles, big: 2n ** 60n + 1n },
    };
    t.deepEqual((await eventually('the kind', () => post(beijing, path, fleet))).spec, fleet.spec);
    t.deepEqual(
      (await onHost(`${path}/one`)).spec.roles.map((it) => it.template.spec.nodeSelector),
      [PIN, { arch: 'arm64', ...PIN }],
    );

    const outside = { code: 403, message: 'the node "hangzhou-1" is not in the group beijing' };
    await t.throwsAsync(
      post(beijing, '/api/v1/namespaces/shop/pods', pod('stray', { nodeName: 'hangzhou-1' })),
      outside,
    );
    await t.throwsAsync(
      post(beijing, DEPLOYMENTS, deployment('shop', 'stray', { podSpec: { nodeName: 'hangzhou-1' } })),
      outside,
    );
    await post(beijing, '/api/v1/namespaces/shop/pods', pod('unbound'));
    await t.throwsAsync(
      post(beijing, '/api/v1/namespaces/shop/pods/unbound/binding', {
        metadata: { name: 'unbound' },
        target: { name: 'hangzhou-1' },
      }),
      outside,
    );
    await inShop('set', 'image', 'pod/unbound', 'app=app:2');
    await inShop('delete', 'pod/unbound');
  },
);

test.serial('a schema without the fields of a pin does not make a strict write fail', async (t) => {
  const crd = openCrd('example.dev/v1', 'Sidecar');
  const containers = { type: 'array', items: { type: 'object', properties: { name: { type: 'string' } } } };
  const openAPIV3Schema = {
    type: 'object',
    properties: { spec: { type: 'object', properties: { containers } } },
  };
  await beijing.apply({
    ...crd,
    spec: { ...crd.spec, versions: [{ ...crd.spec.versions[0], schema: { openAPIV3Schema } }] },
  });
  const path = '/apis/example.dev/v1/namespaces/shop/sidecars';
  await eventually('the kind', () => beijing.read(path));
  const create = (name: string, more = {}) =>
    post(beijing, `${path}?fieldValidation=Strict`, {
      apiVersion: 'example.dev/v1',
      kind: 'Sidecar',
      metadata: { name },
      spec: { containers: [{ name }], ...more },
    });
  t.deepEqual((await create('a')).spec, { containers: [{ name: 'a' }] });
  await t.throwsAsync(create('b', { typo: 1 }), { message: /spec.typo/ });
});

test.serial('a volume is seen by the group that it is bound into, and no other can claim it', async (t) => {
  const volume = (spec = {}) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: 'disk' },
    spec: {
      capacity: { storage: '1Gi' },
      accessModes: ['ReadWriteOnce'],
      hostPath: { path: '/data' },
      ...spec,
    },
  });
  await lab.host.apply(volume({ claimRef: { namespace: 'beijing--shop', name: 'data' } }));
  t.regex(await beijing.kubectl('get', 'pv'), /\ndisk .* shop\/data /);
  await settlesTo(t, async () => (await beijing.get('pv')).items.map((it) => it.spec.claimRef.namespace), [
    'shop',
  ]);
  t.deepEqual([await hangzhou.kubectl('get', 'pv'), (await hangzhou.get('pv')).items], ['', []]);
  await t.throwsAsync(post(hangzhou, '/api/v1/persistentvolumes', volume()), { code: 409 });

  const visibleIn = async (api: Api) => {
    const accept = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
    const path = '/api/v1/persistentvolumes';
    const answers = [
      await api.client.text({ path }),
      await api.client.text({ path, headers: { accept } }),
      await api.client.text({ path: `${path}/later` }).catch(() => ''),
      await api.kubectl('get', 'pv'),
    ];
    return answers.filter((text) => text.includes('later')).length;
  };
  await lab.host.apply(namespace('beijing--alike'), {
    ...volume({ claimRef: { namespace: 'beijing--alike', name: 'data' } }),
    metadata: { name: 'later' },
  });
  t.deepEqual([await visibleIn(beijing), await visibleIn(hangzhou)], [0, 0]);
  const marks = {
    labels: { 'edgegroups.dev/group': 'beijing' },
    annotations: { 'edgegroups.dev/namespace': 'alike' },
  };
  await lab.host.apply(namespace('beijing--alike', marks));
  await settlesTo(t, () => visibleIn(beijing), 4);
  await remove(beijing, '/api/v1/namespaces/alike');
  await put(beijing, '/api/v1/namespaces/alike/finalize', namespace('alike'));
  await settlesTo(t, () => visibleIn(beijing), 0);
});

test.serial('a template is pinned wherever a patch puts it, and beside a list of sidecars', async (t) => {
  const path = '/apis/example.dev/v1/namespaces/shop/fleets';
  const loose = { containers: [{ name: 'app' }] };
  const pinned = { ...loose, nodeSelector: PIN, tolerations: [EDGE_TOLERATION] };
  const fleet = { apiVersion: 'example.dev/v1', kind: 'Fleet', metadata: { name: 'two' } };
  const patch = (type: string, body: object) =>
    inShop('patch', 'fleet/two', `--type=${type}`, '-p', JSON.stringify(body));
  await post(beijing, path, { ...fleet, spec: { ...loose, worker: loose } });
  await patch('merge', { spec: { replicas: [loose] } });
  await patch('json', [{ op: 'add', path: '/spec/paused', value: loose }]);
  await patch('json', [{ op: 'add', path: '/spec/replicas/0/nodeSelector', value: {} }]);
  t.deepEqual((await onHost(`${path}/two`)).spec, {
    ...pinned,
    worker: pinned,
    replicas: [pinned],
    paused: pinned,
  });
  t.deepEqual((await beijing.read(`${path}/two`)).spec, {
    ...loose,
    worker: loose,
    replicas: [loose],
    paused: loose,
  });
  await t.throwsAsync(
    patch('json', [{ op: 'add', path: '/spec/replicas/0/nodeName', value: 'hangzhou-1' }]),
    {
      message: /not in the group/,
    },
  );
});

test.serial('no write of a node moves it between groups', async (t) => {
  const path = '/api/v1/nodes/beijing-1';
  const node = await beijing.read(path);
  const labelled = (labels: object) => ({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'beijing-1', labels },
  });
  const joining = labelled({ ...node.metadata.labels, 'group.edgegroups.dev/hangzhou': 'true' });
  const leaving = labelled({ 'group.edgegroups.dev/beijing': null });
  const types = ['merge-patch+json', 'strategic-merge-patch+json', 'apply-patch+yaml', 'json'];
  for (const where of [path, `${path}/status`])
    for (const type of types)
      for (const body of [joining, leaving]) {
        const { code, text } = await rawCall(lab, `/groups/beijing${where}?fieldManager=test`, {
          method: type === 'json' ? 'PUT' : 'PATCH',
          headers: { 'content-type': `application/${type}` },
          body: JSON.stringify(body),
        });
        t.deepEqual([code, text.includes('NodeGroup selects')], [403, true], `${where} ${type} ${text}`);
      }
  await beijing.kubectl('label', 'node/beijing-1', 'rack=a');
  await t.throwsAsync(put(beijing, path, node), { code: 409 });
  t.deepEqual((await lab.host.read(path)).metadata.labels, { ...node.metadata.labels, rack: 'a' });
});

test.serial("managedFields name nothing hidden, and writing them back keeps the host's", async (t) => {
  const path = `${DEPLOYMENTS}/managed`;
  const manifest = JSON.stringify(deployment('shop', 'managed'));
  await beijing.kubectlWithInput(manifest, 'apply', '--server-side', '-f', '-');
  for (const shown of [path, '/api/v1/namespaces/shop'])
    t.notRegex(await beijing.client.text({ path: shown }), /edgegroups\.dev|nodeSelector|tolerations/);
  const appliersOf = ({ metadata }) => metadata.managedFields.filter((it) => it.operation === 'Apply');
  t.regex(JSON.stringify(appliersOf(await beijing.read(path))), /f:containers/);

  const held = appliersOf(await onHost(path));
  await put(beijing, path, await beijing.read(path));
  await inShop(
    'patch',
    'deployment/managed',
    '--type=json',
    '-p',
    '[{"op":"add","path":"/metadata/labels","value":{"a":"b"}}]',
  );
  t.deepEqual(appliersOf(await onHost(path)), held);
  await put(beijing, path, withMetadata(await beijing.read(path), { managedFields: [{}] }));
  t.is((await onHost(path)).metadata.managedFields, undefined);

  const scale = await inShop(
    'patch',
    'deployment/managed',
    '--subresource=scale',
    '--type=merge',
    '-o=jsonpath={.spec}',
    '-p',
    '{"metadata":{"namespace":"shop"},"spec":{"replicas":2}}',
  );
  t.is(scale, '{"replicas":2}');
});

test.serial("kubectl can move from its own apply to the server's, and back", async (t) => {
  const manifest = JSON.stringify(
    deployment('shop', 'moved', { podSpec: { nodeSelector: { arch: 'arm64' } } }),
  );
  const run = (...args: string[]) => beijing.kubectlWithInput(manifest, ...args, '-f', '-');
  await run('apply');
  await run('apply', '--server-side');
  const { metadata } = await beijing.read(`${DEPLOYMENTS}/moved`);
  t.deepEqual(
    JSON.parse(metadata.annotations['kubectl.kubernetes.io/last-applied-configuration']),
    JSON.parse(manifest),
  );
  await run('apply', '--server-side');
  t.is((await beijing.read(`${DEPLOYMENTS}/moved`)).metadata.generation, metadata.generation);
  t.is(await run('diff', '--server-side'), '');
  await run('apply');
  t.like(await podSpecOnHost('moved'), {
    nodeSelector: { arch: 'arm64', ...PIN },
    tolerations: [EDGE_TOLERATION],
  });
});

test.serial('a selector finds no hidden label, from the cache or from the host', async (t) => {
  for (const form of [[], ['-o', 'name']]) {
    t.is(await beijing.kubectl('get', 'namespaces', '-l', 'edgegroups.dev/group', ...form), '');
    t.regex(await beijing.kubectl('get', 'namespaces', '-l', '!edgegroups.dev/group', ...form), /shop/);
  }
});

test.serial("errors and Tables keep a name of the user's that looks like the host's", async (t) => {
  const subjects = ['--user=beijing--bob', '--serviceaccount=shop:app'];
  await inShop('create', 'rolebinding', 'odd', '--clusterrole=own', ...subjects);
  t.regex(
    await inShop('get', 'rolebinding/odd', '-o', 'wide'),
    /ClusterRole\/own .* beijing--bob .* shop\/app/,
  );
  await t.throwsAsync(beijing.read('/api/v1/namespaces/shop/secrets/beijing--shop'), {
    message: 'secrets "beijing--shop" not found',
  });
  await t.throwsAsync(beijing.read('/api/v1/persistentvolumes/beijing--disk'), {
    message: 'persistentvolumes "beijing--disk" not found',
  });
});

test.serial("an object in the host's own protobuf is written back unchanged", async (t) => {
  const type = 'application/vnd.kubernetes.protobuf';
  const term = { topologyKey: 'zone', namespaces: ['shop'] };
  const podSpec = {
    nodeSelector: { arch: 'arm64' },
    tolerations: [{ key: 'own', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 2 ** 40 }],
    affinity: {
      podAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm: term }],
      },
    },
  };
  await lab.host.apply(namespace('shop'));
  const original = await post(lab.host, DEPLOYMENTS, deployment('shop', 'encoded', { podSpec }));
  const body = await buffer(
    await lab.host.client.open({ path: `${DEPLOYMENTS}/encoded`, headers: { accept: type } }),
  );
  const { value, encode } = parseBody({ type, bytes: body }, protobufMessageOf('deployments.apps'));
  const { bytes } = encode(withMetadata(asObject(value), { resourceVersion: undefined, uid: undefined }));
  for (const [method, path] of [
    ['POST', DEPLOYMENTS],
    ['PUT', `${DEPLOYMENTS}/encoded`],
  ]) {
    const { text } = await rawCall(lab, `/groups/beijing${path}`, {
      method,
      body: bytes,
      headers: { 'content-type': type },
    });
    t.like(JSON.parse(text), { metadata: { generation: 1 }, spec: original.spec }, text);
  }
  t.like(await podSpecOnHost('encoded'), {
    nodeSelector: PIN,
    affinity: {
      podAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [
          { podAffinityTerm: { namespaces: ['beijing--shop'] } },
        ],
      },
    },
  });
});

test.serial('a taken node port is left to the host, and then kept', async (t) => {
  const path = '/api/v1/namespaces/shop/services/front';
  for (const group of [hangzhou, beijing])
    await group.kubectl(
      '-n',
      'shop',
      'create',
      'service',
      'nodeport',
      'front',
      '--tcp=80',
      '--node-port=30080',
    );
  const service = await beijing.read(path);
  const [port] = service.spec.ports;
  t.not(port.nodePort, 30080);
  t.is(service.metadata.annotations, undefined);
  await remove(hangzhou, path);
  const asked = { ...service, spec: { ...service.spec, ports: [{ ...port, nodePort: 30080 }] } };
  t.deepEqual(await put(beijing, path, asked), service);
  await inShop('patch', 'service/front', '-p', '{"spec":{"ports":[{"port":80,"nodePort":30081}]}}');
  t.is((await beijing.read(path)).spec.ports[0].nodePort, 30081);

  await hangzhou.kubectl(
    '-n',
    'shop',
    'create',
    'service',
    'externalname',
    'front',
    '--external-name=example.dev',
    '--tcp=80',
  );
  const patchTo = (spec: object) =>
    hangzhou.kubectl('-n', 'shop', 'patch', 'service/front', '-p', JSON.stringify({ spec }));
  await patchTo({ type: 'ClusterIP', externalName: null });
  await patchTo({ type: 'NodePort', ports: [{ port: 80, nodePort: 30081 }] });
  t.not((await hangzhou.read(path)).spec.ports[0].nodePort ?? 30081, 30081);
});

test.serial('each group has its own ClusterRoles, and references follow them', async (t) => {
  await beijing.kubectl('create', 'clusterrole', 'reader', '--verb=get', '--resource=pods');
  await hangzhou.kubectl('create', 'clusterrole', 'reader', '--verb=list', '--resource=pods');
  await beijing.kubectl(
    'create',
    'clusterrolebinding',
    'own',
    '--clusterrole=reader',
    '--serviceaccount=karmada-cluster:karmada-impersonator',
  );
  await beijing.kubectl(
    'create',
    'clusterrolebinding',
    'built-in',
    '--clusterrole=view',
    '--serviceaccount=shop:app',
  );
  t.like(await lab.host.read(`${RBAC}/clusterrolebindings/beijing--own`), {
    roleRef: { name: 'beijing--reader' },
    subjects: [{ namespace: 'karmada-cluster' }],
  });
  t.like(await lab.host.read(`${RBAC}/clusterrolebindings/beijing--built-in`), {
    roleRef: { name: 'view' },
    subjects: [{ namespace: 'beijing--shop' }],
  });
  t.deepEqual((await hangzhou.read(`${RBAC}/clusterroles/reader`)).rules[0].verbs, ['list']);
  t.regex(
    await beijing.kubectl('get', 'clusterrolebindings'),
    /^NAME.*\nbuilt-in +ClusterRole\/view .*\nown +ClusterRole\/reader .*\n$/,
  );
  t.true(namesIn(await beijing.read(`${RBAC}/clusterroles`)).includes('view'));
  await t.throwsAsync(remove(beijing, `${RBAC}/clusterroles/view`), { code: 403 });
  await t.throwsAsync(remove(beijing, `${RBAC}/clusterrolebindings/karmada`), { code: 404 });

  await remove(hangzhou, `${RBAC}/clusterroles`);
  t.deepEqual(
    namesIn(await lab.host.read(`${RBAC}/clusterroles`))
      .filter((it) => /reader$|^view$/.test(it))
      .sort(),
    ['beijing--reader', 'view'],
  );
});

test.serial(
  'a shared object holds a claim for each group, follows the newest generation, and is never deleted',
  async (t) => {
    const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
    const one = `${path}/widgets.example.dev`;
    const crd = (group: string, generation: number, shortName: string) => {
      const { metadata, spec, ...type } = openCrd('example.dev/v1', 'Widget');
      const annotations = {
        'work.karmada.io/namespace': `karmada-es-${group}`,
        'resourcetemplate.karmada.io/generation': `${generation}`,
      };
      return {
        ...type,
        metadata: { ...metadata, labels: { 'karmada.io/managed': 'true' }, annotations },
        spec: { ...spec, names: { ...spec.names, shortNames: [shortName] } },
      };
    };
    const update = (api: Api, object) =>
      eventually(
        'no race with the CRD controllers',
        async () => {
          const { resourceVersion } = (await api.read(one)).metadata;
          return put(api, one, { ...object, metadata: { ...object.metadata, resourceVersion } });
        },
        10,
      );
    const shortName = async () => (await lab.host.read(one)).spec.names.shortNames[0];

    await post(beijing, path, crd('beijing', 1, 'a'));
    await t.throwsAsync(hangzhou.read(one), { code: 404 });
    await t.throwsAsync(post(hangzhou, path, crd('hangzhou', 1, 'other')), {
      code: 409,
      message: /beijing holds it/,
    });
    await post(hangzhou, path, crd('hangzhou', 1, 'a'));
    for (const [name, api] of Object.entries({ beijing, hangzhou })) {
      const { labels, annotations } = crd(name, 1, 'a').metadata;
      const listed = (await api.read(path)).items.find((it) => it.spec.names.kind === 'Widget');
      for (const { metadata } of [await api.read(one), listed])
        t.deepEqual([metadata.labels, metadata.annotations], [labels, annotations]);
    }
    await update(hangzhou, crd('hangzhou', 2, 'b'));
    await update(beijing, crd('beijing', 1, 'a'));
    t.is(await shortName(), 'b');

    const widget = { apiVersion: 'example.dev/v1', kind: 'Widget', metadata: { name: 'kept' } };
    await eventually('the kind', () => post(beijing, '/apis/example.dev/v1/namespaces/shop/widgets', widget));
    await hangzhou.kubectl('delete', 'crd', 'widgets.example.dev');
    await update(beijing, crd('beijing', 3, 'c'));
    await beijing.kubectl('label', 'crd', 'widgets.example.dev', 'a=b');
    await remove(beijing, one);
    t.is(await shortName(), 'c');
    t.truthy(await onHost('/apis/example.dev/v1/namespaces/shop/widgets/kept'));
    t.like(await post(hangzhou, path, crd('hangzhou', 3, 'c')), { metadata: { labels: { a: 'b' } } });
  },
);

test.serial(
  "shared objects work with apply and protobuf, and the host's own can be read but not deleted",
  async (t) => {
    const storage = (name: string, more = {}) => ({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name },
      provisioner: 'example.dev/disk',
      ...more,
    });
    const applyIn = (api: Api, object: object) =>
      api.kubectlWithInput(JSON.stringify(object), 'apply', '--server-side', '-f', '-');
    await lab.host.apply(storage('hosts'));
    for (const api of [beijing, hangzhou]) {
      await applyIn(api, storage('fast'));
      await api.kubectl('create', 'priorityclass', 'high', '--value=10');
    }
    await applyIn(beijing, storage('fast', { allowVolumeExpansion: true }));
    await hangzhou.kubectl('patch', 'storageclass/fast', '-p', '{"mountOptions":["ro"]}');
    t.like(await beijing.read('/apis/storage.k8s.io/v1/storageclasses/fast'), {
      allowVolumeExpansion: true,
      mountOptions: ['ro'],
    });
    t.regex(await hangzhou.kubectl('get', 'storageclasses'), /\nfast .*\nhosts /);
    await t.throwsAsync(beijing.kubectl('delete', 'storageclass/hosts'), { message: /the host's own/ });
    const { uid } = (await beijing.read('/api/v1/namespaces/shop')).metadata;
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Namespace', name: 'shop', uid }];
    for (const name of ['fast', 'new']) {
      const owned = storage(name, { metadata: { name, ownerReferences } });
      await t.throwsAsync(beijing.apply(owned), { message: /an owner/ });
      await t.throwsAsync(applyIn(beijing, { ...owned, mountOptions: ['rw'] }), { message: /an owner/ });
    }
    t.like(await hangzhou.read('/apis/scheduling.k8s.io/v1/priorityclasses/high'), { value: 10 });
  },
);

test.serial('lists page and select the same from the cache and from the host', async (t) => {
  const names = ['pages/a', 'pages/b', 'pages/c', 'pages-2/a', 'pages-2/b'].sort();
  for (const name of ['pages', 'pages-2']) await post(hangzhou, '/api/v1/namespaces', namespace(name));
  for (const [space, name] of names.map((it) => it.split('/')))
    await post(hangzhou, `/api/v1/namespaces/${space}/secrets`, { metadata: { name, labels: { name } } });
  const read = async (query: object, between = async () => {}) => {
    const all = [];
    let next: string;
    do {
      const page = await hangzhou.client.json<ReturnType<typeof JSON.parse>>({
        path: '/api/v1/secrets',
        query: { ...query, limit: 2, continue: next },
      });
      t.true(page.items.length <= 2);
      all.push(...namesIn(page));
      if (!next) await between();
      next = page.metadata.continue;
    } while (next);
    return all;
  };
  // The cache does not index a Secret's type.
  for (const fieldSelector of [undefined, 'type=Opaque']) {
    t.deepEqual(
      await read({ fieldSelector, labelSelector: 'name in (a,c)' }),
      names.filter((it) => !it.endsWith('b')),
    );
    const late = `/api/v1/namespaces/pages/secrets`;
    t.deepEqual(
      await read({ fieldSelector }, () => post(hangzhou, late, { metadata: { name: 'late' } })),
      names,
    );
    await remove(hangzhou, `${late}/late`);
  }
  t.deepEqual(await read({ fieldSelector: 'metadata.namespace=pages,metadata.name!=a' }), [
    'pages/b',
    'pages/c',
  ]);
  t.deepEqual(await read({}, () => lab.service.restart()), names);
  t.regex(
    await hangzhou.kubectl('get', 'secrets', '-A', '--chunk-size=2'),
    /^NAMESPACE.*\n(pages-2 .*\n){2}(pages .*\n){3}$/,
  );
  await remove(hangzhou, '/api/v1/namespaces/pages/secrets?labelSelector=name%3Da');
  t.is((await read({})).length, 4);
});

test.serial("nodes, events and errors are the group's own, in its own names", async (t) => {
  t.regex(await beijing.kubectl('get', 'nodes'), /^NAME.*\nbeijing-1 .*\n$/);
  await t.throwsAsync(beijing.kubectl('cordon', 'hangzhou-1'), { message: /not found/ });
  await t.throwsAsync(remove(beijing, '/api/v1/nodes/hangzhou-1'), { code: 404 });
  await beijing.kubectl('cordon', 'beijing-1');
  t.regex(
    await beijing.kubectl('describe', 'node', 'beijing-1'),
    /Unschedulable: +true[^]*\n +shop +running /,
  );

  const { uid } = (await beijing.read('/api/v1/namespaces/shop/pods/running')).metadata;
  await post(lab.host, '/api/v1/namespaces/beijing--shop/events', {
    metadata: { name: 'scheduled' },
    involvedObject: { kind: 'Pod', namespace: 'beijing--shop', name: 'running', uid },
    message: 'assigned beijing--shop/running',
  });
  t.regex(await inShop('describe', 'pod/running'), /assigned shop\/running/);
  t.regex(await beijing.kubectl('get', 'events', '-A'), /assigned shop\/running/);
  await t.throwsAsync(beijing.kubectl('create', 'namespace', 'shop'), {
    message: /namespaces "shop" already exists/,
  });
  await t.throwsAsync(inShop('get', 'pods', '--as=nobody'), { message: /in the namespace "shop"/ });
  await t.throwsAsync(inShop('get', 'pod/elsewhere'), { message: /pods "elsewhere" not found/ });
});

test.serial('logs stream, and exec, attach and port-forward work over SPDY and WebSocket', async (t) => {
  t.is(await inShop('logs', 'running'), 'log of beijing--shop/running\n');
  const followed = await beijing.client.open({
    path: '/api/v1/namespaces/shop/pods/running/log?follow=true',
  });
  t.is(String(await once(followed, 'data')), 'log of beijing--shop/running\n');
  followed.destroy();

  const kubectl = [
    '--kubeconfig',
    beijing.kubeconfig,
    '--cache-dir',
    lab.sandbox.path('kubectl-cache'),
    '-n',
    'shop',
  ];
  await beijing.client.text({
    method: 'PATCH',
    path: '/api/v1/namespaces/shop/pods/running/status',
    headers: { 'content-type': 'application/merge-patch+json' },
    body: { status: { phase: 'Running' } },
  });
  for (const websockets of ['true', 'false']) {
    const env = {
      KUBECTL_REMOTE_COMMAND_WEBSOCKETS: websockets,
      KUBECTL_PORT_FORWARD_WEBSOCKETS: websockets,
    };
    const run = (input: string, ...args: string[]) =>
      output(program('kubectl'), [...kubectl, ...args], { input, env });
    t.is(
      await run('typed', 'exec', '-i', 'running', '--', 'cat', '-'),
      'exec cat - in beijing--shop/running\ntyped',
    );
    t.regex(await run('', 'attach', 'running'), /attach in beijing--shop\/running/);

    const forwarder = spawn(
      program('kubectl'),
      [...kubectl, 'port-forward', '--address=127.0.0.1', 'running', ':80'],
      { env },
    );
    t.teardown(() => forwarder.kill());
    const port = Number(/:(\d+) ->/.exec(String(await once(forwarder.stdout, 'data')))[1]);
    const socket = connect(port, '127.0.0.1');
    socket.write('ping');
    t.is(String(await once(socket, 'data')), 'ping');
    socket.destroy();
  }
  const headers = { connection: 'Upgrade', upgrade: 'SPDY/3.1' };
  const refused = await rawCall(
    lab,
    '/groups/beijing/api/v1/namespaces/shop/pods/elsewhere/exec?command=ls&stdout=1',
    { method: 'POST', headers },
  );
  t.like(JSON.parse(refused.text), { code: 404, message: 'pods "elsewhere" not found' });
  await t.throwsAsync(beijing.read('/api/v1/nodes/beijing-1/proxy/pods'), { code: 403 });
});

test.serial("kubectl top shows the group's nodes and pods", async (t) => {
  await startMetricsServer(lab.host);
  t.regex(
    await eventually('discovery', () => beijing.kubectl('top', 'node')),
    /^NAME.*\nbeijing-1 +250m.*\n$/,
  );
  t.regex(await beijing.kubectl('top', 'pod', '-A'), /^NAMESPACE.*\nshop +running +5m.*\n$/);
  t.regex(await inShop('top', 'pod', 'running'), /\nrunning +5m/);
  await t.throwsAsync(beijing.kubectl('top', 'node', 'hangzhou-1'), { message: /not found/ });
});

test.serial(
  'a caller gets only what the host grants it, and causes no write or watch by the gateway',
  async (t) => {
    const token = await lab.host.tokenFor('nobody');
    const watches = () => lab.service.metric('edgegroups_upstream_watches', { resource: 'podtemplates' });
    const paths = [
      '/api/v1/pods',
      '/api/v1/podtemplates?watch=true',
      '/api/v1/nodes',
      '/api/v1/namespaces/kube-public',
      '/api/v1/namespaces/absent/pods/a',
      '/api/v1/nodes/hangzhou-1',
    ];
    for (const [caller, code] of [
      ['', 401],
      ['wrong', 401],
      [token, 403],
    ] as const) {
      for (const path of paths)
        t.is((await rawCall(lab, `/groups/hangzhou${path}`, { token: caller })).code, code, path);
      const write = { method: 'POST', token: caller, body: '{"metadata":{"name":"a"}}' };
      t.is(
        (await rawCall(lab, '/groups/hangzhou/api/v1/namespaces/kube-public/configmaps', write)).code,
        code,
      );
    }
    t.is((await rawCall(lab, '/groups/hangzhou/apis', { token: 'wrong' })).code, 401);
    t.is(await watches(), 0);
    await t.throwsAsync(lab.host.read('/api/v1/namespaces/hangzhou--kube-public'), { code: 404 });

    await beijing.kubectl('create', 'clusterrole', 'lister', '--verb=list', '--resource=pods');
    await beijing.kubectl(
      'create',
      'clusterrolebinding',
      'tom',
      '--clusterrole=lister',
      '--serviceaccount=default:tom',
    );
    const asTom = async (group: string) =>
      (
        await rawCall(lab, `/groups/${group}/api/v1/pods`, {
          headers: { 'impersonate-user': 'system:serviceaccount:default:tom' },
        })
      ).code;
    await settlesTo(t, () => asTom('beijing'), 200);
    t.is(await asTom('hangzhou'), 403);
    const canList = ['auth', 'can-i', 'list', 'pods', '--as=system:serviceaccount:default:tom'];
    t.is(await beijing.kubectl(...canList), 'yes\n');
    await t.throwsAsync(hangzhou.kubectl(...canList));
    await remove(beijing, `${RBAC}/clusterrolebindings/tom`);
    await settlesTo(t, () => asTom('beijing'), 403);
  },
);

test.serial('bad input is refused with its cause, and the next call works', async (t) => {
  const maps = '/groups/beijing/api/v1/namespaces/shop/configmaps';
  const send = (body: string | Buffer, type = 'application/json') => ({
    method: 'POST',
    body,
    headers: { 'content-type': type },
  });
  const cases: [string, object, number, RegExp][] = [
    ['/groups/nowhere/api/v1/namespaces/shop/pods/a', { method: 'DELETE' }, 503, /not served/],
    ['/api/v1/pods', {}, 404, /address/],
    ['/groups/beijing/metrics', {}, 404, /could not find/],
    [`${maps}/..%2F..%2Fhangzhou--shop%2Fpods`, {}, 400, /cannot be a name/],
    [`${maps}/%2e%2e/pods`, {}, 400, /cannot be a name/],
    ['/groups/beijing/api/v1//pods', {}, 400, /cannot be a name/],
    ['/groups/beijing/api/v1/namespaces/shop/nodes?watch=true', {}, 404, /could not find/],
    [
      '/groups/beijing/api/v1/namespaces/theirs/status',
      { headers: { connection: 'Upgrade', upgrade: 'websocket' } },
      400,
      /upgrade/,
    ],
    [`${maps}/%zz`, {}, 400, /percent/],
    [`${maps}?watch=false&watch=true`, {}, 400, /twice/],
    [`${maps}?labelSelector=a%20b`, {}, 400, /label selector/],
    [`${maps}?fieldSelector=a`, {}, 400, /field selector/],
    [`${maps}?limit=-1`, {}, 400, /whole number/],
    [`${maps}?continue=x`, {}, 400, /continue token/],
    [maps, send('{"metadata":'), 400, /JSON/],
    [maps, send('['.repeat(100_000) + ']'.repeat(100_000)), 400, /deep|nest/],
    [maps, send('a: ' + '['.repeat(50_000), 'application/yaml'), 400, /yaml|deep/],
    [maps, send('[]'), 400, /object/],
    [maps, send('{"metadata":{"name":5}}'), 400, /must be a string/],
    [maps, send('{"metadata":{"name":"a","namespace":"hangzhou--shop"}}'), 400, /as in the path/],
    [maps, send(Buffer.from('k8s\0\x12\x7f\x0a'), 'application/vnd.kubernetes.protobuf'), 400, /protobuf/],
    [maps, send('a', 'text/plain'), 415, /not supported/],
    [maps, send(Buffer.alloc(4 * 2 ** 20, ' ')), 413, /larger/],
    [
      maps,
      { ...send(Buffer.alloc(4 * 2 ** 20, ' ')), headers: { 'transfer-encoding': 'chunked' } },
      413,
      /larger/,
    ],
  ];
  for (const [path, options, code, message] of cases) {
    const answer = await rawCall(lab, path, options);
    t.is(answer.code, code, `${path} ${answer.text}`);
    t.regex(JSON.parse(answer.text).message, message);
  }
  const forged = Buffer.from(JSON.stringify({ version: '', namespace: 'hangzhou--shop' })).toString(
    'base64url',
  );
  t.deepEqual(namesIn(await beijing.read(`/api/v1/pods?continue=${forged}`)), []);

  const data = '{"__proto__":"a","constructor":"b"}';
  t.true((await rawCall(lab, maps, send(`{"metadata":{"name":"odd"},"data":${data}}`))).text.includes(data));
  const patch = JSON.stringify([
    { op: 'copy', from: '/data/__proto__', path: '/data/c' },
    { op: 'add', path: '/metadata/labels', value: {} },
  ]);
  t.regex(
    await inShop('patch', 'configmap/odd', '--type=json', '-p', patch, '-o', 'json'),
    /"__proto__": "a",\s+"c": "a"/,
  );
});
