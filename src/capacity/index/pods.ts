// Cuts a pod down to what placement needs. Pods made from one template share nearly all of it.
import { groupsInLabels } from '../../api/names.js';
import { hasFinished } from '../../kube/pods.js';
import { parseQuantity } from '../../kube/quantity.js';
import { labelOf } from '../../kube/selectors.js';
import type { Container, Labels, Pod, PodSpec } from '../../kube/types.js';
import { interned } from '../../util/collections.js';
import { demandOf, type Amounts } from './amounts.js';
import { requiredAntiAffinity, type AffinityTerm } from './terms.js';

export interface HostPort {
  /** Such as "8080" or "53/UDP". */
  port: string;
  /** Empty for all of the node's addresses. */
  address: string;
}

/** What a pod holds on its node. */
export interface Footprint {
  demand: Amounts;
  ports: HostPort[];
  /** The parts of its spec that these come from. */
  spec: PodSpec;
}

/** What other pods' rules see of a pod. */
export interface Traits {
  key: string;
  namespace: string;
  labels: Labels;
  antiAffinity: AffinityTerm[];
  isTerminating: boolean;
}

export interface Occupant {
  footprint: Footprint;
  traits: Traits;
}

/** A pod that waits for a node. */
export interface Waiting {
  key: string;
  namespace: string;
  labels: Labels;
  spec: PodSpec;
  /** The group that it is pinned to, or empty. */
  group: string;
  isUnschedulable: boolean;
}

export interface PodFacts extends Occupant {
  /** Where it runs, or is certain to. */
  node: string | undefined;
  waiting: Waiting | undefined;
  owner: Owner;
  claims: string[] | undefined;
  /** In milliseconds since 1970. */
  unschedulableSince: number | undefined;
}

/** A pod's controller, or the pod itself if it has none. */
export interface Owner {
  kind: string;
  name: string;
}

type ResourceList = Record<string, string>;
type StatusOfContainer = NonNullable<NonNullable<Pod['status']>['containerStatuses']>[number];

export function hostPortsOf(spec: PodSpec): HostPort[] {
  const found: HostPort[] = [];
  const sidecars = spec.initContainers?.filter((it) => it.restartPolicy === 'Always') ?? [];
  for (const container of [...sidecars, ...spec.containers]) {
    for (const { hostPort, containerPort, hostIP = '', protocol } of container.ports ?? []) {
      const number = hostPort || (spec.hostNetwork ? containerPort : 0);
      const port = protocol && protocol !== 'TCP' ? `${number}/${protocol}` : String(number);
      if (number > 0) found.push({ port, address: hostIP === '0.0.0.0' ? '' : hostIP });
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

/** The parts of a spec that say what a pod holds. While it is resized, that is the larger of old and new. */
function holdingsOf(spec: PodSpec, status?: Pod['status']): PodSpec {
  const isRefused = status?.conditions?.some(
    (it) => it.type === 'PodResizePending' && it.reason === 'Infeasible',
  );
  const cut = (
    { name, resources, restartPolicy, ports }: Container,
    all?: StatusOfContainer[],
  ): Container => {
    const actual = all?.find((it) => it.name === name);
    const wanted = isRefused ? undefined : resources?.requests;
    const requests = actual?.resources
      ? largestOf(wanted, actual.resources.requests, actual.allocatedResources)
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
    containers: spec.containers.map((it) => cut(it, status?.containerStatuses)),
    initContainers: spec.initContainers?.map((it) => cut(it, status?.initContainerStatuses)),
    overhead,
    resources,
    hostNetwork,
    priorityClassName,
    activeDeadlineSeconds,
  };
}

const sharedFootprint = interned((spec: PodSpec): Footprint => ({
  demand: demandOf(spec),
  ports: hostPortsOf(spec),
  spec,
}));
const sharedTraits = interned((traits: Omit<Traits, 'key'>, key): Traits => ({ key, ...traits }));
const sharedWaiting = interned((waiting: Omit<Waiting, 'key'>, key): Waiting => ({ key, ...waiting }));
const sharedOwner = interned((owner: Owner) => owner);

export function occupantOf(
  { namespace, labels, spec }: { namespace: string; labels: Labels; spec: PodSpec },
  status?: Pod['status'],
  isTerminating = false,
): Occupant {
  return {
    footprint: sharedFootprint(holdingsOf(spec, status)),
    traits: sharedTraits({ namespace, labels, antiAffinity: requiredAntiAffinity(spec), isTerminating }),
  };
}

function waitingOf({ namespace, labels }: Traits, spec: PodSpec, isUnschedulable: boolean): Waiting {
  const { nodeSelector, affinity, tolerations, topologySpreadConstraints } = spec;
  const volumes = spec.volumes?.filter((it) => it.persistentVolumeClaim);
  const inNamespace = /^(.+?)--/.exec(namespace)?.[1];
  return sharedWaiting({
    namespace,
    labels,
    spec: { ...holdingsOf(spec), nodeSelector, affinity, tolerations, topologySpreadConstraints, volumes },
    group: groupsInLabels(nodeSelector)[0] ?? inNamespace ?? '',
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

function nodeOf(spec: PodSpec, status: Pod['status'], isDaemonWithRoom: boolean): string | undefined {
  return spec.nodeName || status?.nominatedNodeName || (isDaemonWithRoom ? daemonNodeOf(spec) : undefined);
}

/** Undefined for a pod that holds nothing and never will. */
export function podFactsOf(pod: Pod): PodFacts | undefined {
  const { metadata, spec, status } = pod;
  const { namespace = 'default', labels = {} } = metadata;
  const isTerminating = metadata.deletionTimestamp !== undefined;
  if (!spec || hasFinished(pod) || (isTerminating && !spec.nodeName)) return undefined;

  const { footprint, traits } = occupantOf({ namespace, labels, spec }, status, isTerminating);
  const { kind, name } = metadata.ownerReferences?.[0] ?? { kind: 'Pod', name: metadata.name };
  const since = unschedulableSince(pod);
  const node = nodeOf(spec, status, kind === 'DaemonSet' && since === undefined);
  const isWaiting = node === undefined && !spec.schedulingGates?.length;
  const claims = claimsOf(spec);
  return {
    footprint,
    traits,
    node,
    waiting: isWaiting ? waitingOf(traits, spec, since !== undefined) : undefined,
    owner: kind === 'Pod' ? { kind, name } : sharedOwner({ kind, name }),
    claims: claims.length > 0 ? claims : undefined,
    unschedulableSince: since,
  };
}
