import chunk from 'lodash/chunk.js';
import { EVENTS, EVENTS_NAMESPACE } from '../controller/events.js';
import { conditionOf, firstFew } from '../groups/conditions.js';
import { isClusterOf } from '../groups/group-cluster.js';
import { GROUP_LABEL, nodeLabelOf, ownerOfNamespace } from '../groups/names.js';
import { NODE_GROUPS, type NodeGroup } from '../groups/node-group.js';
import { OVERRIDE_POLICIES } from '../groups/override-policies.js';
import { WORKLOAD_KINDS } from '../groups/overrides.js';
import { Client } from '../kube/client.js';
import type { Endpoint } from '../kube/endpoint.js';
import { messageOf } from '../kube/errors.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../kube/kubeconfig.js';
import { CLUSTERS, NAMESPACES, NODES, pathOf, PODS, resource, SECRETS } from '../kube/resources.js';
import type { Pod } from '../kube/types.js';
import { endpointOf } from './fleet.js';
import {
  reportOn,
  titleOf,
  type GroupFacts,
  type GroupReport,
  type HostFacts,
  type PodReport,
  type Work,
} from './group-report.js';
import { print, table, type OutputChoice } from './output.js';

export type DescribeOptions = KubeconfigChoice & OutputChoice;

const WORKS = resource<Work>('work.karmada.io/v1alpha1', 'Work', 'works');
const HOST_PATIENCE_MS = 4000;
const LISTS_AT_ONCE = 8;
const MOST_ROWS = 5;
const MOST_EVENTS = 3;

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
    const pods: Pod[][] = [];
    for (const some of chunk(namespaces, LISTS_AT_ONCE))
      pods.push(
        ...(await Promise.all(some.map(({ metadata }) => client.list(PODS, { namespace: metadata.name })))),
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
    attempt('Works', karmada.list(WORKS, { namespace: `karmada-es-${name}` })),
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

function section(head: string[], rows: (string | number)[][]): string[] {
  if (rows.length === 0) return [];
  const rest = rows.length > MOST_ROWS ? `\n... and ${rows.length - MOST_ROWS} more; -o json shows all` : '';
  return [table([head, ...rows.slice(0, MOST_ROWS)]) + rest];
}

function headlineOf({ name, host, status = {}, taints, problems, unread }: GroupReport): string {
  const { nodes = '?', readyNodes = '?', free, allocatable } = status;
  const room = (key: string): string => `${free?.[key] ?? '?'} of ${allocatable?.[key] ?? '?'} ${key}`;
  const bullets = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [title, ...lines.map((it) => `  - ${it}`)] : [];
  return [
    `${name} on ${host}: Ready=${conditionOf({ status }, 'Ready')?.status ?? 'Unknown'}, ${readyNodes} of ${nodes} nodes Ready, ${room('cpu')} and ${room('memory')} free`,
    ...(taints.length > 0 ? [`Cluster taints: ${taints.join(', ')}`] : []),
    ...(problems.length > 0 ? bullets('Problems:', problems) : ['No problems found.']),
    ...bullets('Could not read:', unread),
  ].join('\n');
}

function forPeople(report: GroupReport): string {
  const podRows = (pods: PodReport[]): string[][] =>
    pods.map(({ namespace, name, node, reason }) => [`${namespace}/${name}`, node ?? '-', reason]);
  const allWorkloads = WORKLOAD_KINDS.map(({ kind }) => kind).join();
  return [
    headlineOf(report),
    ...section(
      ['NODE', 'READY', 'PODS', 'NOTES'],
      report.nodes.map(({ name, ready, pods, notes }) => [
        name,
        ready ? 'yes' : 'no',
        pods,
        notes.join(', '),
      ]),
    ),
    ...section(
      ['WORKLOAD', 'READY', 'HEALTH', 'NODES'],
      report.workloads.map((it) => [
        titleOf(it),
        [it.readyPods ?? '?', ...[it.replicas ?? []].flat()].join('/'),
        it.health ?? '-',
        firstFew(it.nodes ?? ['?'], ', '),
      ]),
    ),
    ...section(['PENDING POD', 'NODE', 'REASON'], podRows(report.pendingPods)),
    ...section(['UNREADY POD', 'NODE', 'REASON'], podRows(report.unreadyPods)),
    ...section(['STRAY POD', 'NODE', 'REASON'], podRows(report.strayPods)),
    ...section(
      ['FAILED WORK', 'MESSAGE'],
      report.failedWorks.map((it) => [titleOf(it), it.message]),
    ),
    ...section(
      ['OVERRIDE', 'PRIORITY', 'KINDS', 'SETS'],
      report.overrides.map(({ source, name, priority, kinds, sets }) => [
        `${source}/${name}`,
        priority,
        kinds.join() === allWorkloads ? 'workloads' : firstFew(kinds, ', '),
        firstFew(sets, ', '),
      ]),
    ),
    ...section(
      ['EVENT', 'REASON', 'MESSAGE'],
      report.events.slice(0, MOST_EVENTS).map((it) => [it.lastTimestamp, it.reason, it.message]),
    ),
  ].join('\n\n');
}

export async function describe(group: string, options: DescribeOptions): Promise<void> {
  const karmada = new Client(await kubeconfigEndpoint(options));
  try {
    print(reportOn(await gather(karmada, group)), options, forPeople);
  } finally {
    karmada.close();
  }
}
