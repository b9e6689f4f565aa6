// Reads what `describe` reports on, from Karmada and from the host.
import { groupNameSchema } from '../../api/common-schemas.js';
import { GROUP_LABEL } from '../../api/labels.js';
import { nodeLabelOf, ownerOfNamespace } from '../../api/names.js';
import type { NodeGroup } from '../../api/node-group.js';
import { EVENTS, EVENTS_NAMESPACE } from '../../controller/events.js';
import { isClusterOf } from '../../groups/group-cluster.js';
import type { Client } from '../../kube/client.js';
import { workNamespaceOf, WORKS } from '../../kube/karmada/works.js';
import { CLUSTERS, NAMESPACES, NODES, PODS } from '../../kube/resources.js';
import { OVERRIDE_POLICIES } from '../../overrides/policies.js';
import { mapConcurrently } from '../../util/concurrency.js';
import { messageOf } from '../../util/errors.js';
import { readHost } from '../host-access.js';
import type { Leftover } from '../leftovers/classify.js';
import { possibleHosts, readLeftovers } from '../leftovers/read.js';
import type { DeletedGroupReport, GroupHostObjects, GroupObjects } from './report.js';

const MAX_CONCURRENT_LISTS = 8;

async function readNodesAndPods(client: Client, group: string): Promise<GroupHostObjects> {
  const [nodes, labelled] = await Promise.all([
    client.list(NODES, { labelSelector: `${nodeLabelOf(group)}=true` }),
    client.list(NAMESPACES, { labelSelector: `${GROUP_LABEL}=${group}` }),
  ]);
  const namespaces = labelled.filter(({ metadata }) => ownerOfNamespace(metadata));
  const pods = await mapConcurrently(
    namespaces,
    ({ metadata }) => client.list(PODS, { namespace: metadata.name }),
    MAX_CONCURRENT_LISTS,
  );
  return { nodes, namespaces, pods: pods.flat() };
}

export async function readGroup(karmada: Client, group: NodeGroup): Promise<GroupObjects> {
  const { name } = group.metadata;
  const onHost = async <T>(read: (client: Client) => Promise<T>): Promise<T> =>
    readHost(karmada, await karmada.get(CLUSTERS, { name: group.spec.cluster }), read);
  const unread: string[] = [];
  const tryRead = <T>(what: string, read: Promise<T>): Promise<T | undefined> =>
    read.catch((error: unknown) => void unread.push(`${what}: ${messageOf(error)}`));
  const fieldSelector = `involvedObject.uid=${group.metadata.uid ?? ''}`;
  const [cluster, works = [], policies = [], events = [], host] = await Promise.all([
    tryRead('the Cluster', karmada.find(CLUSTERS, { name })),
    tryRead('Works', karmada.list(WORKS, { namespace: workNamespaceOf(name) })),
    tryRead('overrides', karmada.list(OVERRIDE_POLICIES, { labelSelector: `${GROUP_LABEL}=${name}` })),
    tryRead('Events', karmada.list(EVENTS, { namespace: EVENTS_NAMESPACE, fieldSelector })),
    tryRead(
      `nodes and pods on ${group.spec.cluster}`,
      onHost((client) => readNodesAndPods(client, name)),
    ),
  ]);
  const clusters = cluster ? [cluster] : [];
  const query = { karmada, host: group.spec.cluster, group: name, groups: [group], clusters };
  const leftoversOn = (client: Client): Promise<Leftover[]> => readLeftovers(client, query);
  const leftovers = host && (await tryRead('leftovers', onHost(leftoversOn)));
  // A Cluster of that name may not be the group's. Then it and its Works are left out.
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

/** Karmada has no record of a deleted group's host, so every possible host is searched. */
export async function readDeletedGroup(karmada: Client, name: string): Promise<DeletedGroupReport> {
  const unread: string[] = [];
  const hosts = groupNameSchema.safeParse(name).success ? possibleHosts(await karmada.list(CLUSTERS)) : [];
  const found = await mapConcurrently(hosts, (cluster) => {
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
