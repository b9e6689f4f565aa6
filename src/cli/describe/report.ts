// Builds the report that `describe` prints, from the objects that it could read.
import { ownerOfNamespace } from '../../api/names.js';
import type { NodeGroup } from '../../api/node-group.js';
import type { KubeEvent } from '../../controller/events.js';
import { conditionOf } from '../../kube/conditions.js';
import type { Work } from '../../kube/karmada/works.js';
import { hasFinished, isReady } from '../../kube/pods.js';
import { keyOf } from '../../kube/resources.js';
import type { Cluster, Namespace, Node, Pod } from '../../kube/types.js';
import { containerLayoutOf, describeEditedField, editsOf } from '../../overrides/edits.js';
import { originOfPolicy, type OverridePolicy } from '../../overrides/policies.js';
import { groupBy } from '../../util/collections.js';
import { joinTruncated } from '../../util/text.js';
import type { Leftover } from '../leftovers/classify.js';
import {
  formatKindAndName,
  isWorkloadUnhealthy,
  workloadReportsOf,
  type ObjectName,
  type WorkloadReport,
} from './workloads.js';

export interface GroupHostObjects {
  nodes: Node[];
  namespaces: Namespace[];
  pods: Pod[];
}

export interface GroupObjects {
  group: NodeGroup;
  cluster: Cluster | undefined;
  works: Work[];
  policies: OverridePolicy[];
  events: KubeEvent[];
  host: GroupHostObjects | undefined;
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
  /** Causes come before their symptoms. Empty for a healthy group. */
  problems: string[];
  unread: string[];
  status: NodeGroup['status'];
  taints: string[];
  nodes: { name: string; ready: boolean; pods: number; notes: string[] }[];
  workloads: WorkloadReport[];
  pendingPods: PodReport[];
  unreadyPods: PodReport[];
  strayPods: PodReport[];
  failedWorks: (ObjectName & { message: string })[];
  overrides: { source: string; name: string; priority: number; kinds: string[]; sets: string[] }[];
  events: Pick<KubeEvent, 'lastTimestamp' | 'type' | 'reason' | 'message'>[];
  leftovers: Leftover[];
}

export type DeletedGroupReport = Pick<GroupReport, 'name' | 'problems' | 'unread' | 'leftovers'>;

const formatTaint = ({ key, effect }: { key: string; effect: string }): string => `${key}:${effect}`;

function notReadyReasonOf({ status }: Pod): string {
  const containers = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  const waiting = containers
    .map(({ state }) => state?.waiting)
    .find((it) => it && it.reason !== 'PodInitializing');
  const cause = waiting ?? status?.conditions?.find((it) => it.status === 'False' && it.reason);
  return [cause?.reason, cause?.message].filter(Boolean).join(': ') || 'no reason given';
}

function nodeReportsOf(nodes: Node[], pods: Pod[]): GroupReport['nodes'] {
  const byNode = groupBy(pods, ({ spec }) => spec?.nodeName);
  const reports = nodes.map((node) => {
    const pressures =
      node.status?.conditions?.filter((it) => it.type !== 'Ready' && it.status === 'True') ?? [];
    const notes = [
      ...(node.spec?.unschedulable ? ['cordoned'] : []),
      ...pressures.map((it) => it.type),
      ...(node.spec?.taints ?? []).map(formatTaint),
    ];
    const { name } = node.metadata;
    return { name, ready: isReady(node), pods: byNode.get(name)?.length ?? 0, notes };
  });
  return reports.sort((a, b) => Number(a.ready) - Number(b.ready) || b.notes.length - a.notes.length);
}

