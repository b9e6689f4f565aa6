import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseYamlDocuments } from '../../src/util/yaml.js';
import { openCrd } from '../harness/bare-karmada.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { namespace } from '../harness/manifests.js';
import { program } from '../harness/programs.js';
import { testWith } from '../harness/real-test.js';
import { output } from '../harness/sandbox.js';
import { edgegroups, EDGEGROUPS, freePorts } from '../harness/service.js';

const test = testWith('helm');
const CHART = 'charts/edgegroups';
const HOOKS = 'resourceinterpreterwebhookconfigurations';
let lab: Lab;

const VARIANTS = {
  defaults: [],
  helm: ['karmada.installer=helm', 'karmada.name=prod'],
  operator: ['karmada.installer=operator', 'karmada.name=prod'],
  'own certificate': ['tls.source=secret', 'tls.secretName=mine', 'networkPolicy.enabled=false'],
  'cert-manager': ['tls.source=certManager', 'tls.issuerRef.name=karmada-ca', 'advertiseHost=192.0.2.1'],
  'in an edge cluster': [
    'localHost=edge',
    'agent.image=karmada-agent:v1.18.2',
    'karmada.kubeconfig.secretName=remote',
  ],
  'all options': [
    'hosts=shard in (a\\,b)',
    'estimateAllClusters=true',
    'rules.configMap=rules',
    'rules.files={gpu.mjs}',
    'monitoring.prometheus=true',
    'monitoring.grafana=true',
    'monitoring.labels.release=prometheus',
    'networkPolicy.from[0].ipBlock.cidr=192.0.2.0/24',
    'nodeSelector.role=control',
    'tolerations[0].operator=Exists',
    'imagePullSecrets[0].name=pull',
    'image.tag=2',
  ],
};

const helm = (args: string[], values: string[]) =>
  output(program('helm'), [...args, CHART, '-n', 'karmada-system', ...values.flatMap((it) => ['--set', it])]);
const render = (values: string[]) => helm(['template', 'edgegroups'], values);

async function podOf(kind: string, values: string[]) {
  const objects = parseYamlDocuments(await render(values));
  return objects.find((it) => it.kind === kind).spec.template.spec;
}

test.before(async () => {
  lab = await Lab.bare({ service: false });
  await lab.host.apply(
    namespace('karmada-system', { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } }),
    openCrd('cert-manager.io/v1', 'Certificate'),
    openCrd('monitoring.coreos.com/v1', 'PodMonitor'),
    openCrd('monitoring.coreos.com/v1', 'PrometheusRule'),
  );
  await lab.host.kubectl('wait', '--for=condition=Established', 'crd', '--all');
});
test.after.always(() => lab?.stop());

const validate = (api, manifests: string) =>
  api.kubectlWithInput(
    manifests,
    'create',
    '--dry-run=server',
    '--validate=strict',
    '--warnings-as-errors',
    '-f',
    '-',
  );

for (const [name, values] of Object.entries(VARIANTS)) {
  test.serial(`the chart passes lint, and a real API server takes what it renders: ${name}`, async (t) => {
    t.regex(await helm(['lint', '--strict'], values), /0 chart\(s\) failed/);
    t.regex(await validate(lab.host, await render(values)), /deployment.apps\/edgegroups created/);
  });
}

test.serial('its pods meet the restricted Pod Security Standard', async (t) => {
  for (const kind of ['Deployment', 'Job']) {
    const spec = await podOf(kind, []);
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'it', namespace: 'karmada-system' },
      spec,
    };
    t.regex(await validate(lab.host, JSON.stringify(pod)), /created/);
    t.true(
      [...spec.containers, ...(spec.initContainers ?? [])].every(
        (it) => it.securityContext.readOnlyRootFilesystem,
      ),
    );
  }
});

for (const [values, expected] of [
  [
    [],
    {
      'karmada-cert': ['ca.crt', 'karmada.crt', 'karmada.key'],
      'karmada-controller-manager-config': ['karmada.config'],
    },
  ],
  [
    VARIANTS.helm,
    { 'prod-cert': ['server-ca.crt', 'karmada.crt', 'karmada.key'], 'prod-kubeconfig': ['kubeconfig'] },
  ],
  [
    VARIANTS.operator,
    {
      'prod-karmada-cert': ['ca.crt', 'karmada.crt', 'karmada.key'],
      'prod-karmada-admin-config': ['karmada.config'],
    },
  ],
  [
    ['karmada.installer=operator', 'karmada.name=karmada-a'],
    {
      'karmada-a-cert': ['ca.crt', 'karmada.crt', 'karmada.key'],
      'karmada-a-admin-config': ['karmada.config'],
    },
  ],
]) {
  test(`mounts only the Secret keys that it needs: ${values.join(' ') || 'karmadactl'}`, async (t) => {
    const { volumes, containers } = await podOf('Deployment', values);
    const secrets = volumes.flatMap(({ secret }) =>
      secret ? [[secret.secretName, secret.items.map(({ key }) => key)]] : [],
    );
    t.deepEqual(Object.fromEntries(secrets), expected);
    t.false(containers[0].volumeMounts.some(({ name }) => name === 'admin'));
  });
}

