// Asks the live estimator about random scenarios, then lets a real kube-scheduler fill each one.
// SCENARIOS and SEED choose how many, and which.
import { pino } from 'pino';
import { drive } from '../../bench/measure.js';
import { nodeLabelOf } from '../../src/api/names.js';
import { HostIndex } from '../../src/capacity/index/host-index.js';
import { BUILT_IN_RULES } from '../../src/capacity/rules/built-in.js';
import { estimateReplicas } from '../../src/capacity/solver/estimate.js';
import { hasCode } from '../../src/kube/errors.js';
import { LiveSource } from '../../src/kube/live-source.js';
import { NAMESPACES, NODES, PODS, resource } from '../../src/kube/resources.js';
import { ControlPlane } from '../harness/control-plane.js';
import { eventually } from '../harness/eventually.js';
import { addNode } from '../harness/nodes.js';
import { program } from '../harness/programs.js';
import { testWith } from '../harness/real-test.js';
import { Sandbox } from '../harness/sandbox.js';
import { drawScenario } from './scenarios.js';

const test = testWith('kube-scheduler', 'kube-controller-manager');
const COUNT = Number(process.env.SCENARIOS ?? 30);
const SEED = Number(process.env.SEED ?? 1);
const labels = { app: 'web' };
const resourceOf = ({ apiVersion, kind }) =>
  resource(apiVersion, kind, `${kind.toLowerCase().replace(/s$/, 'se')}s`);

let sandbox: Sandbox;
let host: ControlPlane;
test.after.always(() => sandbox?.stop());

async function setUp({ group, namespace, nodes, running, objects, pending }) {
  const { client } = host;
  await client.create(NAMESPACES, { metadata: { name: namespace } });
  for (const { name, labels, allocatable, taints, isCordoned } of nodes) {
    await addNode(host, name, labels, { allocatable, taints });
    if (isCordoned) await client.patch(NODES, { name }, { spec: { unschedulable: true } });
  }
  for (const { isFinished, ...pod } of running) {
    await client.create(PODS, pod);
    if (isFinished)
      await client.patch(
        PODS,
        { ...pod.metadata, subresource: 'status' },
        { status: { phase: 'Succeeded' } },
      );
  }
  for (const [i, spec] of pending.entries()) {
    const nodeSelector = { [nodeLabelOf(group)]: 'true' };
    await client.create(PODS, {
      metadata: { namespace, name: `pending-${i}` },
      spec: { ...spec, nodeSelector },
    });
  }
  for (const object of objects) await client.create(resourceOf(object), object);
}

const isDecided = (pod) =>
  pod.spec.nodeName || pod.status.conditions?.some((it) => it.reason === 'Unschedulable');
const untilDecided = (namespace: string) =>
  eventually(
    `the scheduler to decide on ${namespace}`,
    async () => {
      const pods = await host.client.list(PODS, { namespace });
      return pods.every(isDecided) && pods;
    },
    300,
  );

/** Creates replicas until one is refused or finds no node. Returns how many were bound. */
async function fill({ group, namespace, spec, tolerations = [] }, expected: number) {
  const pinned = {
    ...spec,
    nodeSelector: { ...spec.nodeSelector, [nodeLabelOf(group)]: 'true' },
    tolerations: [...(spec.tolerations ?? []), ...tolerations],
  };
  await untilDecided(namespace);
  for (let created = 0, wanted = expected + 1; ; wanted++) {
    let isRefused = false;
    while (created < wanted && !isRefused) {
      await host.client
        .create(PODS, { metadata: { namespace, name: `new-${created}`, labels }, spec: pinned })
        .then(
          () => created++,
          (error) => (hasCode(error, 403, 422) ? (isRefused = true) : Promise.reject(error)),
        );
    }
    const replicas = (await untilDecided(namespace)).filter((it) => it.metadata.name.startsWith('new-'));
    const bound = replicas.filter((it) => it.spec.nodeName).length;
    if (isRefused || bound < created) return bound;
  }
}

/** Whether the total can depend on which nodes the scheduler prefers. */
function dependsOnOrder({ spec: { affinity, topologySpreadConstraints: spread }, pending }) {
  const ownTerms = (side) =>
    side?.requiredDuringSchedulingIgnoredDuringExecution.filter((it) =>
      JSON.stringify(it).includes('"web"'),
    ) ?? [];
  const coupled = spread.length + ownTerms(affinity.podAntiAffinity).length > 1;
  return coupled || pending.length > 0 || ownTerms(affinity.podAffinity).length > 0;
}

test(`in ${COUNT} scenarios the estimate is what kube-scheduler binds, and where order matters never more`, async (t) => {
  sandbox = await Sandbox.create();
  host = await ControlPlane.start(sandbox, 'edge', { controllers: 'resourcequota' });
  const scenarios = Array.from({ length: COUNT }, (_, i) => drawScenario(SEED * 100_003 + i * 7919, `s${i}`));
  await drive(COUNT, 8, (i) => setUp(scenarios[i]));
  await eventually(
    'quotas to be counted',
    async () => (await host.read('/api/v1/resourcequotas')).items.every((it) => it.status?.used),
    300,
  );

  const reading = new AbortController();
  sandbox.onStop(() => reading.abort());
  const index = new HostIndex(new LiveSource(host.client, pino({ level: 'warn' })).start(), reading.signal);
  await eventually('the index', () => index.synced);
  reading.abort();
  const estimates = scenarios.map(({ group, tolerations, spec }) =>
    estimateReplicas(
      { host: index, group, tolerations },
      { namespace: 'shop', name: 'web', labels, spec },
      { rules: BUILT_IN_RULES, explain: true },
    ),
  );

  sandbox.start('scheduler', [program('kube-scheduler')], {
    config: sandbox.write(
      'scheduler.json',
      JSON.stringify({
        apiVersion: 'kubescheduler.config.k8s.io/v1',
        kind: 'KubeSchedulerConfiguration',
        clientConnection: { kubeconfig: host.kubeconfig, qps: 2000, burst: 2000 },
        leaderElection: { leaderElect: false },
        parallelism: 1,
        // All pods have one priority, and a pod that found no node need not be tried again.
        profiles: [{ plugins: { postFilter: { disabled: [{ name: '*' }] } } }],
        podInitialBackoffSeconds: 3600,
        podMaxBackoffSeconds: 3600,
      }),
    ),
    'feature-gates': 'SchedulerPopFromBackoffQ=false',
    'secure-port': 0,
  });
  const tally = { exact: 0, under: 0, over: 0, zero: 0, orderMatters: 0 };
  await drive(COUNT, 12, async (i) => {
    const [scenario, { replicas, limits }] = [scenarios[i], estimates[i]];
    const bound = await fill(scenario, replicas);
    tally[replicas === bound ? 'exact' : replicas < bound ? 'under' : 'over']++;
    if (bound === 0) tally.zero++;
    if (dependsOnOrder(scenario)) tally.orderMatters++;
    const isRight = dependsOnOrder(scenario) ? replicas <= bound : replicas === bound;
    if (replicas !== bound)
      t.log(`${scenario.group}: ${replicas} estimated, ${bound} bound`, JSON.stringify(limits));
    t.true(isRight, JSON.stringify(scenario));
  });
  t.log(JSON.stringify(tally));
  t.true(tally.zero < COUNT / 2, 'most scenarios must have room, or they show little');
});
