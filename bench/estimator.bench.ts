// Karmada's estimator (from KARMADA_BIN) and this one read the same seeded host, 20 pods a node, from an
// API server that is simulated in this process. Both get the same requests over mutual TLS from 16 callers,
// and must give the same answers. The requests draw their CPU and memory from some 4 million pairs; half
// have a node selector, a toleration or node affinity. CPU is the server's user and system time after a
// warm-up, and memory its resident size after the calls. Ours is all of `serve`, as a replica that does not lead.
// The first table's requests name no workload, so both do the same job. The second's name one, whose
// template ours reads from Karmada. ESTIMATOR_SIZES=25,500 sets the sizes of the first table, and
// ESTIMATOR_PARTS=stock,fleet,large which parts run.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, writeSync } from 'node:fs';
import { connect } from 'node:http2';
import { networkInterfaces } from 'node:os';
import yaml from 'js-yaml';
import { table } from '../src/cli/output.js';
import { encodeRequest } from '../src/estimator/client.js';
import { messageType, METHODS, SERVICE } from '../src/estimator/wire.js';
import { deployment } from '../test/harness/manifests.js';
import { karmadaProgram } from '../test/harness/programs.js';
import { freePort, Sandbox } from '../test/harness/sandbox.js';
import { Service } from '../test/harness/service.js';
import { fleetOf, serveFleet } from './estimator/fleet.js';
import { cpuSeconds, drive, percentile, rssMiB, seeded } from './measure.js';

const CALLERS = 16;
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const nodeArguments = process.env.ESTIMATOR_NODE_FLAGS?.split(' ');

function requestAt(i: number, cluster = 'g0') {
  const random = seeded(i);
  const resourceRequest = {
    cpu: `${100 + Math.floor(random() * 1900)}m`,
    memory: `${64 + Math.floor(random() * 2048)}Mi`,
  };
  const matchExpressions = [{ key: 'zone', operator: 'In', values: ['a', 'b'] }];
  const nodeClaim = [
    { nodeSelector: { disk: 'ssd' } },
    { tolerations: [{ key: 'dedicated', operator: 'Exists' }] },
    {
      nodeSelector: { 'kubernetes.io/os': 'linux' },
      nodeAffinity: { nodeSelectorTerms: [{ matchExpressions }] },
    },
  ][i % 6];
  return encodeRequest('MaxAvailableReplicas', {
    cluster,
    replicaRequirements: { resourceRequest, nodeClaim },
  });
}

/** One connection, without grpc-js, whose client would take most of a small machine. */
function dial(sandbox: Sandbox, port: number) {
  const session = connect(`https://127.0.0.1:${port}`, { ca: sandbox.ca.cert, ...sandbox.admin }).on(
    'error',
    () => {},
  );
  sandbox.onStop(() => session.destroy());
  return async (request: Buffer, workload?: string, method = 'MaxAvailableReplicas'): Promise<number> => {
    const frame = Buffer.concat([Buffer.alloc(5), request]);
    frame.writeUInt32BE(request.length, 1);
    const stream = session.request({
      ':method': 'POST',
      ':path': `/${SERVICE}/${method}`,
      'content-type': 'application/grpc',
      te: 'trailers',
      'grpc-timeout': '60S',
      ...(workload && { object: `kind=Deployment, name=shop/${workload}` }),
    });
    const chunks = [];
    await once(stream.on('data', (chunk) => chunks.push(chunk)).end(frame), 'close');
    const [, replyType, field] = METHODS[method];
    const answer =
      chunks.length > 0 ? messageType(replyType).decode(Buffer.concat(chunks).subarray(5))[field] : -1;
    if (answer < 0) throw new Error('the estimator gave no answer');
    return answer;
  };
}

async function timed<T>(start: () => Promise<T>) {
  const before = performance.now();
  return { ...(await start()), startSeconds: (performance.now() - before) / 1000 };
}

