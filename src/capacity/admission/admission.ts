// Turns a pod template into the pod that the scheduler would see, as the gateway and the host's API server do.
import { hostNamespaceOf } from '../../api/names.js';
import { pinPodSpec, withAffinityNamespacesRenamed } from '../../groups/pod-spec.js';
import { podRequests } from '../../kube/pod-requests.js';
import { formatQuantity } from '../../kube/quantity.js';
import { labelOf } from '../../kube/selectors.js';
import type { Labels, PodSpec, Toleration } from '../../kube/types.js';
import { demandOf } from '../index/amounts.js';
import { WHOLE_HOST, type HostIndex } from '../index/host-index.js';
import { TEMPLATE_HASH } from '../index/workloads.js';
import type { Replica } from '../rules/rule.js';
import { refusalByLimits, withDefaults } from './limit-ranges.js';

/** A member cluster: a group, or with WHOLE_HOST its host. */
export interface TargetCluster {
  host: HostIndex;
  group: string;
  tolerations?: Toleration[] | undefined;
}

/** A workload's pod template, in Karmada's terms. */
export interface Template {
  kind?: string | undefined;
  /** Empty if unknown, as is the name. */
  namespace: string;
  name: string;
  labels: Labels;
  spec: PodSpec;
  /** Of a StatefulSet: the names of its volumeClaimTemplates, and its first replica's ordinal. */
  ownClaims?: { names: string[]; firstOrdinal: number } | undefined;
  /** See Replica. */
  isSketch?: boolean | undefined;
}

export function namespaceIn({ group }: TargetCluster, namespace: string): string {
  return group === WHOLE_HOST || namespace === '' ? namespace : hostNamespaceOf(group, namespace);
}

/** Only the group's nodes are searched, so the pod needs no selector for them. */
function pinned(place: TargetCluster, spec: PodSpec): PodSpec {
  return withAffinityNamespacesRenamed(pinPodSpec(spec, undefined, place.tolerations), (name) =>
    namespaceIn(place, name),
  );
}

/** The API server derives a pod's own requests from its limits before a LimitRange has its say. */
function withPodRequests(spec: PodSpec): PodSpec {
  if (!spec.resources?.limits) return spec;
  const derived = [...podRequests({ ...spec, overhead: undefined })]
    .filter(([name]) => name === 'cpu' || name === 'memory' || name.startsWith('hugepages-'))
    .map(([name, quantity]): [string, string] => [name, formatQuantity(quantity)]);
  return { ...spec, resources: { ...spec.resources, requests: Object.fromEntries(derived) } };
}

function withRuntimeClass({ policies }: HostIndex, spec: PodSpec): PodSpec | string {
  const name = spec.runtimeClassName;
  if (!name) return spec;
  const runtime = policies.runtimeClasses.get(name);
  if (!runtime) return `the host has no RuntimeClass ${name}`;
  const { nodeSelector = {}, tolerations = [] } = runtime.scheduling ?? {};
  if (
    Object.entries(nodeSelector).some(([key, value]) => (labelOf(spec.nodeSelector, key) ?? value) !== value)
  )
    return `the nodeSelector conflicts with that of the RuntimeClass ${name}`;
  return {
    ...spec,
    overhead: runtime.overhead?.podFixed,
    nodeSelector: { ...spec.nodeSelector, ...nodeSelector },
    tolerations: [...(spec.tolerations ?? []), ...tolerations],
  };
}

/** Controllers label pods with their template's revision, which matchLabelKeys can name. */
function labelsOf(host: HostIndex, namespace: string, { kind, name, labels, spec }: Template): Labels {
  if (!spec.affinity && !spec.topologySpreadConstraints && kind !== 'Job') return labels;
  if (kind === 'Job') return { 'job-name': name, 'batch.kubernetes.io/job-name': name, ...labels };
  const key = kind === 'Deployment' ? TEMPLATE_HASH : kind === 'StatefulSet' && 'controller-revision-hash';
  if (!key) return labels;
  const running = host.currentReplicas(namespace, kind ?? '', name)[0];
  return { ...labels, [key]: labelOf(running?.traits.labels, key) ?? 'new' };
}

export function admit(place: TargetCluster, template: Template): Replica {
  const { host } = place;
  const { isSketch } = template;
  const namespace = namespaceIn(place, template.namespace);
  let spec = withPodRequests(pinned(place, template.spec));
  let refusal: string | undefined;
  const ranges = host.policies.limitRanges.get(namespace);
  if (ranges.size > 0) {
    const items = [...ranges].flatMap((it) => it.limits);
    spec = withDefaults(spec, items);
    // A request shows neither limits nor containers.
    if (!isSketch) refusal = refusalByLimits(spec, items);
  }
  const withRuntime = withRuntimeClass(host, spec);
  if (typeof withRuntime === 'string') refusal ??= withRuntime;
  else spec = withRuntime;
  return {
    namespace,
    labels: labelsOf(host, namespace, template),
    spec,
    demand: demandOf(spec),
    isSketch,
    refusal,
  };
}
