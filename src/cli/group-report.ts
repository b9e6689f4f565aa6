// What `describe` says about a group, from the objects that it could read.
import { ownerOfNamespace } from '../api/names.js';
import type { NodeGroup } from '../api/node-group.js';
import type { KubeEvent } from '../controller/events.js';
import { conditionOf } from '../kube/conditions.js';
import type { Work } from '../kube/karmada/works.js';
import { hasFinished, isReady } from '../kube/pods.js';
import type { Cluster, Namespace, Node, Pod } from '../kube/types.js';
import { editsOf, fieldOf, shapeOf } from '../overrides/edits.js';
import { originOfPolicy, type OverridePolicy } from '../overrides/policies.js';
import { groupBy } from '../util/collections.js';
import { joinTruncated } from '../util/text.js';
import { isAiling, titleOf, workloadsOf, type Named, type WorkloadReport } from './group-workloads.js';
import type { Leftover } from './leftovers.js';

export interface HostFacts {
  nodes: Node[];
  namespaces: Namespace[];
  pods: Pod[];
}

export interface GroupFacts {
  group: NodeGroup;
  cluster: Cluster | undefined;
  works: Work[];
  policies: OverridePolicy[];
  events: KubeEvent[];
  host: HostFacts | undefined;
  leftovers: Leftover[];
  /** What could not be read, and why. */
  unread: string[];
}

export interface PodReport {
  namespace: string;
  name: string;
  node?: string | undefined;
  reason: string;
}

export interface GroupReport {
  name: string;
  host: string;
  /** The answer to "what is wrong?", causes first. Empty for a healthy group. */
  problems: string[];
  unread: string[];
  status: NodeGroup['status'];
  taints: string[];
  nodes: { name: string; ready: boolean; pods: number; notes: string[] }[];
  workloads: WorkloadReport[];
  pendingPods: PodReport[];
  unreadyPods: PodReport[];
  strayPods: PodReport[];
  failedWorks: (Named & { message: string })[];
  overrides: { source: string; name: string; priority: number; kinds: string[]; sets: string[] }[];
  events: Pick<KubeEvent, 'lastTimestamp' | 'type' | 'reason' | 'message'>[];
  leftovers: Leftover[];
}

export type DeletedGroupReport = Pick<GroupReport, 'name' | 'problems' | 'unread' | 'leftovers'>;

const taintText = ({ key, effect }: { key: string; effect: string }): string => `${key}:${effect}`;

function troubleOf({ status }: Pod): string {
  const containers = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  const waiting = containers
    .map(({ state }) => state?.waiting)
    .find((it) => it && it.reason !== 'PodInitializing');
  const cause = waiting ?? status?.conditions?.find((it) => it.status === 'False' && it.reason);
  return [cause?.reason, cause?.message].filter(Boolean).join(': ') || 'no reason given';
}

function nodesOf(nodes: Node[], pods: Pod[]): GroupReport['nodes'] {
  const byNode = groupBy(pods, ({ spec }) => spec?.nodeName);
  const reports = nodes.map((node) => {
    const pressures =
      node.status?.conditions?.filter((it) => it.type !== 'Ready' && it.status === 'True') ?? [];
    const notes = [
      ...(node.spec?.unschedulable ? ['cordoned'] : []),
      ...pressures.map((it) => it.type),
      ...(node.spec?.taints ?? []).map(taintText),
    ];
    return {
      name: node.metadata.name,
      ready: isReady(node),
      pods: byNode.get(node.metadata.name)?.length ?? 0,
      notes,
    };
  });
  return reports.sort((a, b) => Number(a.ready) - Number(b.ready) || b.notes.length - a.notes.length);
}

/** The pods that have not finished, under the namespaces' names inside the group. */
function livePodsOf(host: HostFacts | undefined): Pod[] {
  const names = new Map(
    host?.namespaces.map(({ metadata }) => [metadata.name, ownerOfNamespace(metadata)?.namespace]),
  );
  return (host?.pods ?? [])
    .filter((pod) => !hasFinished(pod))
    .map((pod) => ({
      ...pod,
      metadata: { ...pod.metadata, namespace: names.get(pod.metadata.namespace ?? '') },
    }));
}

function closingAdvice(group: string): string {
  const setPolicy = `kubectl patch nodegroup ${group} --type merge -p '{"spec":{"deletionPolicy":"Delete"}}'`;
  return `it has workloads and no nodes; if the site is closed, this deletes them with their data: ${setPolicy} && kubectl delete nodegroup ${group}`;
}

