// The gateway against the host's API server called directly: a real kube-apiserver with 300 groups of 20 pods.
// - Calls: one client with a kept-alive connection alternates between the two, with one token; medians.
// - Lists: one group's pods, against the host's list of all namespaces by that group's label.
// - Claims: every group watches StorageClasses, and then creates the same one.
// - Watches: 1,000 are open. So that the host's rate of writes is not what is measured, the service is
//   suspended while pods are changed, and the clock runs from its resumption until the last event is read.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { NODE_GROUPS } from '../src/api/node-group.js';
import { WORKS } from '../src/kube/karmada/works.js';
import { CLUSTERS, NAMESPACES, PODS } from '../src/kube/resources.js';
import { sleep } from '../src/util/waiting.js';
import { eventually } from '../test/harness/eventually.js';
import { Lab } from '../test/harness/lab.js';
import { deployment, namespace, nodeGroup, podTemplate } from '../test/harness/manifests.js';
import { cpuSeconds, drive, millisecondsFor, percentile } from './measure.js';

const [GROUPS, PODS_PER_GROUP, WATCHES, CALLS, LISTS, CHANGES] = [300, 20, 1000, 1000, 60, 3000];
const nameOf = (index: number) => `site${index % GROUPS}`;
const round = (value: number) => Number(value.toFixed(2));

async function populate(lab: Lab) {
  const tolerations = [{ key: 'edge', operator: 'Exists' }];
  await eventually('the NodeGroup CRD', () => lab.karmada.client.list(NODE_GROUPS));
  await drive(GROUPS, 4, async (index) => {
    const group = nameOf(index);
    await lab.karmada.client.create(NODE_GROUPS, nodeGroup(group, { tolerations }));
    const marks = {
      labels: { 'edgegroups.dev/group': group },
      annotations: { 'edgegroups.dev/namespace': 'shop' },
    };
    await lab.host.client.create(NAMESPACES, namespace(`${group}--shop`, marks));
  });
  await drive(GROUPS * PODS_PER_GROUP, 8, (index) => {
    const site = nameOf(index);
    const { spec } = podTemplate('web', { nodeSelector: { [`group.edgegroups.dev/${site}`]: 'true' } });
    return lab.host.client.create(PODS, {
      metadata: { namespace: `${site}--shop`, name: `web-${index}`, labels: { site } },
      spec,
    });
  });
  await eventually('the Clusters', async () => (await lab.karmada.client.list(CLUSTERS)).length > GROUPS);
}

function callerOf(lab: Lab) {
  const agent = new Agent({ keepAlive: true, ca: lab.sandbox.ca.cert });
  lab.sandbox.onStop(() => agent.destroy());
  const open = async (url: string, method = 'GET', body?: object) => {
    const type = method === 'PATCH' ? 'application/strategic-merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${lab.hostToken}`, 'content-type': type };
    const outgoing = request(url, { agent, method, headers }).end(body && JSON.stringify(body));
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    if (response.statusCode >= 300) throw new Error(`${method} ${url}: ${await buffer(response)}`);
    return response;
  };
  return { open, call: async (...call: Parameters<typeof open>) => buffer(await open(...call)) };
}

/** Runs each side's call in turn. The first third warms both up. */
async function compare(count: number, sides: ((index: number) => Promise<unknown>)[]) {
  const times = sides.map((): number[] => []);
  for (let index = 0; index < count; index++)
    for (const [side, call] of sides.entries()) times[side].push(await millisecondsFor(() => call(index)));
  return times.map((it) => percentile(it.slice(count / 3), 50));
}

function copyOf({ metadata: { namespace, name, labels } }, space: string) {
  const annotations = { 'work.karmada.io/namespace': namespace, 'work.karmada.io/name': name };
  return { ...deployment(space, name), metadata: { namespace: space, name, labels, annotations } };
}

async function measureCalls(lab: Lab) {
  const { call } = callerOf(lab);
  const sides = [
    { base: lab.host.url, space: 'site0--shop', last: undefined },
    { base: lab.service.groupUrl('site1'), space: 'shop', last: undefined },
  ];
  const urlOf = ({ base, space }, name = '') => `${base}/apis/apps/v1/namespaces/${space}/deployments${name}`;
  const image = (index: number) => ({
    spec: { template: { spec: { containers: [{ name: 'app', image: `app:${index}` }] } } },
  });
  await lab.karmada.apply(namespace('karmada-es-site1'));
  const works = [];
  await drive(CALLS, 4, async (index) => {
    const labels = { 'work.karmada.io/permanent-id': `id-${index}` };
    const metadata = { namespace: 'karmada-es-site1', name: `copy-${index}`, labels };
    works[index] = await lab.karmada.client.create(WORKS, { metadata, spec: {} });
  });
  const calls = {
    create: (side, index) => call(urlOf(side), 'POST', deployment(side.space, `web-${index}`)),
    get: (side) => call(urlOf(side, '/web-0')),
    async update(side, index) {
      side.last ??= JSON.parse(String(await call(urlOf(side, '/web-0'))));
      side.last.spec.template.spec.containers[0].image = `other:${index}`;
      side.last = JSON.parse(String(await call(urlOf(side, '/web-0'), 'PUT', side.last)));
    },
    'patch of replicas': (side, index) => call(urlOf(side, '/web-0'), 'PATCH', { spec: { replicas: index } }),
    'patch of the template': (side, index) => call(urlOf(side, '/web-0'), 'PATCH', image(index)),
    delete: (side, index) => call(urlOf(side, `/web-${index}`), 'DELETE'),
    // Last, since the controller then keeps looking at its receipts.
    'create for a Work': (side, index) => call(urlOf(side), 'POST', copyOf(works[index], side.space)),
  };
  const rows = {};
  for (const [name, run] of Object.entries(calls)) {
    const [host, gateway] = await compare(
      CALLS,
      sides.map((side) => (index) => run(side, index)),
    );
    rows[`${name}, Deployment`] = {
      'host ms': round(host),
      'gateway ms': round(gateway),
      'added ms': round(gateway - host),
    };
  }
  console.table(rows);
  await lab.karmada.kubectl(
    'delete',
    '--raw',
    '/apis/coordination.k8s.io/v1/namespaces/karmada-system/leases?labelSelector=edgegroups.dev/group',
  );
}

