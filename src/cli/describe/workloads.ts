// A group's workloads: what Karmada has sent there, matched with the pods on the host.
import type { Work } from '../../kube/karmada/works.js';
import { workloadKindOf } from '../../kube/kinds.js';
import { creatorOf, ownerOfPod } from '../../kube/owners.js';
import { isReady } from '../../kube/pods.js';
import { keyOf } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import type { Pod } from '../../kube/types.js';
import { getOrCreate } from '../../util/collections.js';

export interface ObjectName {
  kind: string;
  namespace?: string | undefined;
  name: string;
}

export interface WorkloadReport extends ObjectName {
  /** From the status of Karmada's Work. */
  health?: string | undefined;
  replicas?: number | undefined;
  /** These two are absent when the host could not be read. */
  readyPods?: number;
  nodes?: string[];
}

export const formatKindAndName = (object: ObjectName): string => `${object.kind} ${keyOf(object)}`;

/** The pod's controller, or the Deployment or CronJob that created that controller. */
function workloadOf({ metadata }: Pod, sent: Map<string, unknown>): ObjectName {
  const inNamespace = ({ kind, name }: ObjectName): ObjectName => ({
    kind,
    namespace: metadata.namespace ?? '',
    name,
  });
  const wasSent = (object: ObjectName): boolean => sent.has(formatKindAndName(inNamespace(object)));
  // A pod that has owners but no controller is listed by itself.
  const owner = ownerOfPod({
    ...metadata,
    ownerReferences: metadata.ownerReferences?.filter((it) => it.controller),
  });
  const creator = creatorOf(owner);
  if (!creator || wasSent(owner)) return inNamespace(owner);
  // The creator is only a guess from the name. Its revision label confirms it; if it has none, its Work does.
  const revisionLabel = workloadKindOf(creator)?.revisionLabel;
  const isConfirmed = revisionLabel ? labelOf(metadata.labels, revisionLabel) : wasSent(creator);
  return inNamespace(isConfirmed ? creator : owner);
}

/** Everything that Karmada has sent to the group. */
function manifestsOf(works: Work[]): { isWorkload: boolean; report: WorkloadReport }[] {
  return works.flatMap(({ spec, status }) =>
    (spec.workload?.manifests ?? []).map((manifest) => {
      const { namespace, name } = manifest.metadata;
      const [health, replicas] = [status?.manifestStatuses?.[0]?.health, manifest.spec?.replicas];
      const isWorkload =
        workloadKindOf(manifest) !== undefined || replicas !== undefined || health === 'Unhealthy';
      return { isWorkload, report: { kind: manifest.kind, namespace, name, health, replicas } };
    }),
  );
}

function withPods(workload: WorkloadReport, pods: Pod[] = []): WorkloadReport {
  const nodes = new Set(pods.flatMap(({ spec }) => spec?.nodeName ?? []));
  return { ...workload, readyPods: pods.filter(isReady).length, nodes: [...nodes].sort() };
}

/** Unhealthy workloads come first. `pods` is undefined when the host could not be read. */
export function workloadReportsOf(works: Work[], pods: Pod[] | undefined): WorkloadReport[] {
  const sent = new Map<string, WorkloadReport>();
  const workloads = new Map<string, WorkloadReport>();
  for (const { isWorkload, report } of manifestsOf(works)) {
    sent.set(formatKindAndName(report), report);
    if (isWorkload) workloads.set(formatKindAndName(report), report);
  }
  const podsByWorkload = new Map<string, Pod[]>();
  for (const pod of pods ?? []) {
    const workload = workloadOf(pod, sent);
    const key = formatKindAndName(workload);
    workloads.set(key, sent.get(key) ?? workload);
    getOrCreate(podsByWorkload, key, () => []).push(pod);
  }
  return [...workloads]
    .map(([key, workload]) => (pods ? withPods(workload, podsByWorkload.get(key)) : workload))
    .sort((a, b) => Number(isWorkloadUnhealthy(b)) - Number(isWorkloadUnhealthy(a)));
}

export function isWorkloadUnhealthy({ health, replicas = 0, readyPods = Infinity }: WorkloadReport): boolean {
  return health === 'Unhealthy' || readyPods < replicas;
}
