// Each test breaks one thing in a healthy installation, and repairs it afterwards.
import { pathToFileURL } from 'node:url';
import { writeCertDir } from '../../src/cli/x509.js';
import { HOOK_CONFIGURATIONS } from '../../src/controller/install/install.js';
import { CLUSTERS, resource } from '../../src/kube/resources.js';
import { registerHost } from '../harness/bare-karmada.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { nodeGroup } from '../harness/manifests.js';
import { addNode } from '../harness/nodes.js';
import { testWith } from '../harness/real-test.js';
import { edgegroups } from '../harness/service.js';

const test = testWith();
const BINDINGS = resource('work.karmada.io/v1alpha2', 'ResourceBinding', 'resourcebindings');
const TAINTS = [{ key: 'edgegroups.dev/host', effect: 'NoSchedule' }];
// Keeps look-ups of cluster DNS names on this machine.
const LOOPBACK_ONLY = `
  import dns from 'node:dns';
  const { lookup } = dns;
  dns.lookup = (name, options, done) =>
    name === 'localhost' ? lookup(name, options, done) : setImmediate(done, Object.assign(new Error('unknown name'), { code: 'ENOTFOUND' }));
`;
let lab: Lab;
let certDir: string;
let env: Record<string, string>;

async function runDoctor() {
  const { stdout, stderr, code } = await edgegroups(['doctor', '-o', 'json'], { env });
  if (!stdout) throw new Error(stderr);
  const faults = JSON.parse(stdout).flatMap(({ check, faults }) =>
    faults.map(({ cause, cure }) => `${check}: ${cause}; ${cure}`),
  );
  return { code, faults };
}

async function expectFaults(t, ...patterns: RegExp[]) {
  const { code, faults } = await runDoctor();
  t.is(faults.length, patterns.length, faults.join('\n'));
  patterns.forEach((pattern, i) => t.regex(faults[i], pattern));
  t.is(code, 1);
}

async function create(t, object) {
  await lab.karmada.apply(object);
  t.teardown(() => lab.karmada.kubectlWithInput(JSON.stringify(object), 'delete', '-f', '-'));
}

async function serveCertificate(options = {}) {
  const seen = lab.service.daemon.log().length;
  await writeCertDir(certDir, lab.sandbox.ca.cert, await lab.sandbox.ca.issue('CN=localhost', options));
  await eventually('the reload', () => lab.service.daemon.log().includes('reloaded the certificates', seen));
}

test.before(async () => {
  lab = await Lab.bare({ service: false });
  certDir = await lab.sandbox.newCertDir('serving');
  lab.service = await lab.startService({ flags: { 'cert-dir': certDir } });
  env = {
    KUBECONFIG: lab.serviceKubeconfig,
    NODE_OPTIONS: `--import=${pathToFileURL(lab.sandbox.write('dns.mjs', LOOPBACK_ONLY))}`,
  };
  await addNode(lab.host, 'a', { location: 'beijing' });
  await lab.karmada.client.patch(CLUSTERS, { name: 'edge' }, { spec: { taints: TAINTS } });
  await lab.karmada.apply(nodeGroup('beijing'));
  const conditions = [{ type: 'Ready', status: 'True' }];
  await eventually('the Cluster', () =>
    lab.karmada.client.patch(
      CLUSTERS,
      { name: 'beijing', subresource: 'status' },
      { status: { conditions } },
    ),
  );
});
test.after.always(() => lab?.stop());

test.serial('a healthy installation has no fault', async (t) => {
  await settlesTo(t, runDoctor, { code: 0, faults: [] });
  t.regex((await edgegroups(['doctor'], { env })).stdout, /^ok +hooks$/m);
});

const inEachPart = (pattern: string) =>
  ['hook', 'gateway', 'estimator'].map((part) => new RegExp(`the ${part} at localhost:\\d+ ${pattern}`));