const startOurs = (sandbox: Sandbox, flags: object) =>
  timed(async () => {
    const { daemon, ports } = await Service.start(sandbox, { flags: { ...flags }, nodeArguments });
    return { daemon, port: ports.estimator, ask: dial(sandbox, ports.estimator) };
  });

const startStock = (sandbox: Sandbox, kubeconfig: string) =>
  timed(async () => {
    const port = await freePort();
    const daemon = sandbox.start('stock', [karmadaProgram('karmada-scheduler-estimator')], {
      kubeconfig,
      'cluster-name': 'g0',
      'server-port': port,
      'grpc-auth-cert-file': sandbox.path('pki/tls.crt'),
      'grpc-auth-key-file': sandbox.path('pki/tls.key'),
      'grpc-client-ca-file': sandbox.path('pki/ca.crt'),
      'metrics-bind-address': '0',
      'health-probe-bind-address': '0',
      'kube-api-qps': 1000,
      'kube-api-burst': 1000,
    });
    await daemon.until(() => daemon.log().includes('Listening port'));
    return { daemon, ask: dial(sandbox, port) };
  });

async function load({ daemon }, calls: number, call: (i: number) => Promise<number>, warmUp = calls / 2) {
  await drive(warmUp, CALLERS, (i) => call(calls + i));
  const [answers, before] = [[], cpuSeconds(daemon.pid)];
  const times = await drive(calls, CALLERS, async (i) => (answers[i] = await call(i)));
  const micros = ((cpuSeconds(daemon.pid) - before) * 1e6) / calls;
  return { answers, micros, p99: percentile(times, 99), mib: rssMiB(daemon.pid) };
}

async function inSandbox<T>(work: (sandbox: Sandbox) => Promise<T>) {
  const sandbox = await Sandbox.create();
  return work(sandbox).finally(() => sandbox.stop());
}

const againstStock = (nodes: number) =>
  inSandbox(async (sandbox) => {
    const { kubeconfig } = await serveFleet(sandbox, fleetOf(1, nodes), new Map());
    const measure = async (server, calls: number) => {
      const result = await load(server, calls, (i) => server.ask(requestAt(i)));
      await server.daemon.stop();
      return { ...result, startSeconds: server.startSeconds };
    };
    const stock = await measure(await startStock(sandbox, kubeconfig), Math.min(20_000, 2_000_000 / nodes));
    const ours = await measure(await startOurs(sandbox, { kubeconfig }), 20_000);
    const differing = stock.answers.findIndex((it, i) => it !== ours.answers[i]);
    if (differing >= 0)
      throw new Error(
        `request ${differing}: ${ours.answers[differing]} here, ${stock.answers[differing]} from Karmada's`,
      );
    const both = (field: string, digits = 0) =>
      `${stock[field].toFixed(digits)} / ${ours[field].toFixed(digits)}`;
    const ratio = (field: string) => `${(stock[field] / ours[field]).toFixed(1)}x`;
    return [
      nodes,
      both('micros'),
      ratio('micros'),
      both('p99', 1),
      both('mib'),
      ratio('mib'),
      both('startSeconds', 1),
    ];
  });

function workloads() {
  const own = (name: string, topologyKey: string) => ({
    topologyKey,
    labelSelector: { matchLabels: { app: name } },
  });
  const spread = (name: string, ...keys: string[]) => ({
    topologySpreadConstraints: keys.map((key) => ({
      ...own(name, key),
      maxSkew: 1,
      whenUnsatisfiable: 'DoNotSchedule',
    })),
  });
  const ports = [{ containerPort: 80, hostPort: 8080 }];
  // Each is one of the fleet's applications, so it has pods already.
  const specs: [string, object][] = [
    ['resources only', {}],
    ['host port', { containers: [{ name: 'app', image: 'app', ports }] }],
    [
      'anti-affinity by node',
      { affinity: { podAntiAffinity: { [REQUIRED]: [own('app-2', 'kubernetes.io/hostname')] } } },
    ],
    [
      'affinity by node',
      { affinity: { podAffinity: { [REQUIRED]: [own('app-0', 'kubernetes.io/hostname')] } } },
    ],
    ['spread by zone', spread('app-4', 'zone')],
    ['spread by zone and node', spread('app-5', 'zone', 'kubernetes.io/hostname')],
  ];
  return specs.map(([about, podSpec], i) => ({
    about,
    name: `app-${i}`,
    object: deployment('shop', `app-${i}`, { podSpec }),
  }));
}

