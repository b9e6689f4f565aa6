import { z } from 'zod';
import { findCondition, formatTime, mergeConditions } from '../../kube/conditions.js';
import { conditionsSchema, isTrue, verdict, verdictsSchema, type Verdict } from '../conditions.js';
import {
  groupsReady,
  listTroubles,
  NO_GROUPS,
  silence,
  trouble,
  troublesOf,
  type Shortfall,
  type Trouble,
} from '../groups-ready.js';
import { setFields, setStatus, unlessZero } from '../patch.js';
import {
  count,
  fields,
  groupsOf,
  read,
  total,
  type Clock,
  type Fields,
  type Group,
  type Hooks,
  type Item,
} from '../protocol.js';
import { requirementsOf, revise } from '../replicas.js';

/** The API server refuses a change to these, and to the pod template. */
const IMMUTABLE = [
  'selector',
  'completionMode',
  'podFailurePolicy',
  'backoffLimitPerIndex',
  'managedBy',
  'successPolicy',
] as const;
/** The labels that a member's API server adds to a pod template. */
const GENERATED_LABEL = /^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/;

const time = z.iso.datetime({ offset: true }).nullish();
const statusShape = {
  active: count.optional(),
  ready: count.optional(),
  succeeded: count.optional(),
  failed: count.optional(),
  startTime: time,
  completionTime: time,
};
const specSchema = z.object({
  parallelism: count.optional(),
  completions: count.optional(),
  suspend: z.boolean().optional(),
  selector: fields.optional(),
  completionMode: z.string().optional(),
  podFailurePolicy: fields.optional(),
  backoffLimitPerIndex: count.optional(),
  managedBy: z.string().optional(),
  successPolicy: fields.optional(),
  template: fields.optional(),
});
const jobSchema = z.object({
  spec: specSchema.default({}),
  status: z.object({ ...statusShape, conditions: conditionsSchema }).nullish(),
});
const withSpec = jobSchema.extend({ spec: specSchema });
const podTemplateSchema = z.looseObject({
  metadata: z.looseObject({ labels: fields.optional() }).optional(),
  spec: z.looseObject({ affinity: fields.optional() }),
});
const reportSchema = z.object({ ...statusShape, conditions: verdictsSchema, completions: count.optional() });

type Job = z.infer<typeof jobSchema>;
type Report = z.infer<typeof reportSchema>;

function isFinished(status: Report | null | undefined): boolean {
  return isTrue(status?.conditions, 'Complete') || isTrue(status?.conditions, 'Failed');
}

function failureOf({ conditions }: Report): Verdict | undefined {
  return conditions?.find(
    ({ type, status }) => (type === 'Failed' || type === 'FailureTarget') && status === 'True',
  );
}

/** The one shape of Job whose completions may change, and whose `succeeded` may fall. */
function isElastic({ completionMode, completions, parallelism }: Job['spec']): boolean {
  return completionMode === 'Indexed' && completions === parallelism;
}

/** The member's pod template, with the changes that Kubernetes allows until a suspended Job first starts. */
function redirected(desired: unknown, observed: unknown): Fields {
  const wanted = read(podTemplateSchema, desired, 'object.spec.template');
  const { metadata, spec } = read(podTemplateSchema, observed, 'observedObject.spec.template');
  const generated = Object.entries(metadata?.labels ?? {}).filter(([key]) => GENERATED_LABEL.test(key));
  const labels = { ...wanted.metadata?.labels, ...Object.fromEntries(generated) };
  const { nodeSelector, tolerations, schedulingGates } = wanted.spec;
  const affinity = (spec.affinity ?? wanted.spec.affinity) && {
    ...spec.affinity,
    nodeAffinity: wanted.spec.affinity?.nodeAffinity,
  };
  return {
    metadata: { ...metadata, labels, annotations: wanted.metadata?.annotations },
    spec: { ...spec, nodeSelector, tolerations, schedulingGates, affinity },
  };
}

function inspect(report: Report, item: Item): Trouble | undefined {
  const { conditions, active = 0, ready = active, succeeded = 0, completions } = report;
  const done = completions === undefined ? `${succeeded} succeeded` : `${succeeded}/${completions}`;
  const failure = failureOf(report);
  if (failure) return trouble(item, 'GroupFailed', `${done}, ${failure.reason ?? 'Failed'}`);
  if (ready > 0 || isTrue(conditions, 'Complete') || isTrue(conditions, 'SuccessCriteriaMet'))
    return undefined;
  if (isTrue(conditions, 'Suspended')) return trouble(item, 'GroupNotReady', `${done}, Suspended`);
  return report.startTime || active > 0
    ? trouble(item, 'GroupNotReady', `${done}, no pod is ready`)
    : silence(item);
}

/** A member's completions cannot follow a new division, so every group can complete with work left over. */
function workUndone({ spec }: Job, groups: Group<Report>[], succeeded: number): Shortfall | undefined {
  const { completions = 0, successPolicy } = spec;
  // A success policy lets a group settle its whole share with fewer pods.
  const settled = successPolicy ? total(groups, (report) => report.completions ?? completions) : succeeded;
  if (settled >= completions) return undefined;
  const message = `every group has completed its share, but ${completions - settled} of ${completions} completions were in none`;
  return { reason: 'CompletionsMissing', message };
}

