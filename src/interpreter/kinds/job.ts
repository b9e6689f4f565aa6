// Hooks for Jobs: retains the fields that cannot change, and decides when the whole Job has finished.
import _ from 'lodash';
import { z } from 'zod';
import { findCondition, formatTime, mergeConditions, type ConditionUpdate } from '../../kube/conditions.js';
import type { JsonObject } from '../../util/json-path.js';
import {
  conditionsSchema,
  isConditionTrue,
  newCondition,
  untimedConditionsSchema,
  type MemberCondition,
} from '../conditions.js';
import { countSchema, objectSchema, parseFields } from '../fields.js';
import {
  findProblems,
  formatProblems,
  groupProblem,
  groupsReadyCondition,
  noStatusProblem,
  unscheduledProblem,
  type GroupProblem,
  type WorkloadProblem,
} from '../groups-ready.js';
import { parseMemberStatuses, sumReports, type MemberStatus } from '../member-status.js';
import { omitZero, setFields, setStatus } from '../patch.js';
import type { AggregatedStatusItem, Clock, Hooks } from '../protocol.js';
import { replicaRequirementsOf, reviseReplicas } from '../replicas.js';

/** The API server refuses a change to these, and to the pod template. */
const IMMUTABLE_FIELDS = [
  'selector',
  'completionMode',
  'podFailurePolicy',
  'backoffLimitPerIndex',
  'managedBy',
  'successPolicy',
] as const;
/** The labels that a member's API server adds to a pod template. */
const GENERATED_LABEL = /^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/;

const timeSchema = z.iso.datetime({ offset: true }).nullish();
const statusShape = {
  active: countSchema.optional(),
  ready: countSchema.optional(),
  succeeded: countSchema.optional(),
  failed: countSchema.optional(),
  startTime: timeSchema,
  completionTime: timeSchema,
};
const specSchema = z.object({
  parallelism: countSchema.optional(),
  completions: countSchema.optional(),
  suspend: z.boolean().optional(),
  selector: objectSchema.optional(),
  completionMode: z.string().optional(),
  podFailurePolicy: objectSchema.optional(),
  backoffLimitPerIndex: countSchema.optional(),
  managedBy: z.string().optional(),
  successPolicy: objectSchema.optional(),
  template: objectSchema.optional(),
});
const jobSchema = z.object({
  spec: specSchema.default({}),
  status: z.object({ ...statusShape, conditions: conditionsSchema }).nullish(),
});
const withSpec = jobSchema.extend({ spec: specSchema });
const podTemplateSchema = z.looseObject({
  metadata: z.looseObject({ labels: objectSchema.optional() }).optional(),
  spec: z.looseObject({ affinity: objectSchema.optional() }),
});
const reportSchema = z.object({
  ...statusShape,
  conditions: untimedConditionsSchema,
  completions: countSchema.optional(),
});

type Counter = 'active' | 'succeeded' | 'failed';
type Job = z.infer<typeof jobSchema>;
type Report = z.infer<typeof reportSchema>;

function isFinished(status: Report | null | undefined): boolean {
  return isConditionTrue(status?.conditions, 'Complete') || isConditionTrue(status?.conditions, 'Failed');
}

function failureOf({ conditions }: Report): MemberCondition | undefined {
  return conditions?.find(
    ({ type, status }) => (type === 'Failed' || type === 'FailureTarget') && status === 'True',
  );
}

/** Only an elastic Indexed Job may change its completions, or decrease `succeeded`. */
function isElastic({ completionMode, completions, parallelism }: Job['spec']): boolean {
  return completionMode === 'Indexed' && completions === parallelism;
}

