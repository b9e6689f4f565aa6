import _ from 'lodash';
import { resource, type Resource } from '../kube/resources.js';
import type { KubeObject, PodTemplate } from '../kube/types.js';
import type { Template } from './admission.js';

export interface WorkloadKind {
  resource: Resource;
  /** Where its pod template is. */
  path: string[];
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

export function templateOf(workload: KubeObject, defaultNamespace = 'default'): Template | undefined {
  const { kind = '', metadata } = workload;
  const path = WORKLOAD_KINDS.get(kind)?.path;
  const pod = path && ((path.length > 0 ? _.get(workload, path) : workload) as PodTemplate | undefined);
  if (!pod?.spec) return undefined;
  const { namespace = defaultNamespace, name } = metadata;
  return { kind, namespace, name, labels: pod.metadata?.labels ?? {}, spec: pod.spec };
}