test.serial('a certificate with the wrong name', async (t) => {
  await serveCertificate({ names: ['edgegroups'] });
  await expectFaults(t, ...inEachPart('has the wrong name.*issue one that names localhost'));
});

test.serial('a certificate near expiry', async (t) => {
  t.teardown(() => serveCertificate());
  await serveCertificate({ days: 5.5 });
  await expectFaults(t, ...inEachPart('expires in 5 days; renew'));
});

test.serial('a scheduler that never calls the estimator', async (t) => {
  const metadata = { namespace: 'default', name: 'web-deployment' };
  const spec = {
    resource: { kind: 'Deployment', name: 'web' },
    replicas: 2,
    clusters: [{ name: 'beijing' }],
  };
  await create(t, { apiVersion: BINDINGS.apiVersion, kind: BINDINGS.kind, metadata, spec });
  await lab.karmada.client.patch(
    BINDINGS,
    { ...metadata, subresource: 'status' },
    { status: { lastScheduledTime: new Date().toISOString() } },
  );
  await expectFaults(t, /placed web-deployment without calling the estimator.*--enable-scheduler-estimator/);
});

test.serial('a cluster without an estimator', async (t) => {
  await registerHost(lab.karmada, 'plain', lab.host.url, 'unused');
  t.teardown(() => lab.karmada.client.remove(CLUSTERS, { name: 'plain' }));
  await expectFaults(t, /no estimator answers for plain, .*--estimate-all-clusters/);
});

test.serial('a Lua customization that outranks our hooks, but not one for another operation', async (t) => {
  const customization = (name: string, customizations: object) => ({
    apiVersion: 'config.karmada.io/v1alpha1',
    kind: 'ResourceInterpreterCustomization',
    metadata: { name },
    spec: { target: { apiVersion: 'apps/v1', kind: 'Deployment' }, customizations },
  });
  await create(t, customization('harmless', { dependencyInterpretation: { luaScript: '' } }));
  await create(t, customization('sums', { statusAggregation: { luaScript: '' } }));
  await expectFaults(t, /Customization sums outranks our hooks for Deployment AggregateStatus/);
});

test.serial('a webhook that outranks ours, but not one that sorts later', async (t) => {
  const rules = [{ operations: ['Retain'], apiGroups: ['*'], apiVersions: ['*'], kinds: ['Service'] }];
  const { apiVersion, kind } = HOOK_CONFIGURATIONS;
  for (const name of ['acme', 'zeta']) {
    await create(t, {
      apiVersion,
      kind,
      metadata: { name },
      webhooks: [{ name: 'keep.example.com', clientConfig: {}, rules }],
    });
  }
  await expectFaults(t, /Configuration acme outranks our hooks for Service Retain/);
});

test.serial('an untainted host', async (t) => {
  await lab.karmada.client.patch(CLUSTERS, { name: 'edge' }, { spec: { taints: null } });
  t.teardown(() => lab.karmada.client.patch(CLUSTERS, { name: 'edge' }, { spec: { taints: TAINTS } }));
  await expectFaults(t, /the host edge is not tainted.*karmadactl taint/);
});

test.serial('a CRD sent to both the host and its groups', async (t) => {
  await create(t, {
    apiVersion: BINDINGS.apiVersion,
    kind: 'ClusterResourceBinding',
    metadata: { name: 'tills' },
    spec: {
      resource: { kind: 'CustomResourceDefinition', name: 'tills.example.com' },
      clusters: [{ name: 'edge' }, { name: 'beijing' }],
    },
  });
  await expectFaults(t, /CRD tills.example.com is sent both to the host edge and to its groups/);
});

test.serial('an unreachable hook, gateway and estimator, and resource models back on a group', async (t) => {
  await lab.service.daemon.stop();
  await lab.karmada.client.patch(CLUSTERS, { name: 'beijing' }, { spec: { resourceModels: [{ grade: 0 }] } });
  await expectFaults(t, ...inEachPart('is unreachable'), /Cluster beijing has resource models/);
});
