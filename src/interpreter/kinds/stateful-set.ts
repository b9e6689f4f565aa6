// Hooks for StatefulSets: merges the groups' counters and revisions.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { mergeConditions } from '../../kube/conditions.js';
import { stringifyJson } from '../../util/json.js';
import { countSchema, int64Schema, objectSchema, parseFields } from '../fields.js';
import {
  generationsOf,
  generationsShape,
  isReportCurrent,
  isSpecObserved,
  metadataSchema,
  observedGenerationOf,
  templateStatusShape,
} from '../generations.js';
import { findProblems, groupsReadyCondition } from '../groups-ready.js';
import { parseMemberStatuses, sumReports, type MemberStatus } from '../member-status.js';
import { setStatus } from '../patch.js';
import { PodCounters } from '../pod-counters.js';
import type { Hooks } from '../protocol.js';
import { replicaHooks } from '../replicas.js';
import { isRolloutHealthy, rolloutProblem, unplacedReplicasProblem, type RolloutState } from '../rollout.js';

const counters = new PodCounters(
  ['readyReplicas', 'currentReplicas', 'updatedReplicas'],
  ['replicas', 'availableReplicas'],
);

const revisionsShape = { currentRevision: z.string().optional(), updateRevision: z.string().optional() };
const specSchema = z.object({
  replicas: countSchema.default(0),
  template: objectSchema.optional(),
  updateStrategy: z
    .object({
      type: z.string().optional(),
      rollingUpdate: z.object({ partition: countSchema.optional() }).optional(),
    })
    .optional(),
});
const memberSchema = z.object({
  metadata: metadataSchema,
  spec: specSchema.prefault({}),
  status: z
    .object({ ...counters.shape, ...revisionsShape, observedGeneration: int64Schema.optional() })
    .nullish(),
});
const templateSchema = memberSchema.extend({
  status: z.object({ ...templateStatusShape, ...revisionsShape }).nullish(),
});
const reportSchema = z.object({
  ...counters.shape,
  ...generationsShape,
  ...revisionsShape,
  desiredReplicas: countSchema.optional(),
  heldBackReplicas: countSchema.optional(),
});

type Spec = z.infer<typeof specSchema>;
type Template = z.infer<typeof templateSchema>;
type Report = z.infer<typeof reportSchema>;

const desiredReplicasOf = (report: Report): number => report.desiredReplicas ?? report.replicas ?? 0;

function heldBackReplicasOf({ replicas, updateStrategy }: Spec): number {
  if (updateStrategy?.type === 'OnDelete') return replicas;
  return Math.min(replicas, updateStrategy?.rollingUpdate?.partition ?? 0);
}

function reportOf(member: z.infer<typeof memberSchema>): Report {
  return Object.assign(generationsOf(member), counters.of(member.status), {
    currentRevision: member.status?.currentRevision,
    updateRevision: member.status?.updateRevision,
    desiredReplicas: member.spec.replicas,
    heldBackReplicas: heldBackReplicasOf(member.spec) || undefined,
  });
}

function rolloutStateOf(report: Report): RolloutState {
  const { availableReplicas: available = 0, updatedReplicas: updated = 0, heldBackReplicas = 0 } = report;
  return {
    desired: desiredReplicasOf(report),
    available,
    updated,
    heldBack: heldBackReplicas,
    running: report.replicas,
  };
}

/** Karmada's own interpreter omits observedGeneration, but calls a member healthy only once it is up to date. */
function fillObservedGeneration({ item, report }: MemberStatus<Report>): void {
  if (report && item.health === 'Healthy') report.observedGeneration ??= report.generation;
}

function hasRolledOut({ metadata, spec }: Template, report: Report | undefined): boolean {
  if (!report || !isReportCurrent(report, metadata.generation)) return false;
  const { replicas = 0, readyReplicas = 0, updatedReplicas = 0 } = report;
  // With OnDelete, Kubernetes may never advance a member's currentRevision.
  const isOnOneRevision =
    spec.updateStrategy?.type === 'OnDelete' || report.currentRevision === report.updateRevision;
  return (
    isOnOneRevision &&
    Math.min(readyReplicas, updatedReplicas) >= Math.max(replicas, desiredReplicasOf(report))
  );
}

/** Revisions differ between groups, whose templates are pinned. So the merged ones hash the user's template. */
function revisionsOf({ metadata, spec, status }: Template, isRolledOut: boolean): Record<string, string> {
  const prefix = metadata.name ?? '';
  const hash = createHash('sha256').update(stringifyJson(spec.template ?? {}));
  const updateRevision = `${prefix}-${hash.digest('hex').slice(0, 10)}`;
  if (isRolledOut) return { updateRevision, currentRevision: updateRevision };
  const last = status?.currentRevision;
  return { updateRevision, currentRevision: last && last !== updateRevision ? last : `${prefix}-unfinished` };
}

export const hooks: Hooks = {
  ...replicaHooks,

  InterpretStatus: ({ object }) => reportOf(parseFields(memberSchema, object)),

  InterpretHealth({ object }) {
    const member = parseFields(memberSchema, object);
    return isSpecObserved(member) && isRolloutHealthy(rolloutStateOf(reportOf(member)));
  },

  AggregateStatus(request, now) {
    const template = parseFields(templateSchema, request.object);
    const { metadata, spec, status } = template;
    const groups = parseMemberStatuses(request, reportSchema);
    groups.forEach(fillObservedGeneration);
    const problems = findProblems(groups, (report, item) =>
      rolloutProblem(item, report, metadata.generation, rolloutStateOf(report)),
    );
    const workloadProblem = unplacedReplicasProblem(request.object, spec.replicas, groups, desiredReplicasOf);
    const isRolledOut =
      groups.length === 0 ? !workloadProblem : groups.every(({ report }) => hasRolledOut(template, report));
    // `kubectl rollout status` compares the summed counters with spec.replicas. If each group runs a full copy,
    // the first to finish would satisfy it. Only an old observedGeneration makes it wait for the others.
    const sumsHideProblems = problems.length > 0 && sumReports(groups, desiredReplicasOf) > spec.replicas;
    return setStatus(request.object, {
      ...counters.sum(groups),
      ...revisionsOf(template, isRolledOut),
      observedGeneration: sumsHideProblems
        ? status?.observedGeneration
        : observedGenerationOf(template, groups),
      conditions: mergeConditions(
        status?.conditions,
        [groupsReadyCondition(groups.length, problems, workloadProblem)],
        now,
      ),
    });
  },
};
