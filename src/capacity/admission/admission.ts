// Turns a pod template into the pod that the scheduler would see, as the gateway and the host's API server do.
import { hostNamespaceOf } from '../../api/names.js';
import { pinPodSpec, withAffinityNamespacesRenamed } from '../../groups/pod-spec.js';
import { workloadKindOf } from '../../kube/kinds.js';
import { podRequests } from '../../kube/pod-requests.js';
import { formatQuantity } from '../../kube/quantity.js';
import { JOBS } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { Labels, PodSpec, Toleration } from '../../kube/types.js';
import { demandOf } from '../index/amounts.js';
import { WHOLE_HOST, type HostIndex } from '../index/host-index.js';
import { limitRangeViolation, withDefaults } from './limit-ranges.js';
import type { Replica } from './replica.js';
import type { WorkloadTemplate } from './templates.js';

/** A member cluster: a group, or with WHOLE_HOST its host. */
export interface TargetCluster {
  host: HostIndex;
  group: string;
  tolerations?: Toleration[] | undefined;
}

export function namespaceIn({ group }: TargetCluster, namespace: string): string {
  return group === WHOLE_HOST || namespace === '' ? namespace : hostNamespaceOf(group, namespace);
}

/** Only the group's nodes are searched, so the pod needs no selector for them. */
function withGroupSettings(cluster: TargetCluster, spec: PodSpec): PodSpec {
  return withAffinityNamespacesRenamed(pinPodSpec(spec, undefined, cluster.tolerations), (name) =>
    namespaceIn(cluster, name),
  );
}

/** The API server derives a pod's own requests from its limits before it applies LimitRanges. */
function withPodRequests(spec: PodSpec): PodSpec {
  if (!spec.resources?.limits) return spec;
  const derived = [...podRequests({ ...spec, overhead: undefined })]
    .filter(([name]) => name === 'cpu' || name === 'memory' || name.startsWith('hugepages-'))
    .map(([name, quantity]): [string, string] => [name, formatQuantity(quantity)]);
  return { ...spec, resources: { ...spec.resources, requests: Object.fromEntries(derived) } };
}

/** Returns a string, the reason, if the API server would reject the pod. */
function withRuntimeClass({ listers }: HostIndex, spec: PodSpec): PodSpec | string {
  const name = spec.runtimeClassName;
  if (!name) return spec;
  const runtime = listers.runtimeClasses.get(name);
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

/** Adds the labels that the workload's controller would, since selectors and matchLabelKeys can name them. */
function labelsOf(
  host: HostIndex,
  namespace: string,
  { kind, name, labels, spec }: WorkloadTemplate,
): Labels {
  if (kind === JOBS.kind) return { 'job-name': name, 'batch.kubernetes.io/job-name': name, ...labels };
  if (kind === undefined || (!spec.affinity && !spec.topologySpreadConstraints)) return labels;
  const key = workloadKindOf({ kind })?.revisionLabel;
  if (!key) return labels;
  const [running] = host.currentReplicas(namespace, kind, name);
  return { ...labels, [key]: labelOf(running?.meta.labels, key) ?? 'new' };
}

export function admit(cluster: TargetCluster, template: WorkloadTemplate): Replica {
  const { host } = cluster;
  const { fromRequestOnly } = template;
  const namespace = namespaceIn(cluster, template.namespace);
  let spec = withPodRequests(withGroupSettings(cluster, template.spec));
  let rejection: string | undefined;
  const ranges = host.listers.limitRanges.get(namespace);
  if (ranges.size > 0) {
    const items = [...ranges].flatMap((it) => it.limits);
    spec = withDefaults(spec, items);
    // A request carries neither limits nor containers, so there is nothing to check.
    if (!fromRequestOnly) rejection = limitRangeViolation(spec, items);
  }
  const withRuntime = withRuntimeClass(host, spec);
  if (typeof withRuntime === 'string') rejection ??= withRuntime;
  else spec = withRuntime;
  return {
    namespace,
    labels: labelsOf(host, namespace, template),
    spec,
    demand: demandOf(spec),
    fromRequestOnly,
    rejection,
  };
}
