// Pods, reduced to what placement needs. Pods of one template share nearly all of that data.
import { groupsInLabels } from '../../api/names.js';
import { ownerOfPod, type Owner } from '../../kube/owners.js';
import { hasFinished } from '../../kube/pods.js';
import { parseQuantity } from '../../kube/quantity.js';
import { DAEMON_SETS, PODS } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { Container, Labels, Pod, PodSpec } from '../../kube/types.js';
import { interned } from '../../util/collections.js';
import { demandOf, type Amounts } from './amounts.js';
import { requiredAntiAffinity, type AffinityTerm } from './terms.js';

interface HostPort {
  /** Such as "8080" or "53/UDP". */
  port: string;
  /** Empty for all of the node's addresses. */
  address: string;
}

/** What a pod uses on its node. */
interface PodUsage {
  demand: Amounts;
  ports: HostPort[];
  /** The parts of its spec that these come from. */
  spec: PodSpec;
}

/** What other pods' affinity terms and spread constraints see of a pod. */
export interface PodMeta {
  key: string;
  namespace: string;
  labels: Labels;
  antiAffinity: AffinityTerm[];
  isTerminating: boolean;
}

export interface PodOnNode {
  usage: PodUsage;
  meta: PodMeta;
}

/** A pod that waits for a node. */
export interface PendingPod {
  key: string;
  namespace: string;
  labels: Labels;
  spec: PodSpec;
  /** The group that it is pinned to, or empty. */
  group: string;
  isUnschedulable: boolean;
}

export interface PodInfo extends PodOnNode {
  /** The node that it is bound to or certain to get. */
  node: string | undefined;
  pending: PendingPod | undefined;
  owner: Owner;
  claims: string[] | undefined;
  /** In milliseconds since 1970. */
  unschedulableSince: number | undefined;
}

type ResourceList = Record<string, string>;
type StatusOfContainer = NonNullable<NonNullable<Pod['status']>['containerStatuses']>[number];

function formatPort(number: number, protocol: string | undefined): string {
  return protocol && protocol !== 'TCP' ? `${number}/${protocol}` : String(number);
}

export function hostPortsOf(spec: PodSpec): HostPort[] {
  const found: HostPort[] = [];
  const sidecars = spec.initContainers?.filter((it) => it.restartPolicy === 'Always') ?? [];
  for (const container of [...sidecars, ...spec.containers]) {
    for (const { hostPort, containerPort, hostIP = '', protocol } of container.ports ?? []) {
      const number = hostPort || (spec.hostNetwork ? containerPort : 0);
      if (number > 0)
        found.push({ port: formatPort(number, protocol), address: hostIP === '0.0.0.0' ? '' : hostIP });
    }
  }
  return found;
}

export function claimsOf(spec: PodSpec): string[] {
  return spec.volumes?.flatMap((it) => it.persistentVolumeClaim?.claimName ?? []) ?? [];
}

function largestOf(...lists: (ResourceList | undefined)[]): ResourceList {
  const largest: ResourceList = {};
  for (const [name, text] of lists.flatMap((list) => Object.entries(list ?? {}))) {
    const known = labelOf(largest, name) ?? text;
    largest[name] = known === text || parseQuantity(text).nanos > parseQuantity(known).nanos ? text : known;
  }
  return largest;
}

/** The parts of a spec that decide a pod's usage. During a resize, the larger of the old and new requests counts. */
function usageSpecOf(spec: PodSpec, status?: Pod['status']): PodSpec {
  const isInfeasible = status?.conditions?.some(
    (it) => it.type === 'PodResizePending' && it.reason === 'Infeasible',
  );
  const trim = (
    { name, resources, restartPolicy, ports }: Container,
    all?: StatusOfContainer[],
  ): Container => {
    const actual = all?.find((it) => it.name === name);
    const desired = isInfeasible ? undefined : resources?.requests;
    const requests = actual?.resources
      ? largestOf(desired, actual.resources.requests, actual.allocatedResources)
      : resources?.requests;
    return {
      name: '',
      resources: { requests, limits: resources?.limits },
      restartPolicy,
      ports: ports?.filter((it) => it.hostPort ?? spec.hostNetwork),
    };
  };
  const { overhead, resources, hostNetwork, priorityClassName, activeDeadlineSeconds } = spec;
  return {
    containers: spec.containers.map((it) => trim(it, status?.containerStatuses)),
    initContainers: spec.initContainers?.map((it) => trim(it, status?.initContainerStatuses)),
    overhead,
    resources,
    hostNetwork,
    priorityClassName,
    activeDeadlineSeconds,
  };
}

