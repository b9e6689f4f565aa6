// Karmada keeps one binding for each template: its policy's placement, and the clusters that it was given to.
import { keyOf, resource, type Resource } from '../resources.js';
import type { Requirement } from '../selectors.js';
import type { Condition, KubeObject, LabelSelector, Toleration } from '../types.js';

export interface ClusterAffinity {
  labelSelector?: LabelSelector;
  fieldSelector?: { matchExpressions?: Requirement[] };
  clusterNames?: string[];
  exclude?: string[];
}

export interface Placement {
  clusterAffinity?: ClusterAffinity;
  clusterAffinities?: (ClusterAffinity & { affinityName: string; overflowAffinities?: ClusterAffinity[] })[];
  clusterTolerations?: Toleration[];
  spreadConstraints?: { spreadByField?: string; maxGroups?: number }[];
  replicaScheduling?: { replicaSchedulingType?: 'Duplicated' | 'Divided' };
}

export interface AssignedCluster {
  name: string;
  replicas?: number;
}

export interface BindingName {
  /** Absent for a ClusterResourceBinding. */
  namespace?: string | undefined;
  name: string;
}

export interface ClusterReport {
  clusterName: string;
  applied?: boolean | undefined;
  health?: string | undefined;
  status?: { replicas?: number | undefined; readyReplicas?: number | undefined } | undefined;
}

export interface Binding extends KubeObject {
  spec: {
    resource: BindingName & { apiVersion: string; kind: string; uid?: string; resourceVersion?: string };
    replicas?: number;
    replicaRequirements?: object;
    /** Absent for an object that is only sent as a dependency of others. */
    placement?: Placement;
    clusters?: AssignedCluster[];
    requiredBy?: (BindingName & { clusters?: AssignedCluster[] })[];
    suspension?: { scheduling?: boolean };
    gracefulEvictionTasks?: { fromCluster: string }[];
  };
  status?: {
    conditions?: Condition[] | undefined;
    lastScheduledTime?: string | undefined;
    /** The entry of `clusterAffinities` that is in use. The spelling is Karmada's. */
    schedulerObservingAffinityName?: string | undefined;
    aggregatedStatus?: ClusterReport[] | undefined;
  };
}

const API_VERSION = 'work.karmada.io/v1alpha2';
export const BINDINGS = resource<Binding>(API_VERSION, 'ResourceBinding', 'resourcebindings');
export const CLUSTER_BINDINGS = resource<Binding>(
  API_VERSION,
  'ClusterResourceBinding',
  'clusterresourcebindings',
);

export function bindingsOf({ namespace }: BindingName): Resource<Binding> {
  return namespace ? BINDINGS : CLUSTER_BINDINGS;
}

export function bindingNameOf({ kind, namespace, name }: BindingName & { kind: string }): BindingName {
  return { namespace, name: `${name}-${kind}`.toLowerCase() };
}

/** The label that a binding shares with its Works and their copies. A recreated binding has a new value. */
export function idLabelOf({ namespace }: BindingName): string {
  return `${namespace ? '' : 'cluster'}resourcebinding.karmada.io/permanent-id`;
}

/** Such as `Deployment shop/web`. */
export function templateTitleOf({ spec }: Binding): string {
  return `${spec.resource.kind} ${keyOf(spec.resource)}`;
}

export function isAssigned({ spec }: Binding, cluster: string): boolean {
  return spec.clusters?.some(({ name }) => name === cluster) ?? false;
}

/** The clusters in which Karmada keeps a Work for the binding. */
export function targetsOf({ spec }: Binding): Set<string> {
  const assigned = [spec, ...(spec.requiredBy ?? [])].flatMap(({ clusters = [] }) => clusters);
  const draining = spec.gracefulEvictionTasks?.map(({ fromCluster }) => fromCluster) ?? [];
  return new Set([...assigned.map(({ name }) => name), ...draining]);
}
