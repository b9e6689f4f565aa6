// A seeded host for the estimator benchmark, and an API server that serves it from memory.
import type { ServerResponse } from 'node:http';
import { nodeLabelOf } from '../../src/api/names.js';
import { Api } from '../../test/harness/api.js';
import { listenOnLoopback } from '../../test/harness/loopback.js';
import { nodeGroup } from '../../test/harness/manifests.js';
import type { Sandbox } from '../../test/harness/sandbox.js';
import { seeded } from '../measure.js';

const PODS_PER_NODE = 20;
const APPS = 200;
const TIME = '2026-01-01T00:00:00Z';

/** The parts of a fleet are made when asked for, so that the benchmark's own process stays small. */
export function fleetOf(groups: number, nodesEach: number) {
  const groupOf = (node: number) => `g${Math.floor(node / nodesEach)}`;
  const pickerFor = (seed: number) => {
    const random = seeded(seed);
    return <T>(...options: T[]) => options[Math.floor(random() * options.length)];
  };
  function node(i: number) {
    const pick = pickerFor(i);
    const name = `node-${i}`;
    const allocatable = {
      cpu: pick('8', '16', '32'),
      memory: pick('16Gi', '32Gi', '64Gi'),
      'ephemeral-storage': '100Gi',
      pods: '110',
    };
    const labels = {
      'kubernetes.io/hostname': name,
      'kubernetes.io/os': 'linux',
      zone: pick('a', 'b', 'c'),
      disk: pick('ssd', 'hdd'),
    };
    return {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: {
        name,
        uid: name,
        resourceVersion: '1',
        labels: { ...labels, location: groupOf(i), [nodeLabelOf(groupOf(i))]: 'true' },
      },
      spec: {
        taints: i % 10 === 3 ? [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }] : undefined,
      },
      status: { allocatable, capacity: allocatable, conditions: [{ type: 'Ready', status: 'True' }] },
    };
  }
  function pod(i: number, revision = 0) {
    const onNode = Math.floor(i / PODS_PER_NODE);
    const appNumber = Math.floor(seeded(i)() * APPS);
    const [app, pick] = [`app-${appNumber}`, pickerFor(appNumber + revision)];
    const requests = { cpu: pick('50m', '100m', '250m', '400m'), memory: pick('64Mi', '256Mi', '512Mi') };
    const container = { name: 'app', image: `example.com/${app}:1.2.3` };
    return {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: {
        name: `${app}-5d8f7c9b6-${i}`,
        namespace: `${groupOf(onNode)}--shop`,
        uid: `pod-${i}`,
        resourceVersion: String(1 + revision),
        creationTimestamp: TIME,
        labels: { app, 'pod-template-hash': '5d8f7c9b6' },
        ownerReferences: [
          { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${app}-5d8f7c9b6`, uid: app, controller: true },
        ],
      },
      spec: {
        nodeName: `node-${onNode}`,
        containers: [
          { ...container, ports: [{ containerPort: 8080, protocol: 'TCP' }], resources: { requests } },
        ],
      },
      status: {
        phase: 'Running',
        conditions: ['PodScheduled', 'Ready'].map((type) => ({
          type,
          status: 'True',
          lastTransitionTime: TIME,
        })),
        containerStatuses: [
          {
            ...container,
            imageID: '',
            ready: true,
            restartCount: 0,
            state: { running: { startedAt: TIME } },
          },
        ],
      },
    };
  }
  return {
    nodes: { count: groups * nodesEach, at: node },
    pods: { count: groups * nodesEach * PODS_PER_NODE, at: pod },
    nodegroups: { count: groups, at: (i: number) => nodeGroup(`g${i}`) },
  };
}

const KINDS = {
  nodes: 'Node',
  pods: 'Pod',
  replicasets: 'ReplicaSet',
  deployments: 'Deployment',
  resourcequotas: 'ResourceQuota',
};
const DISCOVERY = {
  '/api': { kind: 'APIVersions', versions: ['v1'] },
  '/apis': { kind: 'APIGroupList', groups: [] },
  '/api/v1': { kind: 'APIResourceList', groupVersion: 'v1', resources: [] },
};

/** Plays both the host and Karmada. It refuses every write, so edgegroups runs as a replica that does not lead. */
export async function serveFleet(
  sandbox: Sandbox,
  fleet: ReturnType<typeof fleetOf>,
  deployments: Map<string, object>,
) {
  const one = (object: () => object) => ({ count: 1, at: object });
  const secretRef = { namespace: 'karmada-cluster', name: 'edge' };
  const data = { token: btoa('token'), caBundle: btoa(sandbox.ca.cert) };
  const collections = {
    ...fleet,
    secrets: one(() => ({ metadata: secretRef, data })),
    clusters: one(() => ({
      metadata: { name: 'edge' },
      spec: { syncMode: 'Push', apiEndpoint: api.url, secretRef },
    })),
  };
  const podWatches = new Set<ServerResponse>();
  const counts = { templateReads: 0 };
  const { server, port } = await listenOnLoopback(sandbox, (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, 'https://localhost');
    const [plural, parent] = pathname.split('/').reverse();
    const send = (code: number, body: object) =>
      response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    const refuse = (code: number) =>
      send(code, { apiVersion: 'v1', kind: 'Status', status: 'Failure', code });
    if (request.method !== 'GET' || parent === 'leases' || query.has('sendInitialEvents')) return refuse(403);
    if (pathname in DISCOVERY) return send(200, DISCOVERY[pathname]);
    if (parent === 'deployments') {
      counts.templateReads++;
      return deployments.has(plural) ? send(200, deployments.get(plural)) : refuse(404);
    }
    if (query.has('watch')) {
      response.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
      const timer = setTimeout(() => response.end(), Number(query.get('timeoutSeconds') ?? 600) * 1000);
      if (plural === 'pods') podWatches.add(response);
      return response.on('close', () => (clearTimeout(timer), podWatches.delete(response)));
    }
    const { count = 0, at } = collections[plural] ?? {};
    const from = Number(query.get('continue') ?? 0);
    const to = Math.min(count, from + Number(query.get('limit') ?? count));
    send(200, {
      apiVersion: pathname.includes('/apps/') ? 'apps/v1' : 'v1',
      kind: `${KINDS[plural] ?? ''}List`,
      metadata: { resourceVersion: '1', continue: to < count ? String(to) : undefined },
      items: Array.from({ length: to - from }, (_, i) => at(from + i)),
    });
  });
  server.keepAliveTimeout = 90_000;
  const api = new Api(sandbox, 'fleet', `https://127.0.0.1:${port}`, { token: 'token' });
  const emitChanged = (object: object) => {
    for (const watch of podWatches)
      if (!watch.writableEnded) watch.write(`${JSON.stringify({ type: 'MODIFIED', object })}\n`);
  };
  return { kubeconfig: api.kubeconfig, counts, emitChanged };
}
