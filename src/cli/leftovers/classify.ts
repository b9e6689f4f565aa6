// Decides which of a host's objects Karmada no longer manages, and gives the commands that delete them.
import partition from 'lodash/partition.js';
import { keptRecordOf } from '../../api/kept-claims.js';
import { GROUP_LABEL } from '../../api/labels.js';
import { groupInName, nodeLabelOf, ownerOfNamespace } from '../../api/names.js';
import { claimLabelOf } from '../../api/shared-claims.js';
import { copyOriginOf } from '../../groups/origin.js';
import { keyOf, NODES, qualifiedNameOf, VOLUME_CLAIMS, type Resource } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { ObjectMeta } from '../../kube/types.js';
import { groupBy } from '../../util/collections.js';
import { joinTruncated } from '../../util/text.js';

export interface HostObject {
  resource: Resource;
  metadata: ObjectMeta;
}

interface HostContents {
  host: string;
  /** The namespaces that groups own. */
  namespaces: ObjectMeta[];
  /** In those namespaces: the volume claims, and all that Karmada has sent. */
  objects: HostObject[];
  /** Nodes and shared objects with the label of a deleted group. */
  labelled: HostObject[];
}

interface KarmadaContents {
  /** The names of this host's NodeGroups. */
  groups: Set<string>;
  /** The Clusters that are not terminating. For a group without one, a missing Work proves nothing. */
  clusters: Set<string>;
  /** Each as `<cluster>/<name>`. */
  works: Set<string>;
}

export interface Leftover {
  group: string;
  host: string;
  /** A KeptClaim is not a fault: it stays until somebody decides to delete its data. */
  type: 'DeletedGroup' | 'UnmanagedCopy' | 'KeptClaim';
  description: string;
  /** The kubectl command that deletes it, to be run against the host. */
  command: string;
}

const displayName = ({ resource, metadata }: HostObject): string => `${resource.kind} ${keyOf(metadata)}`;
const isVolumeClaim = ({ resource }: HostObject): boolean => resource.kind === VOLUME_CLAIMS.kind;
/** Quotes a name for the shell, since a Role's name can contain nearly any character. */
const shellQuote = (text: string): string =>
  /^\w[\w.:-]*$/.test(text) ? text : `-- '${text.replaceAll("'", `'\\''`)}'`;

function unlabelCommands(labelled: HostObject[], group: string): string[] {
  const keyFor = ({ resource }: HostObject): string =>
    resource.kind === NODES.kind ? nodeLabelOf(group) : claimLabelOf(group);
  const own = labelled.filter((it) => labelOf(it.metadata.labels, keyFor(it)) !== undefined);
  return [
    ...new Set(
      own.map((it) => `kubectl label ${qualifiedNameOf(it.resource)} -l ${keyFor(it)} ${keyFor(it)}-`),
    ),
  ];
}

function deletedGroupLeftover(
  { host, labelled }: HostContents,
  group: string,
  namespaces: ObjectMeta[],
  objects: HostObject[],
): Leftover {
  const [claims, others] = partition(objects, isVolumeClaim);
  const parts = [
    `the namespaces ${joinTruncated(namespaces.map(({ name }) => name))}`,
    ...(others.length > 0 ? [joinTruncated(others.map(displayName))] : []),
    ...(claims.length > 0 ? [`the data of ${joinTruncated(claims.map(displayName))}`] : []),
  ];
  const remove = `kubectl delete namespaces,clusterroles,clusterrolebindings -l ${GROUP_LABEL}=${group}`;
  const command = [remove, ...unlabelCommands(labelled, group)].join(' && ');
  const description = `the deleted group ${group} has left ${parts.join('; ')}`;
  return { group, host, type: 'DeletedGroup', description, command };
}

function objectLeftover(host: string, group: string, object: HostObject, works: Set<string>): Leftover[] {
  const { resource, metadata } = object;
  const [origin, kept] = [copyOriginOf(metadata), keptRecordOf(metadata)];
  if (origin ? works.has(`${group}/${origin.work.name}`) : !kept) return [];
  const command = `kubectl delete ${qualifiedNameOf(resource)} -n ${metadata.namespace ?? ''} ${shellQuote(metadata.name)}`;
  if (!isVolumeClaim(object)) {
    const description = `${displayName(object)} is retained, and Karmada does not send it to ${group}`;
    return [{ group, host, type: 'UnmanagedCopy', description, command }];
  }
  const since = kept ? ` since ${kept.since.replace(/\.\d+/, '')}` : '';
  const description = `${displayName(object)} is kept${since}, for its workload's return`;
  return [{ group, host, type: 'KeptClaim', description, command }];
}

export function classifyLeftovers(contents: HostContents, karmada: KarmadaContents): Leftover[] {
  const live = contents.namespaces.filter(({ deletionTimestamp }) => !deletionTimestamp);
  const objectsOf = groupBy(
    contents.objects.filter(({ metadata }) => !metadata.deletionTimestamp),
    ({ metadata }) => groupInName(metadata.namespace ?? ''),
  );
  return [...groupBy(live, (it) => ownerOfNamespace(it)?.group ?? '')].flatMap(([group, namespaces]) => {
    const objects = objectsOf.get(group) ?? [];
    if (!karmada.groups.has(group)) return deletedGroupLeftover(contents, group, namespaces, objects);
    if (!karmada.clusters.has(group)) return [];
    return objects.flatMap((it) => objectLeftover(contents.host, group, it, karmada.works));
  });
}