const sharedUsage = interned((spec: PodSpec): PodUsage => ({
  demand: demandOf(spec),
  ports: hostPortsOf(spec),
  spec,
}));
const sharedMeta = interned((meta: Omit<PodMeta, 'key'>, key): PodMeta => ({ key, ...meta }));
const sharedPending = interned((pending: Omit<PendingPod, 'key'>, key): PendingPod => ({ key, ...pending }));
const sharedOwner = interned((owner: Owner) => owner);

export function podOnNodeOf(
  { namespace, labels, spec }: { namespace: string; labels: Labels; spec: PodSpec },
  status?: Pod['status'],
  isTerminating = false,
): PodOnNode {
  return {
    usage: sharedUsage(usageSpecOf(spec, status)),
    meta: sharedMeta({ namespace, labels, antiAffinity: requiredAntiAffinity(spec), isTerminating }),
  };
}

function pendingPodOf({ namespace, labels }: PodMeta, spec: PodSpec, isUnschedulable: boolean): PendingPod {
  const { nodeSelector, affinity, tolerations, topologySpreadConstraints } = spec;
  const volumes = spec.volumes?.filter((it) => it.persistentVolumeClaim);
  const groupOfNamespace = /^(.+?)--/.exec(namespace)?.[1];
  return sharedPending({
    namespace,
    labels,
    spec: { ...usageSpecOf(spec), nodeSelector, affinity, tolerations, topologySpreadConstraints, volumes },
    group: groupsInLabels(nodeSelector)[0] ?? groupOfNamespace ?? '',
    isUnschedulable,
  });
}

/** The node that a DaemonSet made a pod for. */
function daemonNodeOf({ affinity }: PodSpec): string | undefined {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return terms?.[0]?.matchFields?.find((it) => it.operator === 'In')?.values?.[0];
}

function unschedulableSince({ spec, status }: Pod): number | undefined {
  const scheduled = spec?.nodeName ? undefined : status?.conditions?.find((it) => it.type === 'PodScheduled');
  if (scheduled?.status !== 'False' || scheduled.reason !== 'Unschedulable') return undefined;
  return Date.parse(scheduled.lastTransitionTime ?? '') || 0;
}

function nodeOf(spec: PodSpec, status: Pod['status'], isSchedulableDaemon: boolean): string | undefined {
  return spec.nodeName || status?.nominatedNodeName || (isSchedulableDaemon ? daemonNodeOf(spec) : undefined);
}

function isPending(spec: PodSpec, node: string | undefined): boolean {
  return node === undefined && !spec.schedulingGates?.length;
}

/** Undefined for a pod that uses no resources and never will. */
export function podInfoOf(pod: Pod): PodInfo | undefined {
  const { metadata, spec, status } = pod;
  const { namespace = 'default', labels = {} } = metadata;
  const isTerminating = metadata.deletionTimestamp !== undefined;
  if (!spec || hasFinished(pod) || (isTerminating && !spec.nodeName)) return undefined;

  const { usage, meta } = podOnNodeOf({ namespace, labels, spec }, status, isTerminating);
  const owner = ownerOfPod(metadata);
  const since = unschedulableSince(pod);
  const node = nodeOf(spec, status, owner.kind === DAEMON_SETS.kind && since === undefined);
  const claims = claimsOf(spec);
  return {
    usage,
    meta,
    node,
    pending: isPending(spec, node) ? pendingPodOf(meta, spec, since !== undefined) : undefined,
    owner: owner.kind === PODS.kind ? owner : sharedOwner(owner),
    claims: claims.length > 0 ? claims : undefined,
    unschedulableSince: since,
  };
}
