import type { V1StatefulSet } from '@kubernetes/client-node';
import { workloadKindOf } from '../../kube/kinds.js';
import type { KubeObject, Labels, PodSpec, PodTemplate, Stored } from '../../kube/types.js';
import { valueAt } from '../../util/json-path.js';

/** A workload's pod template, with the names that it has in Karmada. */
export interface WorkloadTemplate {
  kind?: string | undefined;
  /** Empty if unknown, as is the name. */
  namespace: string;
  name: string;
  labels: Labels;
  spec: PodSpec;
  /** For a StatefulSet: the names of its volumeClaimTemplates, and its first replica's ordinal. */
  claimTemplates?: { names: string[]; firstOrdinal: number } | undefined;
  /** See Replica. */
  fromRequestOnly?: boolean | undefined;
}

function claimTemplatesOf({ spec }: Stored<V1StatefulSet>): WorkloadTemplate['claimTemplates'] {
  const names = spec?.volumeClaimTemplates?.map(({ metadata }) => metadata?.name ?? '');
  return names && { names, firstOrdinal: spec?.ordinals?.start ?? 0 };
}

/** The names of the claims that a StatefulSet creates for one replica. */
export function claimsOfOrdinal({ name, claimTemplates }: WorkloadTemplate, ordinal: number): string[] {
  return claimTemplates?.names.map((it) => `${it}-${name}-${ordinal}`) ?? [];
}

export function templateOf(workload: KubeObject, defaultNamespace = 'default'): WorkloadTemplate | undefined {
  const { kind = '', metadata } = workload;
  const path = workloadKindOf(workload)?.templatePath;
  const pod = path && (valueAt(workload, path) as PodTemplate | undefined);
  if (!pod?.spec) return undefined;
  const { namespace = defaultNamespace, name } = metadata;
  return {
    kind,
    namespace,
    name,
    labels: pod.metadata?.labels ?? {},
    spec: pod.spec,
    claimTemplates: claimTemplatesOf(workload),
  };
}
