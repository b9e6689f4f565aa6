import { NODES, PODS } from '../../src/kube/resources.js';
import type { Api } from './api.js';
import { eventually } from './eventually.js';
import { listenOnLoopback } from './loopback.js';

const apiVersion = 'metrics.k8s.io/v1beta1';
const RESOURCES = [
  { name: 'nodes', singularName: '', kind: 'NodeMetrics', namespaced: false, verbs: ['get', 'list'] },
  { name: 'pods', singularName: '', kind: 'PodMetrics', namespaced: true, verbs: ['get', 'list'] },
];

function metricsOf({ kind, metadata: { name, namespace, labels }, spec }) {
  const sample = {
    metadata: { name, namespace, labels },
    timestamp: new Date().toISOString(),
    window: '30s',
  };
  if (kind === 'Node') return { ...sample, usage: { cpu: '250m', memory: '512Mi' } };
  return {
    ...sample,
    containers: spec.containers.map(({ name }) => ({ name, usage: { cpu: '5m', memory: '16Mi' } })),
  };
}

async function answer(api: Api, url: URL) {
  const [, namespace, plural, name] =
    /^\/apis\/metrics.k8s.io\/v1beta1(?:\/namespaces\/([^/]+))?\/(nodes|pods)(?:\/([^/]+))?$/.exec(
      url.pathname,
    ) ?? [];
  if (url.pathname === `/apis/${apiVersion}`)
    return { kind: 'APIResourceList', apiVersion: 'v1', groupVersion: apiVersion, resources: RESOURCES };
  if (!plural) return undefined;
  const { kind } = RESOURCES.find((it) => it.name === plural);
  const labelSelector = url.searchParams.get('labelSelector') ?? undefined;
  const items = (await api.client.list(plural === 'nodes' ? NODES : PODS, { namespace, labelSelector })).map(
    metricsOf,
  );
  if (!name) return { kind: `${kind}List`, apiVersion, metadata: {}, items };
  const item = items.find((it) => it.metadata.name === name);
  return item && { kind, apiVersion, ...item };
}

/** Plays metrics-server for a cluster: each node uses 250m and 512Mi, and each container 5m and 16Mi. */
export async function startMetricsServer(api: Api) {
  const { port } = await listenOnLoopback(api.sandbox, async (request, response) => {
    const body = await answer(api, new URL(request.url, 'https://metrics')).catch(() => undefined);
    response
      .writeHead(body ? 200 : 404, { 'content-type': body ? 'application/json' : 'text/plain' })
      .end(JSON.stringify(body));
  });
  const service = { namespace: 'kube-system', name: 'metrics-server' };
  await api.apply(
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: service,
      spec: { type: 'ExternalName', externalName: 'localhost' },
    },
    {
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: 'v1beta1.metrics.k8s.io' },
      spec: {
        group: 'metrics.k8s.io',
        version: 'v1beta1',
        service: { ...service, port },
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 100,
        versionPriority: 100,
      },
    },
  );
  await eventually('the metrics API', () => api.read(`/apis/${apiVersion}/nodes`));
}
