// The built program against real API servers.
import { readFileSync, rmSync } from 'node:fs';
import { NODES, PODS } from '../../src/kube/resources.js';
import { registerHost } from '../harness/bare-karmada.js';
import { settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { deployment, namespace, nodeGroup } from '../harness/manifests.js';
import { addNode } from '../harness/nodes.js';
import { testWith } from '../harness/real-test.js';
import { freePort } from '../harness/sandbox.js';
import { edgegroups } from '../harness/service.js';
import { clientOf, fileWith, pod, requesting, WEB } from './support.js';

const test = testWith();
let lab: Lab;
let client: ReturnType<typeof clientOf>;
const ask = (cluster: string, workload?) =>
  client.maxAvailableReplicas({ cluster, replicaRequirements: { resourceRequest: { cpu: '1' } } }, workload);
const withPort = (hostPort?: number) =>
  deployment('shop', 'web', { podSpec: requesting('1', { ports: [{ containerPort: 80, hostPort }] }) });

// Writes the replica that it is given to a file, if that has the label app=recorded.
const replicaFile = fileWith('', 'replica.txt');
const rule = fileWith(
  `import { writeFileSync } from 'node:fs';
  import { inspect } from 'node:util';
  export default {
    name: 'record',
    apply(replica) {
      if (replica.labels.app === 'recorded')
        writeFileSync(${JSON.stringify(replicaFile)}, inspect(replica, { depth: null, sorted: true }));
    },
  };`,
  'record.mjs',
);

test.before(async () => {
  lab = await Lab.bare({ service: { flags: { 'estimate-all-clusters': true, rule } } });
  client = clientOf(lab.sandbox, lab.service.ports.estimator);
  await addNode(lab.host, 'a', { location: 'g' });
  await addNode(lab.host, 'b', { location: 'g' }, { taints: [{ key: 'edge', effect: 'NoSchedule' }] });
  await addNode(lab.host, 'c');
  await lab.karmada.apply(
    namespace('shop'),
    nodeGroup('g', { tolerations: [{ key: 'edge', operator: 'Exists' }] }),
  );
});
test.after.always(() => lab?.stop());

test.serial('answers follow pods and nodes', async (t) => {
  await settlesTo(t, () => ask('g'), 8);
  t.is(await ask('edge'), 8);
  await lab.host.client.create(
    PODS,
    pod('p', { ...requesting('3'), nodeName: 'a' }, { namespace: 'default' }),
  );
  await settlesTo(t, () => ask('g'), 5);
  await lab.host.client.patch(NODES, { name: 'c' }, { metadata: { labels: { location: 'g' } } });
  await settlesTo(t, () => ask('g'), 9);
  await lab.host.client.patch(
    PODS,
    { namespace: 'default', name: 'p', subresource: 'status' },
    { status: { phase: 'Succeeded' } },
  );
  await settlesTo(t, () => ask('g'), 12);
});

test.serial(
  'a template is never older than the call, and calls that come together share reads',
  async (t) => {
    const DEPLOYMENTS = { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments' };
    for (let round = 0; round < 10; round++) {
      const earlier = ask('g', WEB);
      await lab.karmada.client.apply(DEPLOYMENTS, withPort(round % 2 ? 8080 : undefined));
      t.is(await ask('g', WEB), round % 2 ? 3 : 12);
      await earlier;
    }
    const reads = () =>
      lab.service.metric('edgegroups_api_requests_total', { api: 'karmada', method: 'GET' });
    const before = await reads();
    t.deepEqual(await Promise.all(Array.from({ length: 100 }, () => ask('g', WEB))), Array(100).fill(3));
    t.true((await reads()) - before < 50);
  },
);

test.serial('while Karmada does not respond, a call is answered from the request alone', async (t) => {
  process.kill(lab.karmada.apiServer.pid, 'SIGSTOP');
  t.is(await ask('g', WEB).finally(() => process.kill(lab.karmada.apiServer.pid, 'SIGCONT')), 12);
  t.true((await lab.service.metric('edgegroups_estimator_template_failures_total')) >= 1);
});

test.serial("estimate reads a live host, and a snapshot of kubectl's output gives the same", async (t) => {
  const command = ['estimate', '-f', fileWith([withPort(8080)])];
  const live = await edgegroups([...command, '--kubeconfig', lab.karmada.kubeconfig]);
  t.regex(live.stdout, /^g +3 +3 nodes: host port 8080 allows one replica$/m, live.stderr);
  const kinds =
    'nodes,pods,namespaces,limitranges,resourcequotas,pv,pvc,replicasets,runtimeclasses,priorityclasses';
  const saved = [
    await lab.karmada.kubectl('get', 'nodegroups,deployments', '-A', '-o', 'yaml'),
    await lab.host.kubectl('get', kinds, '-A', '-o', 'yaml'),
  ];
  t.is((await edgegroups([...command, '--snapshot', fileWith(saved.join('---\n'))])).stdout, live.stdout);
});

test.serial('a rule gets the same replica under serve and under estimate', async (t) => {
  const takeReplica = () => {
    const text = readFileSync(replicaFile, 'utf8');
    rmSync(replicaFile);
    return text;
  };
  const term = { matchExpressions: [{ key: 'location', operator: 'Exists' }] };
  const tolerations = [{ key: 'a', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 5 }];
  const nodeAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] },
    preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: term }],
  };
  const common = {
    ...requesting('1000m', {
      env: [{ name: 'A', value: 'b' }],
      ports: [{ name: 'http', containerPort: 80 }],
    }),
    initContainers: [{ name: 'init', image: 'example.com:5000/init:1' }],
    volumes: [{ name: 'scratch', emptyDir: {} }],
  };
  const cases = [
    { podSpec: common },
    {
      podSpec: { ...common, nodeSelector: { location: 'g' } },
      nodeClaim: { nodeSelector: { location: 'g' } },
    },
    {
      podSpec: { ...common, tolerations, affinity: { nodeAffinity } },
      nodeClaim: { tolerations, nodeAffinity: nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution },
    },
  ];
  for (const { podSpec, nodeClaim } of cases) {
    const workload = deployment('shop', 'recorded', { podSpec });
    await lab.karmada.apply(workload);
    const replicaRequirements = { resourceRequest: { cpu: '1' }, nodeClaim };
    await client.maxAvailableReplicas({ cluster: 'g', replicaRequirements }, { ...WEB, name: 'recorded' });
    const underServe = takeReplica();
    t.regex(underServe, /image: 'app'/);
    await edgegroups([
      'estimate',
      '-f',
      fileWith([workload]),
      '--rule',
      rule,
      '--kubeconfig',
      lab.karmada.kubeconfig,
    ]);
    t.is(takeReplica(), underServe);
  }
});

test.serial('any Push cluster is answered, and one that cannot be read gets -1', async (t) => {
  await registerHost(lab.karmada, 'plain', lab.host.url, lab.hostToken);
  await settlesTo(t, () => ask('plain'), 8);
  await registerHost(lab.karmada, 'dark', `https://127.0.0.1:${await freePort()}`, 'token');
  const unsynced = async () => [
    await ask('dark'),
    (await lab.service.metric('edgegroups_estimator_unanswered_total', { cause: 'not_synced' })) > 0,
  ];
  await settlesTo(t, unsynced, [-1, true]);
  t.is(await ask('atlantis'), -1);
  t.is(await ask('g'), 12);
});