function suspension({ status }: Job, groups: Group<Report>[]): Verdict[] {
  const running = groups.filter(({ report }) => !isFinished(report));
  if (running.length > 0 && running.every(({ report }) => isTrue(report?.conditions, 'Suspended')))
    return [verdict('Suspended', true, 'JobSuspended', 'suspended in every group')];
  const wasSuspended = findCondition(status?.conditions, 'Suspended') !== undefined;
  return wasSuspended
    ? [verdict('Suspended', false, 'JobResumed', 'no longer suspended in every group')]
    : [];
}

function timesOf(groups: Group<Report>[], field: 'startTime' | 'completionTime'): number[] {
  return groups.map(({ report }) => Date.parse(report?.[field] ?? '')).filter(Number.isFinite);
}

/** The API server keeps the first startTime, wants one on a finished Job, and no completion before it. */
function mergedTimes({ status }: Job, groups: Group<Report>[], outcome: Verdict[], now: Clock): Fields {
  const starts = timesOf(groups, 'startTime');
  const isDue = outcome.length > 0 || (starts.length > 0 && starts.length === groups.length);
  const earliest = (): string =>
    starts.length > 0 ? formatTime(starts.reduce((a, b) => Math.min(a, b))) : now();
  const startTime = status?.startTime ?? (isDue ? earliest() : undefined);
  if (!startTime || !isTrue(outcome, 'Complete')) return { startTime };
  const end = timesOf(groups, 'completionTime').reduce((a, b) => Math.max(a, b), Date.parse(startTime));
  return { startTime, completionTime: formatTime(end) };
}

// Reasons and messages that Karmada's own interpreter writes, and that tools may match.
const COMPLETE = [
  verdict('Complete', true, 'Completed', 'Job completed'),
  verdict('SuccessCriteriaMet', true, 'CompletionsReached', 'All member clusters have met success criteria'),
];

function failed(troubles: Trouble[]): Verdict[] {
  const failures = troubles.filter(({ reason }) => reason === 'GroupFailed');
  const message = listTroubles('the Job failed', failures);
  return ['FailureTarget', 'Failed'].map((type) => verdict(type, true, 'JobFailed', message));
}

export const job: Hooks = {
  InterpretReplica({ object }) {
    const { parallelism = 0, completions = parallelism } = read(withSpec, object, 'object').spec;
    return { replicas: Math.min(parallelism, completions), replicaRequirements: requirementsOf(object) };
  },

  ReviseReplica: (request) => revise(request, read(withSpec, request.object, 'object').spec, 'parallelism'),

  Retain({ object, observedObject }) {
    const { spec } = read(withSpec, object, 'object');
    const observed = read(withSpec, observedObject, 'observedObject');
    const { template = spec.template, completions, suspend, completionMode } = observed.spec;
    const kept: Fields = {
      template: suspend && !observed.status?.startTime ? redirected(spec.template, template) : template,
    };
    for (const name of IMMUTABLE) kept[name] = observed.spec[name];
    if (!isElastic({ ...spec, completionMode }) || isFinished(observed.status))
      kept.completions = completions;
    return setFields('/spec', spec, kept);
  },

  InterpretStatus({ object }) {
    const { spec, status } = read(jobSchema, object, 'object');
    // `ready` stays at zero, which tells pods that wait from a report that has no such field.
    return { ...status, ready: status?.active ? status.ready : undefined, completions: spec.completions };
  },

  InterpretHealth({ object }) {
    const { status } = read(jobSchema, object, 'object');
    return status != null && Object.keys(status).length > 0 && !failureOf(status);
  },

  AggregateStatus(request, now) {
    const template = read(jobSchema, request.object, 'object');
    const previous = template.status ?? {};
    if (isFinished(previous)) return [];
    const groups = groupsOf(request, reportSchema);
    const troubles = troublesOf(groups, inspect);
    const active = total(groups, (report) => report.active);
    // The API server refuses counters that fall, as they would when a group leaves or stops reporting.
    const floor = isElastic(template.spec) ? 0 : (previous.succeeded ?? 0);
    const succeeded = Math.max(
      floor,
      total(groups, (report) => report.succeeded),
    );
    const failedPods = Math.max(
      previous.failed ?? 0,
      total(groups, (report) => report.failed),
    );

    const allComplete = groups.every(({ report }) => isTrue(report?.conditions, 'Complete'));
    const undone = allComplete ? workUndone(template, groups, succeeded) : undefined;
    const shortfall = groups.length === 0 ? NO_GROUPS : undone;
    // Neither outcome can be taken back, FailureTarget included, so each waits until no pod runs.
    let outcome: Verdict[] = [];
    if (active === 0 && groups.some(({ report }) => isTrue(report?.conditions, 'Failed')))
      outcome = failed(troubles);
    else if (active === 0 && allComplete && !shortfall) outcome = COMPLETE;

    const verdicts = [
      ...outcome,
      ...suspension(template, groups),
      groupsReady(groups.length, troubles, shortfall),
    ];
    return setStatus(request.object, {
      active: unlessZero(active),
      succeeded: unlessZero(succeeded),
      failed: unlessZero(failedPods),
      ...mergedTimes(template, groups, outcome, now),
      conditions: mergeConditions(previous.conditions, verdicts, now, 'lastProbeTime'),
    });
  },
};
