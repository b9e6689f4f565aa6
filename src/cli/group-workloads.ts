// A group's workloads: what Karmada has sent there, matched with the pods on the host.
import type { Work } from '../kube/karmada/works.js';
import { isReady } from '../kube/pods.js';
import type { Pod } from '../kube/types.js';
import { includesKind, DEFAULT_KINDS } from '../overrides/resolve.js';

export interface Named {
  kind: string;
  namespace?: string | undefined;
  name: string;
}

export interface WorkloadReport extends Named {
  /** As Karmada last judged it. */
  health?: string | undefined;
  replicas?: number | undefined;
  /** These two are absent when the host could not be read. */
  readyPods?: number;
  nodes?: string[];
}

export const titleOf = ({ kind, namespace, name }: Named): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

/** A Deployment's ReplicaSets and a CronJob's Jobs have its name, with a suffix. */
function ownerOf({ metadata }: Pod, namespace: string, known: Map<string, WorkloadReport>): Named {
  const { kind, name } = metadata.ownerReferences?.find((it) => it.controller) ?? {
    kind: 'Pod',
    name: metadata.name,
  };
  const direct = { kind, namespace, name };
  const above = {
    kind: kind === 'Job' ? 'CronJob' : 'Deployment',
    namespace,
    name: name.replace(/-[^-]+$/, ''),
  };
  if (known.has(titleOf(direct))) return direct;
  const isNested =
    kind === 'Job'
      ? known.has(titleOf(above))
      : kind === 'ReplicaSet' && metadata.labels?.['pod-template-hash'];
  return isNested ? above : direct;
}

/** All that Karmada has sent to the group. */
function manifestsOf(works: Work[]): { isWorkload: boolean; report: WorkloadReport }[] {
  return works.flatMap(({ spec, status }) =>
    (spec.workload?.manifests ?? []).map((manifest) => {
      const { namespace, name } = manifest.metadata;
      const [health, replicas] = [status?.manifestStatuses?.[0]?.health, manifest.spec?.replicas];
      const isWorkload =
        includesKind(DEFAULT_KINDS, manifest) || replicas !== undefined || health === 'Unhealthy';
      return { isWorkload, report: { kind: manifest.kind, namespace, name, health, replicas } };
    }),
  );
}

/** The ailing first. `pods` is undefined when the host could not be read. */
export function workloadsOf(works: Work[], pods: Pod[] | undefined): WorkloadReport[] {
  const noPods = (): object | undefined => pods && { readyPods: 0, nodes: [] };
  const sent = new Map<string, WorkloadReport>();
  const workloads = new Map<string, WorkloadReport>();
  for (const { isWorkload, report } of manifestsOf(works)) {
    sent.set(titleOf(report), Object.assign(report, noPods()));
    if (isWorkload) workloads.set(titleOf(report), report);
  }
  const nodesOf = new Map<WorkloadReport, Set<string>>();
  for (const pod of pods ?? []) {
    const owner = ownerOf(pod, pod.metadata.namespace ?? '', sent);
    const workload = workloads.get(titleOf(owner)) ?? sent.get(titleOf(owner)) ?? { ...owner, ...noPods() };
    workloads.set(titleOf(owner), workload);
    workload.readyPods = (workload.readyPods ?? 0) + Number(isReady(pod));
    if (pod.spec?.nodeName)
      nodesOf.set(workload, (nodesOf.get(workload) ?? new Set<string>()).add(pod.spec.nodeName));
  }
  for (const [workload, nodes] of nodesOf) workload.nodes = [...nodes].sort();
  return [...workloads.values()].sort((a, b) => Number(isAiling(b)) - Number(isAiling(a)));
}

export function isAiling({ health, replicas = 0, readyPods = Infinity }: WorkloadReport): boolean {
  return health === 'Unhealthy' || readyPods < replicas;
}
