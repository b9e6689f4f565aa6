// What groups have left on a host that Karmada does not manage, and the commands that clear it. Pure.
import { keptRecordOf } from '../api/kept-claims.js';
import { GROUP_LABEL } from '../api/labels.js';
import { groupInName, nodeLabelOf, ownerOfNamespace } from '../api/names.js';
import { claimLabelOf } from '../api/shared-claims.js';
import { originOf } from '../groups/origin.js';
import { keyOf, NODES, qualifiedNameOf, VOLUME_CLAIMS, type Resource } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { ObjectMeta } from '../kube/types.js';
import { groupBy } from '../util/collections.js';
import { joinTruncated } from '../util/text.js';

export interface HostObject {
  of: Resource;
  metadata: ObjectMeta;
}

export interface HostContents {
  host: string;
  /** Those that groups own. */
  namespaces: ObjectMeta[];
  /** In those namespaces: the volume claims, and all that Karmada has sent. */
  objects: HostObject[];
  /** Nodes and shared objects with the label of a deleted group. */
  labelled: HostObject[];
}

export interface Leftover {
  group: string;
  host: string;
  /** A kept claim is as it should be, until somebody decides that its data can go. */
  type: 'DeletedGroup' | 'UnmanagedCopy' | 'KeptClaim';
  description: string;
  /** For kubectl on the host. */
  command: string;
}

const titleOf = ({ of, metadata }: HostObject): string => `${of.kind} ${keyOf(metadata)}`;
const isClaim = ({ of }: HostObject): boolean => of.kind === VOLUME_CLAIMS.kind;
/** A Role's name can hold nearly any character. */
const shellWord = (text: string): string =>
  /^\w[\w.:-]*$/.test(text) ? text : `-- '${text.replaceAll("'", `'\\''`)}'`;

function unlabelCommands(labelled: HostObject[], group: string): string[] {
  const keyFor = ({ of }: HostObject): string =>
    of.kind === NODES.kind ? nodeLabelOf(group) : claimLabelOf(group);
  const own = labelled.filter((it) => labelOf(it.metadata.labels, keyFor(it)) !== undefined);
  return [
    ...new Set(own.map((it) => `kubectl label ${qualifiedNameOf(it.of)} -l ${keyFor(it)} ${keyFor(it)}-`)),
  ];
}

function ofDeletedGroup(
  { host, labelled }: HostContents,
  group: string,
  namespaces: ObjectMeta[],
  objects: HostObject[],
): Leftover {
  const [claims, others] = [objects.filter(isClaim), objects.filter((it) => !isClaim(it))];
  const parts = [
    `the namespaces ${joinTruncated(namespaces.map(({ name }) => name))}`,
    ...(others.length > 0 ? [joinTruncated(others.map(titleOf))] : []),
    ...(claims.length > 0 ? [`the data of ${joinTruncated(claims.map(titleOf))}`] : []),
  ];
  const remove = `kubectl delete namespaces,clusterroles,clusterrolebindings -l ${GROUP_LABEL}=${group}`;
  const command = [remove, ...unlabelCommands(labelled, group)].join(' && ');
  return {
    group,
    host,
    type: 'DeletedGroup',
    description: `the deleted group ${group} has left ${parts.join('; ')}`,
    command,
  };
}

function ofObject(
  host: string,
  group: string,
  object: HostObject,
  hasWork: (group: string, name: string) => boolean,
): Leftover[] {
  const { of, metadata } = object;
  const [origin, kept] = [originOf(metadata), keptRecordOf(metadata)];
  if (origin ? hasWork(group, origin.work.name) : !kept) return [];
  const command = `kubectl delete ${qualifiedNameOf(of)} -n ${metadata.namespace ?? ''} ${shellWord(metadata.name)}`;
  if (!isClaim(object))
    return [
      {
        group,
        host,
        type: 'UnmanagedCopy',
        description: `${titleOf(object)} is retained, and Karmada does not send it to ${group}`,
        command,
      },
    ];
  const description = `${titleOf(object)} is kept${kept ? ` since ${kept.since.replace(/\.\d+/, '')}` : ''}, for its workload's return`;
  return [{ group, host, type: 'KeptClaim', description, command }];
}

export interface KarmadaContents {
  /** Whether the host has a NodeGroup of this name. */
  hasGroup(group: string): boolean;
  /** Whether the group's Cluster is there and stays. Otherwise its Works say nothing. */
  hasCluster(group: string): boolean;
  hasWork: (group: string, name: string) => boolean;
}

export function leftoversIn(contents: HostContents, karmada: KarmadaContents): Leftover[] {
  const live = contents.namespaces.filter(({ deletionTimestamp }) => !deletionTimestamp);
  const objectsOf = groupBy(
    contents.objects.filter(({ metadata }) => !metadata.deletionTimestamp),
    ({ metadata }) => groupInName(metadata.namespace ?? ''),
  );
  return [...groupBy(live, (it) => ownerOfNamespace(it)?.group ?? '')].flatMap(([group, namespaces]) => {
    const objects = objectsOf.get(group) ?? [];
    if (!karmada.hasGroup(group)) return ofDeletedGroup(contents, group, namespaces, objects);
    return karmada.hasCluster(group)
      ? objects.flatMap((it) => ofObject(contents.host, group, it, karmada.hasWork))
      : [];
  });
}
