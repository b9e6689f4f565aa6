import type { V1StatefulSet } from '@kubernetes/client-node';
import { workloadKindOf } from '../../kube/kinds.js';
import type { KubeObject, PodTemplate, Stored } from '../../kube/types.js';
import { valueAt } from '../../util/json-path.js';
import type { Template } from './admission.js';

function ownClaimsOf({ spec }: Stored<V1StatefulSet>): Template['ownClaims'] {
  const names = spec?.volumeClaimTemplates?.map(({ metadata }) => metadata?.name ?? '');
  return names && { names, firstOrdinal: spec?.ordinals?.start ?? 0 };
}

export function templateOf(workload: KubeObject, defaultNamespace = 'default'): Template | undefined {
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
    ownClaims: ownClaimsOf(workload),
  };
}
