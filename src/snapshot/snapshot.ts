import { groupsInLabels, nodeLabelOf } from '../api/names.js';
import { NODE_GROUP_SETS, parseNodeGroupSet, type NodeGroupSet } from '../api/node-group-set.js';
import { NODE_GROUPS, parseNodeGroup, type NodeGroup } from '../api/node-group.js';
import type { TargetCluster, Template } from '../capacity/admission/admission.js';
import { templateOf } from '../capacity/admission/templates.js';
import { HostIndex, WHOLE_HOST } from '../capacity/index/host-index.js';
import type { ClusterSource } from '../estimator/server.js';
import { formatObject } from '../estimator/wire.js';
import { Membership } from '../groups/membership.js';
import { memberFor, valuesAmong } from '../groups/set-members.js';
import type { Resource } from '../kube/resources.js';
import type { WatchHandler, Source, Subscription } from '../kube/source.js';
import type { KubeObject, Node, Pod } from '../kube/types.js';
import { NAME_LABEL } from '../kube/well-known.js';
import { getOrCreate } from '../util/collections.js';
import { nameOfFile, readDocuments } from './documents.js';
import { checked, tidy } from './schemas.js';

export interface Snapshot extends ClusterSource {
  groups: string[];
}

const CLUSTER_SCOPED = new Set(['Node', 'Namespace', 'PersistentVolume', 'RuntimeClass', 'PriorityClass']);

/** Hands each saved object to whoever follows its kind, and keeps none. */
class Replay implements Source {
  readonly #sinks = new Map<string, WatchHandler<KubeObject>[]>();

  subscribe<T extends KubeObject>({ kind }: Resource<T>, sink: WatchHandler<T>): Subscription {
    getOrCreate(this.#sinks, kind, () => []).push(sink);
    return { ageMs: () => 0, catchUp: () => Promise.resolve() };
  }

  tell(object: KubeObject): void {
    for (const sink of this.#sinks.get(object.kind ?? '') ?? []) sink.listed(object);
  }
}

/** Does what the controller would: makes the sets' groups, and labels each node with the groups that it is in. */
function labelNodes(nodes: Node[], groups: Map<string, NodeGroup>, sets: NodeGroupSet[]): void {
  const membership = new Membership();
  const facts = nodes.map(({ metadata }) => ({ ...metadata }));
  for (const node of facts) membership.setNode(node);
  for (const [name, { spec }] of groups) membership.setGroup(name, spec);
  // A set can be within a group of another set, so go on until no set makes a new one.
  for (let known = -1; known < groups.size;) {
    known = groups.size;
    const members = sets.flatMap((set) =>
      [...valuesAmong(set, facts, membership)].map((it) => memberFor(set, it)),
    );
    for (const group of members) {
      if (groups.has(group.metadata.name)) continue;
      groups.set(group.metadata.name, group);
      membership.setGroup(group.metadata.name, group.spec);
    }
  }
  for (const name of groups.keys()) {
    const problem = membership.problemOf(name);
    if (problem !== undefined) throw new Error(`NodeGroup "${name}": spec.within: ${problem}`);
  }
  for (const { metadata } of nodes) {
    const outdated = groupsInLabels(metadata.labels)
      .filter((it) => groups.has(it))
      .map(nodeLabelOf);
    const kept = Object.entries(metadata.labels ?? {}).filter(([key]) => !outdated.includes(key));
    const current = [...membership.groupsOf(metadata.name)].map((it): [string, string] => [
      nodeLabelOf(it),
      'true',
    ]);
    metadata.labels = Object.fromEntries([...kept, ...current]);
  }
}

function hostOf(users: (NodeGroup | NodeGroupSet)[]): string {
  const [host, other] = new Set(users.map(({ spec }) => spec.cluster));
  if (host === undefined) throw new Error('it has no NodeGroup or NodeGroupSet');
  if (other !== undefined)
    throw new Error(`a snapshot holds one host, but spec.cluster names ${host} and ${other}`);
  return host;
}

/** Reads NodeGroups, one host's objects and workload templates from a file. */
export async function loadSnapshot(file: string): Promise<Snapshot> {
  const replay = new Replay();
  const host = new HostIndex(replay, new AbortController().signal);
  const [nodes, groups, templates] = [
    new Map<string, Node>(),
    new Map<string, NodeGroup>(),
    new Map<string, Template>(),
  ];
  const sets: NodeGroupSet[] = [];

  function takeGroup(document: Record<string, unknown>): void {
    tidy(document);
    const plain: unknown = JSON.parse(JSON.stringify(document));
    if (document.kind === NODE_GROUP_SETS.kind) return void sets.push(parseNodeGroupSet(plain));
    const group = parseNodeGroup(plain);
    groups.set(group.metadata.name, group);
  }

  await readDocuments(file, (document) => {
    if (document.apiVersion === NODE_GROUPS.apiVersion) {
      takeGroup(document);
      return;
    }
    const object = checked(document);
    if (!object) return;
    const { kind = '', metadata } = object;
    metadata.namespace = CLUSTER_SCOPED.has(kind) ? undefined : (metadata.namespace ?? 'default');
    if (kind === 'Namespace') metadata.labels = { ...metadata.labels, [NAME_LABEL]: metadata.name };
    if (kind === 'Node') return void nodes.set(metadata.name, object);
    replay.tell(object);
    // What has an owner or a node was made on the host, and is not a workload in Karmada.
    const template =
      (metadata.ownerReferences ?? (object as Pod).spec?.nodeName) ? undefined : templateOf(object);
    if (template) templates.set(formatObject({ ...template, kind }), template);
  });

  let hostName: string;
  try {
    hostName = hostOf([...groups.values(), ...sets]);
    labelNodes([...nodes.values()], groups, sets);
  } catch (cause) {
    throw new Error(`${nameOfFile(file)}: ${(cause as Error).message}`, { cause });
  }
  for (const node of nodes.values()) replay.tell(node);
  nodes.clear();
  const places = new Map<string, TargetCluster>([[hostName, { host, group: WHOLE_HOST }]]);
  for (const [group, { spec }] of groups) places.set(group, { host, group, tolerations: spec.tolerations });
  return {
    groups: [...groups.keys()],
    clusterOf: (cluster) => places.get(cluster) ?? 'unknown_cluster',
    templateOf: (workload) => templates.get(formatObject(workload)),
  };
}
