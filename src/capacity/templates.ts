import type { V1StatefulSet } from '@kubernetes/client-node';
import { PODS, resource, type Resource } from '../kube/resources.js';
import { valueAt } from '../kube/tree.js';
import {
  CRON_JOBS,
  DAEMON_SETS,
  DEPLOYMENTS,
  JOBS,
  REPLICA_SETS,
  STATEFUL_SETS,
} from '../kube/well-known.js';
import type { KubeObject, PodTemplate, Stored } from '../kube/types.js';
import type { Template } from './admission.js';

export interface TemplateKind {
  resource: Resource;
  /** Where its pod template is. */
  path: string[];
}

const IN_SPEC = ['spec', 'template'];

/** The kinds whose pod template can be read, by name: Karmada tells an estimator nothing more. */
export const TEMPLATE_KINDS = new Map<string, TemplateKind>(
  [
    { resource: DEPLOYMENTS, path: IN_SPEC },
    { resource: STATEFUL_SETS, path: IN_SPEC },
    { resource: REPLICA_SETS, path: IN_SPEC },
    { resource: DAEMON_SETS, path: IN_SPEC },
    { resource: JOBS, path: IN_SPEC },
    { resource: CRON_JOBS, path: ['spec', 'jobTemplate', ...IN_SPEC] },
    { resource: resource('v1', 'ReplicationController', 'replicationcontrollers'), path: IN_SPEC },
    { resource: PODS, path: [] },
  ].map((kind) => [kind.resource.kind, kind]),
);

function ownClaimsOf({ spec }: Stored<V1StatefulSet>): Template['ownClaims'] {
  const names = spec?.volumeClaimTemplates?.map(({ metadata }) => metadata?.name ?? '');
  return names && { names, firstOrdinal: spec?.ordinals?.start ?? 0 };
}

export function templateOf(workload: KubeObject, defaultNamespace = 'default'): Template | undefined {
  const { kind = '', metadata } = workload;
  const path = TEMPLATE_KINDS.get(kind)?.path;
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
