import { EVENTS, EVENTS_NAMESPACE } from '../controller/events.js';
import { isClusterOf } from '../groups/group-cluster.js';
import { GROUP_LABEL, nodeLabelOf, ownerOfNamespace } from '../groups/names.js';
import { NODE_GROUPS, type NodeGroup } from '../groups/node-group.js';
import { OVERRIDE_POLICIES } from '../groups/override-policies.js';
import { workNamespaceOf, WORKS } from '../groups/works.js';
import { Client } from '../kube/client.js';
import type { Endpoint } from '../kube/endpoint.js';
import { messageOf } from '../kube/errors.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../kube/kubeconfig.js';
import { CLUSTERS, NAMESPACES, NODES, pathOf, PODS, SECRETS } from '../kube/resources.js';
import { mapInBatches } from './batches.js';
import { endpointOf } from './fleet.js';
import { forPeople } from './group-report-text.js';
import { reportOn, type GroupFacts, type HostFacts } from './group-report.js';
import { print, type OutputChoice } from './output.js';

export type DescribeOptions = KubeconfigChoice & OutputChoice;

const HOST_PATIENCE_MS = 4000;
const LISTS_AT_ONCE = 8;

async function readHost(endpoint: Endpoint, group: string): Promise<HostFacts> {
  const client = new Client(() => endpoint);
  try {
    const signal = AbortSignal.timeout(HOST_PATIENCE_MS);
    await client.text({ path: '/version', signal }).catch((error: unknown) => {
      throw signal.aborted ? new Error(`no answer in ${HOST_PATIENCE_MS / 1000} s`) : error;
    });
    const [nodes, labelled] = await Promise.all([
      client.list(NODES, { labelSelector: `${nodeLabelOf(group)}=true` }),
      client.list(NAMESPACES, { labelSelector: `${GROUP_LABEL}=${group}` }),
    ]);
    const namespaces = labelled.filter(({ metadata }) => ownerOfNamespace(metadata));
    const pods = await mapInBatches(
      namespaces,
      ({ metadata }) => client.list(PODS, { namespace: metadata.name }),
      LISTS_AT_ONCE,
    );
    return { nodes, namespaces, pods: pods.flat() };
  } finally {
    client.close();
  }
}

/** Through Karmada's proxy, as the caller. Failing that, directly, if the caller may read the host's Secret. */
async function reachHost(karmada: Client, { metadata, spec }: NodeGroup): Promise<HostFacts> {
  const host = await karmada.get(CLUSTERS, { name: spec.cluster });
  const own = await karmada.endpoint();
  const server =
    own.route.server.replace(/\/$/, '') + pathOf(CLUSTERS, { name: spec.cluster, subresource: 'proxy' });
  try {
    return await readHost({ ...own, route: { ...own.route, server } }, metadata.name);
  } catch (error) {
    if (!host.spec.secretRef) throw error;
    return readHost(endpointOf(host, await karmada.get(SECRETS, host.spec.secretRef)), metadata.name);
  }
}

async function gather(karmada: Client, name: string): Promise<GroupFacts> {
  const group = await karmada.find(NODE_GROUPS, { name });
  if (!group)
    throw new Error(`there is no NodeGroup named ${JSON.stringify(name)}; kubectl get nodegroups lists them`);
  const unread: string[] = [];
  const attempt = <T>(what: string, read: Promise<T>): Promise<T | undefined> =>
    read.catch((error: unknown) => void unread.push(`${what}: ${messageOf(error)}`));
  const fieldSelector = `involvedObject.uid=${group.metadata.uid ?? ''}`;
  const [cluster, works = [], policies = [], events = [], host] = await Promise.all([
    attempt('the Cluster', karmada.find(CLUSTERS, { name })),
    attempt('Works', karmada.list(WORKS, { namespace: workNamespaceOf(name) })),
    attempt('overrides', karmada.list(OVERRIDE_POLICIES, { labelSelector: `${GROUP_LABEL}=${name}` })),
    attempt('Events', karmada.list(EVENTS, { namespace: EVENTS_NAMESPACE, fieldSelector })),
    attempt(`nodes and pods on ${group.spec.cluster}`, reachHost(karmada, group)),
  ]);
  // Another Cluster of that name, and its Works, say nothing about the group.
  const isForeign = cluster !== undefined && !isClusterOf(group, cluster);
  return {
    group,
    policies,
    events,
    host,
    unread,
    ...(isForeign ? { cluster: undefined, works: [] } : { cluster, works }),
  };
}

export async function describe(group: string, options: DescribeOptions): Promise<void> {
  const karmada = new Client(await kubeconfigEndpoint(options));
  try {
    print(reportOn(await gather(karmada, group)), options, forPeople);
  } finally {
    karmada.close();
  }
}
