// Reads the objects from which a host's leftovers are found.
import { GROUP_LABEL } from '../../api/labels.js';
import { nodeLabelOf, ownerOfNamespace } from '../../api/names.js';
import type { NodeGroup } from '../../api/node-group.js';
import { claimLabelOf } from '../../api/shared-claims.js';
import { copyOriginOf } from '../../groups/origin.js';
import type { Client, ListOptions } from '../../kube/client.js';
import { storedResources } from '../../kube/discovery.js';
import { clusterOfWork, MANAGED_LABEL, workNamespaceOf, WORKS } from '../../kube/karmada/works.js';
import { isTerminating } from '../../kube/objects.js';
import { NAMESPACES, VOLUME_CLAIMS, type Resource } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { Cluster, ObjectMeta } from '../../kube/types.js';
import { mapConcurrently } from '../../util/concurrency.js';
import { classifyLeftovers, type HostObject, type Leftover } from './classify.js';

const MAX_CONCURRENT_LISTS = 16;

type ListRequest = [Resource, ListOptions];

interface LeftoverQuery {
  karmada: Client;
  host: string;
  groups: NodeGroup[];
  clusters: Cluster[];
  /** Limits the search to one group. */
  group?: string;
}

/** The Clusters that a deleted group may have been on. */
export function possibleHosts(clusters: Cluster[]): Cluster[] {
  return clusters.filter(
    ({ metadata, spec }) => spec.secretRef && labelOf(metadata.labels, GROUP_LABEL) === undefined,
  );
}

async function listAll(
  client: Client,
  lists: ListRequest[],
  filter: (object: HostObject) => boolean,
): Promise<HostObject[]> {
  const list = async ([resource, options]: ListRequest): Promise<HostObject[]> => {
    const objects: HostObject[] = [];
    await client.forEach(resource, { ...options, metadataOnly: true }, (object) => {
      const { managedFields, ...metadata } = object.metadata;
      if (filter({ resource, metadata })) objects.push({ resource, metadata });
    });
    return objects;
  };
  const found = await mapConcurrently(lists, list, MAX_CONCURRENT_LISTS);
  return found.flat();
}

async function readWorkKeys({ karmada, group }: LeftoverQuery): Promise<Set<string>> {
  const keys = new Set<string>();
  const options = { namespace: group && workNamespaceOf(group), metadataOnly: true };
  await karmada.forEach(WORKS, options, (work) => keys.add(`${clusterOfWork(work)}/${work.metadata.name}`));
  return keys;
}

async function listLabelled(client: Client, groups: string[]): Promise<HostObject[]> {
  if (groups.length === 0) return [];
  const keys = new Set(groups.flatMap((group) => [nodeLabelOf(group), claimLabelOf(group)]));
  const resources = await storedResources(client, { namespaced: false });
  const lists = resources.map((resource): ListRequest => [resource, {}]);
  return listAll(client, lists, ({ metadata }) =>
    Object.keys(metadata.labels ?? {}).some((key) => keys.has(key)),
  );
}

async function listUnmanaged(
  client: Client,
  namespaces: ObjectMeta[],
  { group }: LeftoverQuery,
  works: Set<string>,
): Promise<HostObject[]> {
  const names = new Set(namespaces.map(({ name }) => name));
  // For one group, a list for each of its namespaces is far smaller than one of the whole host.
  const scopes = group === undefined ? [undefined] : [...names];
  const lists = (await storedResources(client, { namespaced: true }))
    .filter(({ kind }) => kind !== 'Event')
    .flatMap((resource) => {
      const labelSelector = resource.kind === VOLUME_CLAIMS.kind ? undefined : `${MANAGED_LABEL}=true`;
      return scopes.map((namespace): ListRequest => [resource, { namespace, labelSelector }]);
    });
  return listAll(client, lists, ({ resource, metadata }) => {
    if (!names.has(metadata.namespace ?? '')) return false;
    const origin = copyOriginOf(metadata);
    return origin ? !works.has(`${origin.group}/${origin.work.name}`) : resource.kind === VOLUME_CLAIMS.kind;
  });
}

export async function readLeftovers(client: Client, query: LeftoverQuery): Promise<Leftover[]> {
  const { host, group } = query;
  const labelSelector = group === undefined ? GROUP_LABEL : `${GROUP_LABEL}=${group}`;
  const namespaces = (await client.list(NAMESPACES, { labelSelector }))
    .map(({ metadata }) => metadata)
    .filter(ownerOfNamespace);
  if (namespaces.length === 0) return [];
  const groups = new Set(
    query.groups.filter(({ spec }) => spec.cluster === host).map(({ metadata }) => metadata.name),
  );
  const clusters = new Set(
    query.clusters.filter((it) => !isTerminating(it)).map(({ metadata }) => metadata.name),
  );
  const deleted = namespaces
    .flatMap((it) => ownerOfNamespace(it)?.group ?? [])
    .filter((it) => !groups.has(it));
  // Works are read before and after the host, so an object created or deleted in between is not reported.
  const objects = await listUnmanaged(client, namespaces, query, await readWorkKeys(query));
  const works = objects.length > 0 ? await readWorkKeys(query) : new Set<string>();
  const labelled = await listLabelled(client, deleted);
  return classifyLeftovers({ host, namespaces, objects, labelled }, { groups, clusters, works });
}
