import { GROUP_LABEL } from '../api/labels.js';
import { nodeLabelOf, ownerOfNamespace } from '../api/names.js';
import { NODE_GROUPS, type NodeGroup } from '../api/node-group.js';
import { groupName } from '../api/schema-parts.js';
import { EVENTS, EVENTS_NAMESPACE } from '../controller/events.js';
import { isClusterOf } from '../groups/group-cluster.js';
import { Client } from '../kube/client.js';
import { workNamespaceOf, WORKS } from '../kube/karmada/works.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../kube/kubeconfig.js';
import { CLUSTERS, NAMESPACES, NODES, PODS } from '../kube/resources.js';
import { OVERRIDE_POLICIES } from '../overrides/policies.js';
import { mapInBatches } from '../util/concurrency.js';
import { messageOf } from '../util/errors.js';
import { deletedForPeople, forPeople } from './group-report-text.js';
import { reportOn, type DeletedGroupReport, type GroupFacts, type HostFacts } from './group-report.js';
import { readHost } from './host-access.js';
import { possibleHosts, readLeftovers } from './leftovers-live.js';
import { print, type OutputChoice } from './output.js';

export type DescribeOptions = KubeconfigChoice & OutputChoice;

const LISTS_AT_ONCE = 8;

async function readNodesAndPods(client: Client, group: string): Promise<HostFacts> {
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
}

async function gather(karmada: Client, group: NodeGroup): Promise<GroupFacts> {
  const { name } = group.metadata;
  const onHost = async <T>(read: (client: Client) => Promise<T>): Promise<T> =>
    readHost(karmada, await karmada.get(CLUSTERS, { name: group.spec.cluster }), read);
  const unread: string[] = [];
  const attempt = <T>(what: string, read: Promise<T>): Promise<T | undefined> =>
    read.catch((error: unknown) => void unread.push(`${what}: ${messageOf(error)}`));
  const fieldSelector = `involvedObject.uid=${group.metadata.uid ?? ''}`;
  const [cluster, works = [], policies = [], events = [], host] = await Promise.all([
    attempt('the Cluster', karmada.find(CLUSTERS, { name })),
    attempt('Works', karmada.list(WORKS, { namespace: workNamespaceOf(name) })),
    attempt('overrides', karmada.list(OVERRIDE_POLICIES, { labelSelector: `${GROUP_LABEL}=${name}` })),
    attempt('Events', karmada.list(EVENTS, { namespace: EVENTS_NAMESPACE, fieldSelector })),
    attempt(
      `nodes and pods on ${group.spec.cluster}`,
      onHost((client) => readNodesAndPods(client, name)),
    ),
  ]);
  const query = {
    karmada,
    host: group.spec.cluster,
    group: name,
    groups: [group],
    clusters: cluster ? [cluster] : [],
  };
  const leftovers =
    host &&
    (await attempt(
      'leftovers',
      onHost((client) => readLeftovers(client, query)),
    ));
  // Another Cluster of that name, and its Works, say nothing about the group.
  const isForeign = cluster !== undefined && !isClusterOf(group, cluster);
  return {
    group,
    policies,
    events,
    host,
    unread,
    leftovers: leftovers ?? [],
    ...(isForeign ? { cluster: undefined, works: [] } : { cluster, works }),
  };
}

/** Nothing in Karmada says where a deleted group was, so every possible host is searched. */
async function gatherDeleted(karmada: Client, name: string): Promise<DeletedGroupReport> {
  const unread: string[] = [];
  const hosts = groupName.safeParse(name).success ? possibleHosts(await karmada.list(CLUSTERS)) : [];
  const found = await mapInBatches(hosts, (cluster) => {
    const query = { karmada, host: cluster.metadata.name, group: name, groups: [], clusters: [] };
    return readHost(karmada, cluster, (client) => readLeftovers(client, query)).catch((error: unknown) => {
      unread.push(`${query.host}: ${messageOf(error)}`);
      return [];
    });
  });
  const leftovers = found.flat();
  if (leftovers.length > 0)
    return { name, problems: leftovers.map((it) => it.description), unread, leftovers };
  throw new Error(`there is no NodeGroup named ${JSON.stringify(name)}; kubectl get nodegroups lists them`);
}

export async function describe(name: string, options: DescribeOptions): Promise<void> {
  const karmada = new Client(await kubeconfigEndpoint(options));
  try {
    const group = await karmada.find(NODE_GROUPS, { name });
    if (group) print(reportOn(await gather(karmada, group)), options, forPeople);
    else print(await gatherDeleted(karmada, name), options, deletedForPeople);
  } finally {
    karmada.close();
  }
}