function problemsOf({ group, cluster }: GroupFacts, report: Omit<GroupReport, 'problems'>): string[] {
  const some = (what: string, names: string[]): string[] =>
    names.length > 0 ? [`${what}: ${joinTruncated(names)}`] : [];
  const failing = (group.status?.conditions ?? []).filter(({ status }) => status !== 'True');
  const clusterReady = conditionOf(cluster, 'Ready');
  // When the service is down, the group's own status stands still and only Karmada's tells.
  const isNewsFromKarmada =
    clusterReady && clusterReady.status !== 'True' && !failing.some((it) => it.reason === 'ClusterNotReady');
  const pods = (list: PodReport[]): string[] => list.map(({ namespace, name }) => `${namespace}/${name}`);
  return [
    ...(group.status?.observedGeneration === group.metadata.generation
      ? []
      : ['no controller has seen this spec yet: is edgegroups running for this host?']),
    ...failing.map(({ reason, message }) => `${reason}: ${message}`),
    ...(isNewsFromKarmada ? [`Karmada holds the Cluster not Ready: ${clusterReady.message}`] : []),
    ...some(
      'nodes not Ready',
      report.nodes.filter((it) => !it.ready).map((it) => it.name),
    ),
    ...some('not applied', report.failedWorks.map(titleOf)),
    ...some('unhealthy', report.workloads.filter(isAiling).map(titleOf)),
    ...some('pods pending', pods(report.pendingPods)),
    ...some('pods not ready', pods(report.unreadyPods)),
    ...some('pods outside the group', pods(report.strayPods)),
    ...some(
      'not managed by Karmada',
      report.leftovers.filter(({ type }) => type !== 'KeptClaim').map((it) => it.description),
    ),
    ...(group.status?.nodes === 0 && report.workloads.length > 0 ? [closingAdvice(group.metadata.name)] : []),
  ];
}

export function reportOn(facts: GroupFacts): GroupReport {
  const { group, cluster, works, policies, events, host, unread, leftovers } = facts;
  const pods = livePodsOf(host);
  const members = new Set(host?.nodes.map(({ metadata }) => metadata.name));
  const podsThat = (test: (pod: Pod) => boolean, reasonOf = troubleOf): PodReport[] =>
    pods.filter(test).map((pod) => ({
      namespace: pod.metadata.namespace ?? '',
      name: pod.metadata.name,
      node: pod.spec?.nodeName,
      reason: reasonOf(pod),
    }));
  const report = {
    unread,
    leftovers,
    status: group.status,
    taints: cluster?.spec.taints?.map(taintText) ?? [],
    nodes: nodesOf(host?.nodes ?? [], pods),
    workloads: workloadsOf(works, host && pods),
    pendingPods: podsThat(({ status }) => status?.phase === 'Pending'),
    unreadyPods: podsThat(
      (pod) => pod.status?.phase !== 'Pending' && !isReady(pod) && !pod.metadata.deletionTimestamp,
    ),
    strayPods: podsThat(
      ({ spec }) => spec?.nodeName !== undefined && !members.has(spec.nodeName),
      () => 'its node is not in the group',
    ),
    failedWorks: works.flatMap((work) => {
      const applied = conditionOf(work, 'Applied');
      if (applied?.status !== 'False') return [];
      return (work.spec.workload?.manifests ?? []).map(({ kind, metadata: { namespace, name } }) => ({
        kind,
        namespace,
        name,
        message: applied.message,
      }));
    }),
    overrides: policies.toReversed().map((policy) => {
      const kinds = policy.spec.resourceSelectors.map(({ kind }) => kind);
      const edits = policy.spec.overrideRules.flatMap(({ overriders }) =>
        editsOf(overriders, shapeOf({ kind: kinds[0] ?? '' })),
      );
      return { ...originOfPolicy(policy), kinds, sets: [...new Set(edits.map(fieldOf))] };
    }),
    events: events
      .map(({ lastTimestamp, type, reason, message }) => ({ lastTimestamp, type, reason, message }))
      .reverse(),
  };
  const identity = { name: group.metadata.name, host: group.spec.cluster };
  return { ...identity, problems: problemsOf(facts, { ...identity, ...report }), ...report };
}