const deployments = new Map(workloads().map(({ name, object }) => [name, object]));
const row = (about: string, { micros, p99 }) => [
  about,
  `${micros.toFixed(0)} µs of CPU a call, p99 ${p99.toFixed(1)} ms`,
];

const manyGroups = () =>
  inSandbox(async (sandbox) => {
    const { kubeconfig, counts } = await serveFleet(sandbox, fleetOf(500, 10), deployments);
    const ours = await startOurs(sandbox, { kubeconfig });
    // The scheduler keeps a connection for each cluster.
    const callers = [];
    await drive(500, 4, (i) => (callers[i] = dial(sandbox, ours.port))(requestAt(i)));
    const askAll = (round: number) =>
      Promise.all(callers.map((ask, i) => ask(requestAt(round, `g${i}`), 'app-0')));
    await drive(5, 1, askAll);
    const [rounds, reads, cpu] = [30, counts.templateReads, cpuSeconds(ours.daemon.pid)];
    const times = await drive(rounds, 1, askAll);
    const each = (total: number) => (total / rounds).toFixed(1);
    const figures = [
      `median ${percentile(times, 50).toFixed(0)} ms`,
      `worst ${percentile(times, 100).toFixed(0)} ms`,
      `${each((cpuSeconds(ours.daemon.pid) - cpu) * 1000)} ms of CPU`,
      `${each(counts.templateReads - reads)} template reads`,
    ];
    const alone = await load(ours, 3000, (i) => ours.ask(requestAt(i), `absent-${i}`));
    return [
      ['500 groups of 10 nodes at once', figures.join(', ')],
      row('10 nodes, a template read for every call', alone),
    ];
  });

function writeSnapshot(file: string, fleet: ReturnType<typeof fleetOf>) {
  const isJson = file.endsWith('.json');
  const out = openSync(file, 'w');
  let separator = isJson ? '{"apiVersion":"v1","items":[\n' : 'apiVersion: v1\nitems:\n';
  for (const { count, at } of Object.values(fleet)) {
    for (let i = 0; i < count; i++) {
      writeSync(
        out,
        separator +
          (isJson ? JSON.stringify(at(i), null, 4) : yaml.dump([at(i)], { skipInvalid: true, noRefs: true })),
      );
      separator = isJson ? ',\n' : '';
    }
  }
  writeSync(out, isJson ? '],"kind":"List"}\n' : 'kind: List\n');
  closeSync(out);
  return file;
}