/** The member's pod template, with the changes that Kubernetes allows until a suspended Job first starts. */
function withSchedulingChanges(desired: unknown, observed: unknown): JsonObject {
  const desiredTemplate = parseFields(podTemplateSchema, desired, 'object.spec.template');
  const { metadata, spec } = parseFields(podTemplateSchema, observed, 'observedObject.spec.template');
  const generated = Object.entries(metadata?.labels ?? {}).filter(([key]) => GENERATED_LABEL.test(key));
  const labels = { ...desiredTemplate.metadata?.labels, ...Object.fromEntries(generated) };
  const { nodeSelector, tolerations, schedulingGates } = desiredTemplate.spec;
  const affinity = (spec.affinity ?? desiredTemplate.spec.affinity) && {
    ...spec.affinity,
    nodeAffinity: desiredTemplate.spec.affinity?.nodeAffinity,
  };
  return {
    metadata: { ...metadata, labels, annotations: desiredTemplate.metadata?.annotations },
    spec: { ...spec, nodeSelector, tolerations, schedulingGates, affinity },
  };
}

function describeProgress({ succeeded = 0, completions }: Report): string {
  return completions === undefined ? `${succeeded} succeeded` : `${succeeded}/${completions}`;
}

function problemOf(report: Report, item: AggregatedStatusItem): GroupProblem | undefined {
  const { conditions, active = 0, ready = active } = report;
  const done = describeProgress(report);
  const failure = failureOf(report);
  if (failure) return groupProblem(item, 'GroupFailed', `${done}, ${failure.reason ?? 'Failed'}`);
  const hasSucceeded =
    isConditionTrue(conditions, 'Complete') || isConditionTrue(conditions, 'SuccessCriteriaMet');
  if (ready > 0 || hasSucceeded) return undefined;
  if (isConditionTrue(conditions, 'Suspended'))
    return groupProblem(item, 'GroupNotReady', `${done}, Suspended`);
  return report.startTime || active > 0
    ? groupProblem(item, 'GroupNotReady', `${done}, no pod is ready`)
    : noStatusProblem(item);
}

/** A member's completions cannot change when Karmada divides the Job again, so all groups can complete with work left. */
function missingCompletionsProblem(
  { spec }: Job,
  groups: MemberStatus<Report>[],
  succeeded: number,
): WorkloadProblem | undefined {
  const { completions = 0, successPolicy } = spec;
  // With a success policy, a group can complete its whole share with fewer pods.
  const completed = successPolicy
    ? sumReports(groups, (report) => report.completions ?? completions)
    : succeeded;
  if (completed >= completions) return undefined;
  const message = `every group has completed its share, but ${completions - completed} of ${completions} completions were in none`;
  return { reason: 'CompletionsMissing', message };
}

function suspendedConditions({ status }: Job, groups: MemberStatus<Report>[]): ConditionUpdate[] {
  const running = groups.filter(({ report }) => !isFinished(report));
  if (running.length > 0 && running.every(({ report }) => isConditionTrue(report?.conditions, 'Suspended')))
    return [newCondition('Suspended', true, 'JobSuspended', 'suspended in every group')];
  const wasSuspended = findCondition(status?.conditions, 'Suspended') !== undefined;
  return wasSuspended
    ? [newCondition('Suspended', false, 'JobResumed', 'no longer suspended in every group')]
    : [];
}

function timesOf(groups: MemberStatus<Report>[], field: 'startTime' | 'completionTime'): number[] {
  return groups.map(({ report }) => Date.parse(report?.[field] ?? '')).filter(Number.isFinite);
}

/** The API server rejects a changed startTime, a finished Job without one, and a completionTime before it. */
function mergedTimes(
  { status }: Job,
  groups: MemberStatus<Report>[],
  outcome: ConditionUpdate[],
  now: Clock,
): JsonObject {
  const starts = timesOf(groups, 'startTime');
  const needsStartTime = outcome.length > 0 || (starts.length > 0 && starts.length === groups.length);
  const earliest = (): string => (starts.length > 0 ? formatTime(_.min(starts)) : now());
  const startTime = status?.startTime ?? (needsStartTime ? earliest() : undefined);
  if (!startTime || !isConditionTrue(outcome, 'Complete')) return { startTime };
  const end = _.max([Date.parse(startTime), ...timesOf(groups, 'completionTime')]);
  return { startTime, completionTime: formatTime(end) };
}

