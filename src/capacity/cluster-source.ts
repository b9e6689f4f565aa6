// What the estimator and `estimate` need from live clusters or from a snapshot.
import type { TargetCluster } from './admission/admission.js';
import type { WorkloadTemplate } from './admission/templates.js';

/** Returns the member cluster of that name, or the reason why it cannot be estimated. */
export type ClusterLookup = (name: string) => TargetCluster | 'unknown_cluster' | 'not_synced' | 'stale';

export interface WorkloadName {
  kind: string;
  namespace: string;
  name: string;
}

export interface KnownTemplate extends WorkloadTemplate {
  /** If set, the workload has data in these groups, and is offered room nowhere else. */
  onlyIn?: ReadonlySet<string> | undefined;
}

/** Returns a workload's template, never older than the call, or undefined if there is none. Never rejects. */
export type TemplateReader = (
  workload: WorkloadName,
) => KnownTemplate | undefined | Promise<KnownTemplate | undefined>;

export interface ClusterSource {
  clusterOf: ClusterLookup;
  templateOf: TemplateReader;
}

export interface GroupSource {
  groups: string[];
  clusterOf: ClusterLookup;
}

/** The form in which karmada-scheduler names a workload in a call's `object` metadata. */
export function formatWorkloadName({ kind, namespace, name }: WorkloadName): string {
  return `kind=${kind}, name=${namespace}/${name}`;
}