const oneLargeGroup = () =>
  inSandbox(async (sandbox) => {
    const fleet = fleetOf(1, 5000);
    const { kubeconfig, emitChanged } = await serveFleet(sandbox, fleet, deployments);
    const ours = await startOurs(sandbox, { kubeconfig });
    const expected = await ours.ask(requestAt(0));
    const rows = [];
    await drive(5000, CALLERS, (i) => ours.ask(requestAt(i)));
    for (const { about, name } of workloads())
      rows.push(
        row(
          `5,000 nodes, template with ${about}`,
          await load(ours, about.includes(' and ') ? 100 : 1500, (i) => ours.ask(requestAt(i), name)),
        ),
      );

    const component = (name: string, replicas: number, cpu: string) => ({
      name,
      replicas,
      replicaRequirements: { resourceRequest: { cpu, memory: '1Gi' } },
    });
    const sets = (i: number) =>
      encodeRequest('MaxAvailableComponentSets', {
        cluster: 'g0',
        namespace: 'shop',
        components: [component('manager', 1, '1'), component('worker', 4, `${2000 + i}m`)],
      });
    rows.push(
      row(
        '5,000 nodes, sets of two components',
        await load(ours, 50, (i) => ours.ask(sets(i), undefined, 'MaxAvailableComponentSets')),
      ),
    );
    const assumedWorkloads = Array.from({ length: 10 }, (_, i) => ({
      namespace: 'shop',
      components: [component(`new-${i}`, 50, `${300 + i}m`)],
    }));
    const assuming = (i: number) =>
      encodeRequest('MaxAvailableReplicas', {
        cluster: 'g0',
        replicaRequirements: { resourceRequest: { cpu: `${500 + i}m` } },
        assumedWorkloads,
      });
    rows.push(row('5,000 nodes, 10 assumed workloads', await load(ours, 100, (i) => ours.ask(assuming(i)))));

    let sent = 0;
    const since = performance.now();
    const churn = setInterval(() => {
      for (; sent < performance.now() - since; sent++)
        emitChanged(fleet.pods.at((sent * 7919) % fleet.pods.count, 1 + sent));
    }, 5);
    const during = await load(ours, 10_000, (i) => ours.ask(requestAt(i))).finally(() =>
      clearInterval(churn),
    );
    rows.push(row('5,000 nodes, 1,000 pod events a second', during));
    await ours.daemon.stop();

    for (const format of ['json', 'yaml']) {
      const saved = await startOurs(sandbox, {
        snapshot: writeSnapshot(sandbox.path(`fleet.${format}`), fleet),
      });
      const cpu = cpuSeconds(saved.daemon.pid);
      const { answers, micros } = await load(saved, 5000, (i) => saved.ask(requestAt(i)));
      if (answers[0] !== expected)
        throw new Error(`the snapshot gives ${answers[0]}, the live host ${expected}`);
      const figures = `ready in ${saved.startSeconds.toFixed(1)} s (${cpu.toFixed(1)} s of CPU), peak ${rssMiB(saved.daemon.pid, 'VmHWM').toFixed(0)} MiB, ${micros.toFixed(0)} µs of CPU a call`;
      rows.push([`5,000 nodes from a ${format} List`, figures]);
      await saved.daemon.stop();
    }
    return rows;
  });

/** Karmada's estimator listens on every address, so the benchmark runs where loopback is the only one. */
function rerunOnLoopbackAlone() {
  const command = [process.execPath, ...process.execArgv, process.argv[1], 'estimator'];
  const inNamespace = [
    '--map-root-user',
    '--net',
    'sh',
    '-c',
    'ip link set lo up && exec "$@"',
    'sh',
    ...command,
  ];
  if (spawnSync('unshare', inNamespace, { stdio: 'inherit' }).status !== 0)
    throw new Error('see above; this benchmark needs unshare, ip and user namespaces');
}

export default async function estimator() {
  if (Object.keys(networkInterfaces()).some((it) => it !== 'lo')) return rerunOnLoopbackAlone();
  const parts = (process.env.ESTIMATOR_PARTS ?? 'stock,fleet,large').split(',');
  if (parts.includes('stock')) {
    const rows = [['NODES', 'CPU µs A CALL', 'LESS CPU', 'P99 ms', 'RSS MiB', 'LESS MEMORY', 'START s']];
    for (const nodes of (process.env.ESTIMATOR_SIZES ?? '25,500,5000').split(','))
      rows.push((await againstStock(Number(nodes))) as string[]);
    console.log(`Karmada's / ours\n${table(rows)}\n`);
  }
  if (parts.includes('fleet')) console.log(table(await manyGroups()));
  if (parts.includes('large')) console.log(table(await oneLargeGroup()));
}