// Reasons and messages that Karmada's own interpreter writes, and that tools may match.
const COMPLETE_CONDITIONS = [
  newCondition('Complete', true, 'Completed', 'Job completed'),
  newCondition(
    'SuccessCriteriaMet',
    true,
    'CompletionsReached',
    'All member clusters have met success criteria',
  ),
];

function failedConditions(problems: GroupProblem[]): ConditionUpdate[] {
  const failures = problems.filter(({ reason }) => reason === 'GroupFailed');
  const message = formatProblems('the Job failed', failures);
  return ['FailureTarget', 'Failed'].map((type) => newCondition(type, true, 'JobFailed', message));
}

/** The API server rejects counters that decrease, as the sums would when a group leaves or stops reporting. */
function mergedCounters({ spec, status }: Job, groups: MemberStatus<Report>[]): Record<Counter, number> {
  const sum = (counter: Counter): number => sumReports(groups, (report) => report[counter]);
  const { succeeded = 0, failed = 0 } = status ?? {};
  return {
    active: sum('active'),
    succeeded: Math.max(sum('succeeded'), isElastic(spec) ? 0 : succeeded),
    failed: Math.max(sum('failed'), failed),
  };
}

export const hooks: Hooks = {
  InterpretReplica({ object }) {
    const { parallelism = 0, completions = parallelism } = parseFields(withSpec, object).spec;
    return {
      replicas: Math.min(parallelism, completions),
      replicaRequirements: replicaRequirementsOf(object),
    };
  },

  ReviseReplica: (request) =>
    reviseReplicas(request, parseFields(withSpec, request.object).spec, 'parallelism'),

  Retain({ object, observedObject }) {
    const { spec } = parseFields(withSpec, object);
    const observed = parseFields(withSpec, observedObject, 'observedObject');
    const { template = spec.template, completions, suspend, completionMode } = observed.spec;
    const retained: JsonObject = {
      template:
        suspend && !observed.status?.startTime ? withSchedulingChanges(spec.template, template) : template,
    };
    for (const name of IMMUTABLE_FIELDS) retained[name] = observed.spec[name];
    if (!isElastic({ ...spec, completionMode }) || isFinished(observed.status))
      retained.completions = completions;
    return setFields('/spec', spec, retained);
  },

  InterpretStatus({ object }) {
    const { spec, status } = parseFields(jobSchema, object);
    // `ready` is reported even at zero, to tell pods that are not ready from a report without that field.
    return { ...status, ready: status?.active ? status.ready : undefined, completions: spec.completions };
  },

  InterpretHealth({ object }) {
    const { status } = parseFields(jobSchema, object);
    return status != null && Object.keys(status).length > 0 && !failureOf(status);
  },

  AggregateStatus(request, now) {
    const template = parseFields(jobSchema, request.object);
    const previous = template.status ?? {};
    if (isFinished(previous)) return [];
    const groups = parseMemberStatuses(request, reportSchema);
    const problems = findProblems(groups, problemOf);
    const { active, succeeded, failed } = mergedCounters(template, groups);

    const allComplete = groups.every(({ report }) => isConditionTrue(report?.conditions, 'Complete'));
    const workloadProblem =
      unscheduledProblem(groups) ??
      (allComplete ? missingCompletionsProblem(template, groups, succeeded) : undefined);
    // Complete, Failed and FailureTarget cannot be undone, so they are set only when no pod is active.
    let outcome: ConditionUpdate[] = [];
    if (active === 0 && groups.some(({ report }) => isConditionTrue(report?.conditions, 'Failed')))
      outcome = failedConditions(problems);
    else if (active === 0 && allComplete && !workloadProblem) outcome = COMPLETE_CONDITIONS;

    const conditions = [
      ...outcome,
      ...suspendedConditions(template, groups),
      groupsReadyCondition(groups.length, problems, workloadProblem),
    ];
    return setStatus(request.object, {
      active: omitZero(active),
      succeeded: omitZero(succeeded),
      failed: omitZero(failed),
      ...mergedTimes(template, groups, outcome, now),
      conditions: mergeConditions(previous.conditions, conditions, now, 'lastProbeTime'),
    });
  },
};
