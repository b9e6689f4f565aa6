// The one table of built-in kinds that need special handling. docs/extending.md says how to add one.
import type { FieldStep } from './field-path.js';
import {
  PODS,
  resource,
  SERVICES,
  VOLUME_CLAIMS,
  type Resource,
  CRON_JOBS,
  DAEMON_SETS,
  DEPLOYMENTS,
  JOBS,
  REPLICA_SETS,
  STATEFUL_SETS,
} from './resources.js';

export interface KindInfo {
  resource: Resource;
  /** From the object to its pod template, which holds `metadata` and `spec`. Empty for a Pod. */
  podTemplate?: readonly FieldStep[];
  /** It has a pod template, but runs no pods. */
  isTemplateOnly?: true;
  /** The API server refuses any change of its pod spec. */
  isImmutable?: true;
  /** An override without `kinds` applies to it. The order of these rows is stored in override policies. */
  isOverridden?: true;
  /** The kind of the objects that it creates to run its pods. Their names are its own, with a suffix. */
  creates?: string;
  /** The label by which its pods name their template's revision. */
  revisionLabel?: string;
  /**
   * Set if src/interpreter/kinds has a file with hooks for it. Lists the conditions and status fields that those hooks
   * merge and Karmada's built-ins never update, so that `uninstall` can clear them.
   */
  hooks?: { conditions?: string[]; fields?: string[] };
}

const SPEC: FieldStep = ['spec', 2];
const inSpec = (protobufNumber: number): FieldStep[] => [SPEC, ['template', protobufNumber]];

export const KINDS: readonly KindInfo[] = [
  {
    resource: DEPLOYMENTS,
    podTemplate: inSpec(3),
    isOverridden: true,
    creates: REPLICA_SETS.kind,
    revisionLabel: 'pod-template-hash',
    hooks: { conditions: ['Available', 'Progressing'] },
  },
  {
    resource: STATEFUL_SETS,
    podTemplate: inSpec(3),
    isOverridden: true,
    revisionLabel: 'controller-revision-hash',
    hooks: { fields: ['currentRevision', 'updateRevision'] },
  },
  { resource: DAEMON_SETS, podTemplate: inSpec(2), isOverridden: true, hooks: {} },
  { resource: REPLICA_SETS, podTemplate: inSpec(3), isOverridden: true },
  { resource: JOBS, podTemplate: inSpec(6), isImmutable: true, isOverridden: true, hooks: {} },
  {
    resource: CRON_JOBS,
    podTemplate: [SPEC, ['jobTemplate', 5], ...inSpec(6)],
    isOverridden: true,
    creates: JOBS.kind,
  },
  { resource: PODS, podTemplate: [], isImmutable: true, isOverridden: true },
  { resource: resource('v1', 'ReplicationController', 'replicationcontrollers'), podTemplate: inSpec(3) },
  {
    resource: resource('v1', 'PodTemplate', 'podtemplates'),
    podTemplate: [['template', 2]],
    isTemplateOnly: true,
  },
  { resource: SERVICES, hooks: {} },
  { resource: VOLUME_CLAIMS, hooks: {} },
];

export interface WorkloadKind extends KindInfo {
  /** The JSON names of `podTemplate`. */
  templatePath: string[];
}

/** The kinds that run pods. */
export const WORKLOAD_KINDS: readonly WorkloadKind[] = KINDS.flatMap((it) =>
  it.podTemplate && !it.isTemplateOnly ? { ...it, templatePath: it.podTemplate.map(([name]) => name) } : [],
);

export const HOOKED_KINDS: readonly KindInfo[] = KINDS.filter(({ hooks }) => hooks);

/** A custom resource may have a built-in kind's name, so the API group counts wherever it is known. */
export function workloadKindOf({
  apiVersion,
  kind,
}: {
  apiVersion?: string | undefined;
  kind?: string | undefined;
}): WorkloadKind | undefined {
  return WORKLOAD_KINDS.find(
    ({ resource: it }) => it.kind === kind && (apiVersion ?? it.apiVersion) === it.apiVersion,
  );
}
