import { groupsInLabels, nodeLabelOf } from '../api/names.js';
import { NODE_GROUP_SETS, parseNodeGroupSet, type NodeGroupSet } from '../api/node-group-set.js';
import { NODE_GROUPS, parseNodeGroup, type NodeGroup } from '../api/node-group.js';
import type { TargetCluster } from '../capacity/admission/admission.js';
import { templateOf, type WorkloadTemplate } from '../capacity/admission/templates.js';
import { formatWorkloadName, type ClusterSource, type GroupSource } from '../capacity/cluster-source.js';
import { HostIndex, WHOLE_HOST } from '../capacity/index/host-index.js';
import { Membership } from '../groups/membership.js';
import { groupForLabelValue, selectedLabelValues } from '../groups/set-groups.js';
import type { Resource } from '../kube/resources.js';
import type { Source, Subscription, WatchHandler } from '../kube/source.js';
import type { KubeObject, Node, Pod } from '../kube/types.js';
import { NAME_LABEL } from '../kube/well-known.js';
import { getOrCreate } from '../util/collections.js';
import type { JsonObject } from '../util/json-path.js';
import { nameOfFile, readDocuments } from './documents.js';
import { parseSavedObject, sanitized } from './schemas.js';
import { asStoredWorkload } from './stored-workload.js';

const CLUSTER_SCOPED = new Set(['Node', 'Namespace', 'PersistentVolume', 'RuntimeClass', 'PriorityClass']);

/** Passes each saved object to the subscribers of its kind, and keeps none. */
class ReplaySource implements Source {
  readonly #handlers = new Map<string | undefined, WatchHandler<KubeObject>[]>();

  subscribe<T extends KubeObject>({ kind }: Resource<T>, handler: WatchHandler<T>): Subscription {
    getOrCreate(this.#handlers, kind, () => []).push(handler);
    return { ageMs: () => 0, catchUp: () => Promise.resolve() };
  }

  emit(object: KubeObject): void {
    for (const handler of this.#handlers.get(object.kind) ?? []) handler.listed(object);
  }
}

/** Works out each node's groups as the controller would, and adds the sets' groups to `groups`. */
function resolveMembership(nodes: Node[], groups: Map<string, NodeGroup>, sets: NodeGroupSet[]): Membership {
  const membership = new Membership();
  const facts = nodes.map(({ metadata }) => ({ ...metadata }));
  for (const node of facts) membership.setNode(node);
  for (const [name, { spec }] of groups) membership.setGroup(name, spec);
  // A set can be within a group of another set, so repeat until no set adds a group.
  for (let known = -1; known < groups.size;) {
    known = groups.size;
    const members = sets.flatMap((set) =>
      [...selectedLabelValues(set, facts, membership)].map((it) => groupForLabelValue(set, it)),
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
  return membership;
}

function labelNodes(nodes: Node[], groups: Map<string, NodeGroup>, sets: NodeGroupSet[]): void {
  const membership = resolveMembership(nodes, groups, sets);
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

function hostOf(groupsAndSets: (NodeGroup | NodeGroupSet)[]): string {
  const [host, other] = new Set(groupsAndSets.map(({ spec }) => spec.cluster));
  if (host === undefined) throw new Error('it has no NodeGroup or NodeGroupSet');
  if (other !== undefined)
    throw new Error(`a snapshot holds one host, but spec.cluster names ${host} and ${other}`);
  return host;
}

/** Sets the namespace, and a Namespace's name label, as an API server would. */
function defaultMetadata({ kind = '', metadata }: KubeObject): void {
  metadata.namespace = CLUSTER_SCOPED.has(kind) ? undefined : (metadata.namespace ?? 'default');
  if (kind === 'Namespace') metadata.labels = { ...metadata.labels, [NAME_LABEL]: metadata.name };
}

/** Reads NodeGroups, one host's objects and workload templates from a file. */
export async function loadSnapshot(file: string): Promise<ClusterSource & GroupSource> {
  const replay = new ReplaySource();
  const host = new HostIndex(replay, new AbortController().signal);
  // Nodes are held back until the end, because their group labels depend on every NodeGroup in the file.
  const nodes = new Map<string, Node>();
  const groups = new Map<string, NodeGroup>();
  const sets: NodeGroupSet[] = [];
  const templates = new Map<string, WorkloadTemplate>();

  function addGroupOrSet(saved: JsonObject): void {
    if (saved.kind === NODE_GROUP_SETS.kind) {
      sets.push(parseNodeGroupSet(sanitized(saved)));
    } else {
      const group = parseNodeGroup(sanitized(saved));
      groups.set(group.metadata.name, group);
    }
  }

  function addObject(saved: JsonObject): void {
    const parsed = parseSavedObject(saved);
    if (!parsed) return;
    defaultMetadata(parsed);
    const { kind = '', metadata } = parsed;
    if (kind === 'Node') {
      nodes.set(metadata.name, parsed);
    } else if ((parsed as Pod).spec?.nodeName) {
      // Bound pods are most of a snapshot, and rules never see their specs.
      replay.emit(parsed);
    } else {
      const object = asStoredWorkload(saved, parsed);
      replay.emit(object);
      // An object with an owner was created on the host, so it is not a workload in Karmada.
      const template = metadata.ownerReferences ? undefined : templateOf(object);
      if (template) templates.set(formatWorkloadName({ ...template, kind }), template);
    }
  }

  await readDocuments(file, (saved) =>
    saved.apiVersion === NODE_GROUPS.apiVersion ? addGroupOrSet(saved) : addObject(saved),
  );

  let hostName: string;
  try {
    hostName = hostOf([...groups.values(), ...sets]);
    labelNodes([...nodes.values()], groups, sets);
  } catch (cause) {
    throw new Error(`${nameOfFile(file)}: ${(cause as Error).message}`, { cause });
  }
  for (const node of nodes.values()) replay.emit(node);
  nodes.clear();
  const clusters = new Map<string, TargetCluster>([[hostName, { host, group: WHOLE_HOST }]]);
  for (const [group, { spec }] of groups) clusters.set(group, { host, group, tolerations: spec.tolerations });
  return {
    groups: [...groups.keys()],
    clusterOf: (name) => clusters.get(name) ?? 'unknown_cluster',
    templateOf: (workload) => templates.get(formatWorkloadName(workload)),
  };
}