/** The pods that have not finished, each with the name that its namespace has inside the group. */
function livePodsOf(host: GroupHostObjects | undefined): Pod[] {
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

function emptyGroupAdvice(group: string): string {
  const setPolicy = `kubectl patch nodegroup ${group} --type merge -p '{"spec":{"deletionPolicy":"Delete"}}'`;
  return `it has workloads and no nodes; if the site is closed, this deletes them with their data: ${setPolicy} && kubectl delete nodegroup ${group}`;
}

function problemsOf({ group, cluster }: GroupObjects, report: Omit<GroupReport, 'problems'>): string[] {
  const problemList = (what: string, names: string[]): string[] =>
    names.length > 0 ? [`${what}: ${joinTruncated(names)}`] : [];
  const failing = (group.status?.conditions ?? []).filter(({ status }) => status !== 'True');
  const clusterReady = conditionOf(cluster, 'Ready');
  // While the service is down the group's status is stale, and only the Cluster's status shows the problem.
  const isOnlyKnownToKarmada =
    clusterReady && clusterReady.status !== 'True' && !failing.some((it) => it.reason === 'ClusterNotReady');
  const notReadyNodes = report.nodes.filter((it) => !it.ready).map((it) => it.name);
  const unmanaged = report.leftovers.filter(({ type }) => type !== 'KeptClaim').map((it) => it.description);
  return [
    ...(group.status?.observedGeneration === group.metadata.generation
      ? []
      : ['no controller has seen this spec yet: is edgegroups running for this host?']),
    ...failing.map(({ reason, message }) => `${reason}: ${message}`),
    ...(isOnlyKnownToKarmada ? [`Karmada holds the Cluster not Ready: ${clusterReady.message}`] : []),
    ...problemList('nodes not Ready', notReadyNodes),
    ...problemList('not applied', report.failedWorks.map(formatKindAndName)),
    ...problemList('unhealthy', report.workloads.filter(isWorkloadUnhealthy).map(formatKindAndName)),
    ...problemList('pods pending', report.pendingPods.map(keyOf)),
    ...problemList('pods not ready', report.unreadyPods.map(keyOf)),
    ...problemList('pods outside the group', report.strayPods.map(keyOf)),
    ...problemList('not managed by Karmada', unmanaged),
    ...(group.status?.nodes === 0 && report.workloads.length > 0
      ? [emptyGroupAdvice(group.metadata.name)]
      : []),
  ];
}

function failedManifestsOf(work: Work): GroupReport['failedWorks'] {
  const applied = conditionOf(work, 'Applied');
  if (applied?.status !== 'False') return [];
  const { message } = applied;
  const manifests = work.spec.workload?.manifests ?? [];
  return manifests.map(({ kind, metadata: { namespace, name } }) => ({ kind, namespace, name, message }));
}

function overrideReportOf(policy: OverridePolicy): GroupReport['overrides'][number] {
  const { resourceSelectors, overrideRules } = policy.spec;
  const kinds = resourceSelectors.map(({ kind }) => kind);
  const layout = containerLayoutOf({ kind: kinds[0] ?? '' });
  const edits = overrideRules.flatMap(({ overriders }) => editsOf(overriders, layout));
  return { ...originOfPolicy(policy), kinds, sets: [...new Set(edits.map(describeEditedField))] };
}

export function buildGroupReport(objects: GroupObjects): GroupReport {
  const { group, cluster, works, policies, events, host, unread, leftovers } = objects;
  const pods = livePodsOf(host);
  const members = new Set(host?.nodes.map(({ metadata }) => metadata.name));
  const podReports = (test: (pod: Pod) => boolean, reasonOf = notReadyReasonOf): PodReport[] =>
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
    taints: cluster?.spec.taints?.map(formatTaint) ?? [],
    nodes: nodeReportsOf(host?.nodes ?? [], pods),
    workloads: workloadReportsOf(works, host && pods),
    pendingPods: podReports(({ status }) => status?.phase === 'Pending'),
    unreadyPods: podReports(
      (pod) => pod.status?.phase !== 'Pending' && !isReady(pod) && !pod.metadata.deletionTimestamp,
    ),
    strayPods: podReports(
      ({ spec }) => spec?.nodeName !== undefined && !members.has(spec.nodeName),
      () => 'its node is not in the group',
    ),
    failedWorks: works.flatMap(failedManifestsOf),
    overrides: policies.toReversed().map(overrideReportOf),
    events: events
      .map(({ lastTimestamp, type, reason, message }) => ({ lastTimestamp, type, reason, message }))
      .reverse(),
  };
  const identity = { name: group.metadata.name, host: group.spec.cluster };
  return { ...identity, problems: problemsOf(objects, { ...identity, ...report }), ...report };
}