test('a wrong value is named', async (t) => {
  await t.throwsAsync(render(['karmada.installer=kubeadm']), { message: /karmada.installer is "kubeadm"/ });
  await t.throwsAsync(render(['tls.source=secret']), { message: /needs tls.secretName/ });
  await t.throwsAsync(render(['tls.source=certManager']), { message: /needs tls.issuerRef/ });
});

/** Does a kubelet's part: lays out a pod's volumes, and gives a container's arguments and environment for them. */
function mounted(pod, container) {
  const { sandbox, karmada } = lab;
  const files = { 'ca.crt': 'pki/ca.crt', 'karmada.crt': 'pki/tls.crt', 'karmada.key': 'pki/tls.key' };
  for (const { name, secret } of pod.volumes) {
    mkdirSync(sandbox.path('volumes', name), { recursive: true });
    for (const { key, path } of secret?.items ?? []) {
      writeFileSync(
        sandbox.path('volumes', name, path),
        readFileSync(key in files ? sandbox.path(files[key]) : karmada.kubeconfig),
      );
    }
  }
  const moved = (text: string) =>
    container.volumeMounts.reduce(
      (it, { name, mountPath }) => it.replace(mountPath, sandbox.path('volumes', name)),
      text,
    );
  return {
    args: container.args.map(moved),
    env: Object.fromEntries((container.env ?? []).map(({ name, value }) => [name, moved(value)])),
  };
}

test.serial('the rendered containers run: credentials, then serve, then the uninstall Job', async (t) => {
  const pod = await podOf('Deployment', []);
  t.like(await edgegroups(mounted(pod, pod.initContainers[0]).args), { code: 0 });
  const { args, env } = mounted(pod, pod.containers[0]);
  const ports = await freePorts();
  const onLoopback = {
    'bind-address': '127.0.0.1',
    ...Object.fromEntries(Object.entries(ports).map(([part, port]) => [`${part}-port`, port])),
  };
  const daemon = lab.sandbox.start('pod', [process.execPath, EDGEGROUPS, ...args], onLoopback, env);
  await daemon.until(
    async () =>
      (await fetch(`http://127.0.0.1:${ports.metrics}${pod.containers[0].readinessProbe.httpGet.path}`)).ok,
  );
  const hooks = await eventually('the hooks', () => lab.karmada.get(HOOKS, 'edgegroups'));
  t.is(
    hooks.webhooks[0].clientConfig.url,
    `https://edgegroups.karmada-system.svc:${ports.webhook}/interpret`,
  );

  // The agent of a Pull member could not resolve that name, so its operations go back to the built-ins.
  const operations = async () =>
    (await lab.karmada.get(HOOKS, 'edgegroups')).webhooks
      .flatMap((it) => it.rules)
      .flatMap((it) => it.operations);
  const far = {
    apiVersion: 'cluster.karmada.io/v1alpha1',
    kind: 'Cluster',
    metadata: { name: 'far' },
    spec: { syncMode: 'Pull' },
  };
  await lab.karmada.apply(far);
  await settlesTo(t, async () => [...new Set(await operations())].sort(), [
    'AggregateStatus',
    'InterpretReplica',
    'ReviseReplica',
  ]);
  await lab.karmada.kubectl('delete', 'cluster', 'far');
  await eventually('Retain to return', async () => (await operations()).includes('Retain'));

  const job = await podOf('Job', []);
  t.like(await edgegroups(mounted(job, job.containers[0]).args), { code: 0 });
  t.deepEqual((await lab.karmada.get(HOOKS)).items, []);
});

test.serial('a real API server takes everything in webhook-config/', async (t) => {
  for (const file of readdirSync('webhook-config')) {
    const args = ['apply', '--server-side', '--force-conflicts', '--dry-run=server', '--validate=strict'];
    t.regex(await lab.karmada.kubectl(...args, '-f', join('webhook-config', file)), /applied/, file);
  }
});
