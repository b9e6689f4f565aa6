// Hooks for Deployments: merges the groups' counters and their Available and Progressing conditions.
import { z } from 'zod';
import { findCondition, mergeConditions, type ConditionUpdate } from '../../kube/conditions.js';
import { newCondition, untimedConditionsSchema, type MemberCondition } from '../conditions.js';
import { countSchema, int64Schema, parseFields } from '../fields.js';
import {
  generationsOf,
  generationsShape,
  isReportCurrent,
  isSpecObserved,
  metadataSchema,
  observedGenerationOf,
  templateStatusShape,
} from '../generations.js';
import {
  findProblems,
  formatProblems,
  groupsReadyCondition,
  type GroupProblem,
  type WorkloadProblem,
} from '../groups-ready.js';
import { parseMemberStatuses, sumReports, type MemberStatus } from '../member-status.js';
import { setStatus } from '../patch.js';
import { PodCounters } from '../pod-counters.js';
import type { Hooks } from '../protocol.js';
import { replicaHooks } from '../replicas.js';
import { isRolloutHealthy, rolloutProblem, unplacedReplicasProblem, type RolloutState } from '../rollout.js';
import { truncate } from '../text.js';

const TIMED_OUT = 'ProgressDeadlineExceeded';
// Every group's report is stored in one binding, and etcd limits an object to 1.5 MiB.
const MAX_REPORTED_MESSAGE_LENGTH = 256;

const counters = new PodCounters([
  'replicas',
  'updatedReplicas',
  'readyReplicas',
  'availableReplicas',
  'unavailableReplicas',
]);

const specSchema = z.object({
  replicas: countSchema.default(0),
  paused: z.boolean().optional(),
  strategy: z
    .object({
      type: z.string().optional(),
      rollingUpdate: z.object({ maxUnavailable: z.union([countSchema, z.string()]).optional() }).optional(),
    })
    .optional(),
});
const memberSchema = z.object({
  metadata: metadataSchema,
  spec: specSchema.prefault({}),
  status: z
    .object({
      ...counters.shape,
      observedGeneration: int64Schema.optional(),
      conditions: untimedConditionsSchema,
    })
    .nullish(),
});
const templateSchema = memberSchema.extend({ status: z.object(templateStatusShape).nullish() });
// A report that Karmada's own interpreter collected has neither desiredReplicas nor conditions.
const reportSchema = z.object({
  ...counters.shape,
  ...generationsShape,
  desiredReplicas: countSchema.optional(),
  conditions: untimedConditionsSchema,
});

type Spec = z.infer<typeof specSchema>;
type Report = z.infer<typeof reportSchema>;

function desiredReplicasOf(report: Report): number {
  const { desiredReplicas, replicas = 0, availableReplicas = 0, unavailableReplicas = 0 } = report;
  return desiredReplicas ?? Math.max(replicas, availableReplicas + unavailableReplicas);
}

/** How many of `replicas` must be available for Kubernetes to call a Deployment available. */
function minimumAvailable({ strategy }: Spec, replicas: number): number {
  const allowed = strategy?.type === 'Recreate' ? 0 : (strategy?.rollingUpdate?.maxUnavailable ?? '25%');
  if (typeof allowed === 'number') return replicas - allowed;
  return replicas - Math.floor((replicas * parseInt(allowed)) / 100);
}

function isUnhealthyCondition({ type, status }: MemberCondition): boolean {
  return status === (type === 'ReplicaFailure' ? 'True' : 'False');
}

/** Keeps only what AggregateStatus reads. Times would make Karmada write the Work on every heartbeat. */
function conditionsToReport(conditions: MemberCondition[] | null | undefined): MemberCondition[] | undefined {
  return conditions
    ?.filter((it) => it.type === 'Available' || isUnhealthyCondition(it))
    .map(({ type, status, reason, message }) => ({
      type,
      status,
      reason: status === 'True' && type === 'Available' ? undefined : reason,
      message: type === 'Available' ? undefined : message && truncate(message, MAX_REPORTED_MESSAGE_LENGTH),
    }));
}

function timeoutConditionOf({ conditions }: Report): MemberCondition | undefined {
  return conditions?.find(({ type, reason }) => type === 'Progressing' && reason === TIMED_OUT);
}

function isAvailable(spec: Spec, { report, item }: MemberStatus<Report>): boolean {
  if (!report?.observedGeneration) return false;
  const condition = findCondition(report.conditions, 'Available');
  if (condition) return condition.status === 'True';
  const { replicas = 0, availableReplicas = 0, updatedReplicas = 0 } = report;
  if (availableReplicas === 0) return desiredReplicasOf(report) === 0 && item.health !== 'Unhealthy';
  // During a surge the desired number is unknown, but a rolling update keeps the minimum available.
  const maySurge = report.desiredReplicas === undefined && updatedReplicas < replicas;
  return maySurge || availableReplicas >= minimumAvailable(spec, desiredReplicasOf(report));
}

