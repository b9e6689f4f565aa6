import type { V1StatefulSet } from '@kubernetes/client-node';
import { resource, type Resource } from '../kube/resources.js';
import type { KubeObject, PodTemplate, Stored } from '../kube/types.js';
import type { Template } from './admission.js';

export interface WorkloadKind {
  resource: Resource;
  /** Where its pod template is. */
  path: string[];
}

interface Nested {
  [key: string]: Nested | undefined;
}

const IN_SPEC = ['spec', 'template'];

/** The kinds whose pod template can be read, by name: Karmada tells an estimator nothing more. */
export const WORKLOAD_KINDS = new Map<string, WorkloadKind>(
  [
    { resource: resource('apps/v1', 'Deployment', 'deployments'), path: IN_SPEC },
    { resource: resource('apps/v1', 'StatefulSet', 'statefulsets'), path: IN_SPEC },
    { resource: resource('apps/v1', 'ReplicaSet', 'replicasets'), path: IN_SPEC },
    { resource: resource('apps/v1', 'DaemonSet', 'daemonsets'), path: IN_SPEC },
    { resource: resource('batch/v1', 'Job', 'jobs'), path: IN_SPEC },
    { resource: resource('batch/v1', 'CronJob', 'cronjobs'), path: ['spec', 'jobTemplate', ...IN_SPEC] },
    { resource: resource('v1', 'ReplicationController', 'replicationcontrollers'), path: IN_SPEC },
    { resource: resource('v1', 'Pod', 'pods'), path: [] },
  ].map((kind) => [kind.resource.kind, kind]),
);

function ownClaimsOf({ spec }: Stored<V1StatefulSet>): Template['ownClaims'] {
  const names = spec?.volumeClaimTemplates?.map(({ metadata }) => metadata?.name ?? '');
  return names && { names, firstOrdinal: spec?.ordinals?.start ?? 0 };
}

export function templateOf(workload: KubeObject, defaultNamespace = 'default'): Template | undefined {
  const { kind = '', metadata } = workload;
  const path = WORKLOAD_KINDS.get(kind)?.path;
  const pod = path?.reduce<Nested | undefined>(
    (outer, key) => outer?.[key],
    workload as unknown as Nested,
  ) as PodTemplate | undefined;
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