async function measureLists(lab: Lab) {
  const { call } = callerOf(lab);
  const rows = {};
  for (const [name, query] of [
    ['latest', ''],
    ['any version, as informers ask', 'resourceVersion=0'],
  ]) {
    const list = async (url: string) => {
      const text = String(await call(url));
      if (text.split('"name":"web-').length !== PODS_PER_GROUP + 1)
        throw new Error(`${url} gave the wrong pods`);
    };
    const [host, gateway] = await compare(LISTS, [
      (index) => list(`${lab.host.url}/api/v1/pods?labelSelector=site%3D${nameOf(index)}&${query}`),
      (index) => list(`${lab.service.groupUrl(nameOf(index))}/api/v1/pods?${query}`),
    ]);
    rows[`list pods, ${name}`] = {
      'host ms': round(host),
      'gateway ms': round(gateway),
      'times faster': round(host / gateway),
    };
  }
  console.table(rows);
}

async function measureWatches(lab: Lab, groups: number) {
  const { open } = callerOf(lab);
  const { pid } = lab.service.daemon;
  const { resourceVersion } = (await lab.host.read('/api/v1/pods?limit=1')).metadata;
  const groupOf = (index: number) => nameOf(index % groups);
  const watches: IncomingMessage[] = [];
  let [awaited, received] = [0, 0];
  let announceDone: () => void;
  const done = new Promise<void>((resolve) => (announceDone = resolve));
  await drive(WATCHES, 8, async (index) => {
    const watch = await open(
      `${lab.service.groupUrl(groupOf(index))}/api/v1/pods?watch=true&resourceVersion=${resourceVersion}`,
    );
    watches.push(watch.on('error', () => {}));
    watch.on('data', (chunk: Buffer) => {
      for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) received++;
      if (received === awaited) announceDone();
    });
  });
  process.kill(pid, 'SIGSTOP');
  try {
    await drive(CHANGES, 8, (index) => {
      const group = index % groups;
      awaited += Math.ceil((WATCHES - group) / groups);
      const address = { namespace: `${nameOf(group)}--shop`, name: `web-${group}` };
      return lab.host.client.patch(PODS, address, {
        metadata: { annotations: { change: `${groups}-${index}` } },
      });
    });
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  const cpuBefore = cpuSeconds(pid);
  const seconds = (await millisecondsFor(() => done)) / 1000;
  const cpu = cpuSeconds(pid) - cpuBefore;
  for (const watch of watches) watch.destroy();
  return {
    "host's events": CHANGES,
    delivered: received,
    'delivered a second': Math.round(received / seconds),
    'per CPU second': Math.round(received / cpu),
  };
}

async function measureClaims(lab: Lab) {
  const { open, call } = callerOf(lab);
  const urlOf = (index: number) =>
    `${lab.service.groupUrl(nameOf(index))}/apis/storage.k8s.io/v1/storageclasses`;
  const watches: IncomingMessage[] = [];
  await drive(GROUPS, 8, async (index) => watches.push((await open(`${urlOf(index)}?watch=true`)).resume()));
  const events = () => lab.service.metric('edgegroups_gateway_watch_events_total');
  const before = await events();
  const shared = { metadata: { name: 'fast' }, provisioner: 'example.dev/disk' };
  const ms = await millisecondsFor(() => drive(GROUPS, 4, (index) => call(urlOf(index), 'POST', shared)));
  // Until the events that wait have been sent.
  await sleep(6000);
  console.log(
    `One object claimed by ${GROUPS} groups: ${round(ms / 1000)} s, ${(await events()) - before} events`,
  );
  for (const watch of watches) watch.destroy();
}

export default async function benchmark() {
  const lab = await Lab.bare();
  try {
    await populate(lab);
    await measureCalls(lab);
    await measureLists(lab);
    await measureClaims(lab);
    const rows = {};
    for (const groups of [GROUPS, 20])
      rows[`${WATCHES} watches in ${groups} groups`] = await measureWatches(lab, groups);
    console.table(rows);
  } finally {
    await lab.stop();
  }
}