function availableCondition(
  spec: Spec,
  groups: MemberStatus<Report>[],
  problems: GroupProblem[],
  workloadProblem?: WorkloadProblem,
): ConditionUpdate {
  const unavailable = new Set(
    groups.filter((it) => !isAvailable(spec, it)).map(({ item }) => item.clusterName),
  );
  if (unavailable.size === 0 && !workloadProblem)
    return newCondition('Available', true, 'MinimumReplicasAvailable', 'available in every group');
  const prefix =
    unavailable.size > 0 || !workloadProblem
      ? `not available in ${unavailable.size} of ${groups.length} groups`
      : workloadProblem.message;
  const causes = problems.filter(({ group }) => unavailable.has(group));
  return newCondition('Available', false, 'MinimumReplicasUnavailable', formatProblems(prefix, causes));
}

function progressingCondition(spec: Spec, timedOut: GroupProblem[], isRolledOut: boolean): ConditionUpdate {
  const type = 'Progressing';
  if (timedOut.length > 0)
    return newCondition(type, false, TIMED_OUT, formatProblems('past the progress deadline', timedOut));
  if (spec.paused)
    return { type, status: 'Unknown', reason: 'DeploymentPaused', message: 'the rollout is paused' };
  return isRolledOut
    ? newCondition(type, true, 'NewReplicaSetAvailable', 'rolled out in every group')
    : newCondition(type, true, 'ReplicaSetUpdated', 'rolling out; GroupsReady says where');
}

/**
 * `kubectl rollout status` compares the summed counters with spec.replicas. If each group runs a full copy, the
 * sums can hide a group that lacks pods. Only an old observedGeneration makes kubectl wait for that group.
 */
function sumsHideMissingPods(spec: Spec, groups: MemberStatus<Report>[]): boolean {
  // Recreate stops every old pod first, so only the updated pods count.
  const pods = spec.strategy?.type === 'Recreate' ? 'updatedReplicas' : 'replicas';
  const lacksPods = ({ report = {} }: MemberStatus<Report>): boolean =>
    (report[pods] ?? 0) < (report.desiredReplicas ?? 0);
  return sumReports(groups, desiredReplicasOf) > spec.replicas && groups.some(lacksPods);
}

function rolloutStateOf(spec: Spec, report: Report): RolloutState {
  const desired = desiredReplicasOf(report);
  const failure =
    report.conditions?.find((it) => it.type === 'ReplicaFailure' && isUnhealthyCondition(it)) ??
    timeoutConditionOf(report);
  return {
    desired,
    available: report.availableReplicas ?? 0,
    updated: report.updatedReplicas ?? 0,
    running: report.replicas,
    heldBack: spec.paused ? desired : 0,
    cause: failure ?? report.conditions?.find(isUnhealthyCondition),
    hasFailed: failure !== undefined,
  };
}

export const hooks: Hooks = {
  ...replicaHooks,

  InterpretStatus({ object }) {
    const member = parseFields(memberSchema, object);
    return Object.assign(generationsOf(member), counters.of(member.status), {
      desiredReplicas: member.spec.replicas,
      conditions: conditionsToReport(member.status?.conditions),
    });
  },

  InterpretHealth({ object }) {
    const member = parseFields(memberSchema, object);
    const { replicas: desired, paused } = member.spec;
    const { availableReplicas: available = 0, updatedReplicas: updated = 0 } = member.status ?? {};
    return (
      isSpecObserved(member) &&
      isRolloutHealthy({ desired, available, updated, heldBack: paused ? desired : 0 })
    );
  },

  AggregateStatus(request, now) {
    const template = parseFields(templateSchema, request.object);
    const { spec, metadata } = template;
    const groups = parseMemberStatuses(request, reportSchema);
    const problems = findProblems(groups, (report, item) =>
      rolloutProblem(item, report, metadata.generation, rolloutStateOf(spec, report)),
    );
    const hasTimedOut = ({ report }: MemberStatus<Report>): boolean =>
      isReportCurrent(report, metadata.generation) && timeoutConditionOf(report ?? {}) !== undefined;
    const timedOut = new Set(groups.filter(hasTimedOut).map(({ item }) => item.clusterName));
    const timeouts = problems.filter(({ group }) => timedOut.has(group));

    const counts = counters.sum(groups);
    const workloadProblem = unplacedReplicasProblem(request.object, spec.replicas, groups, desiredReplicasOf);
    const hasTooFew =
      groups.length === 0 || (counts.availableReplicas ?? 0) < minimumAvailable(spec, spec.replicas);
    const conditions = [
      availableCondition(spec, groups, problems, hasTooFew ? workloadProblem : undefined),
      progressingCondition(spec, timeouts, problems.length === 0 && !workloadProblem),
      groupsReadyCondition(groups.length, problems, workloadProblem),
    ];
    const mustWait = timedOut.size === 0 && sumsHideMissingPods(spec, groups);
    return setStatus(request.object, {
      ...counts,
      observedGeneration: mustWait
        ? template.status?.observedGeneration
        : observedGenerationOf(template, groups),
      conditions: mergeConditions(template.status?.conditions, conditions, now, 'lastUpdateTime'),
    });
  },
};
