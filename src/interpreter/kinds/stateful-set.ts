import { createHash } from 'node:crypto';
import { z } from 'zod';
import { mergeConditions } from '../../kube/conditions.js';
import { stringifyJson } from '../../util/json.js';
import { groupsReady, troublesOf } from '../groups-ready.js';
import { setStatus } from '../patch.js';
import { count, fields, groupsOf, int64, read, total, type Group, type Hooks } from '../protocol.js';
import { replicaHooks } from '../replicas.js';
import {
  Counters,
  generationsOf,
  generationsShape,
  isCurrent,
  isHealthy,
  isObserved,
  mergedStatusShape,
  metadataSchema,
  observedGenerationOf,
  rolloutTrouble,
  unplaced,
  type Standing,
} from '../rollout.js';

const counters = new Counters(
  ['readyReplicas', 'currentReplicas', 'updatedReplicas'],
  ['replicas', 'availableReplicas'],
);

const revisionsShape = { currentRevision: z.string().optional(), updateRevision: z.string().optional() };
const specSchema = z.object({
  replicas: count.default(0),
  template: fields.optional(),
  updateStrategy: z
    .object({
      type: z.string().optional(),
      rollingUpdate: z.object({ partition: count.optional() }).optional(),
    })
    .optional(),
});
const memberSchema = z.object({
  metadata: metadataSchema,
  spec: specSchema.prefault({}),
  status: z.object({ ...counters.shape, ...revisionsShape, observedGeneration: int64.optional() }).nullish(),
});
const templateSchema = memberSchema.extend({
  status: z.object({ ...mergedStatusShape, ...revisionsShape }).nullish(),
});
const reportSchema = z.object({
  ...counters.shape,
  ...generationsShape,
  ...revisionsShape,
  desiredReplicas: count.optional(),
  heldBackReplicas: count.optional(),
});

type Spec = z.infer<typeof specSchema>;
type Template = z.infer<typeof templateSchema>;
type Report = z.infer<typeof reportSchema>;

const desiredBy = (report: Report): number => report.desiredReplicas ?? report.replicas ?? 0;

function heldBackBy({ replicas, updateStrategy }: Spec): number {
  if (updateStrategy?.type === 'OnDelete') return replicas;
  return Math.min(replicas, updateStrategy?.rollingUpdate?.partition ?? 0);
}

function reportOf(member: z.infer<typeof memberSchema>): Report {
  return Object.assign(generationsOf(member), counters.of(member.status), {
    currentRevision: member.status?.currentRevision,
    updateRevision: member.status?.updateRevision,
    desiredReplicas: member.spec.replicas,
    heldBackReplicas: heldBackBy(member.spec) || undefined,
  });
}

function progressOf(report: Report): Standing {
  const { availableReplicas: available = 0, updatedReplicas: updated = 0, heldBackReplicas = 0 } = report;
  return {
    desired: desiredBy(report),
    available,
    updated,
    heldBack: heldBackReplicas,
    running: report.replicas,
  };
}

/** Karmada's own interpreter passes on no observedGeneration, but finds a member healthy only once it has caught up. */
function completeBuiltInReport({ item, report }: Group<Report>): void {
  if (report && item.health === 'Healthy') report.observedGeneration ??= report.generation;
}

function hasFinished({ metadata, spec }: Template, report: Report | undefined): boolean {
  if (!report || !isCurrent(report, metadata.generation)) return false;
  const { replicas = 0, readyReplicas = 0, updatedReplicas = 0 } = report;
  // Under OnDelete, Kubernetes may never move a member's currentRevision on.
  const isOnOneRevision =
    spec.updateStrategy?.type === 'OnDelete' || report.currentRevision === report.updateRevision;
  return isOnOneRevision && Math.min(readyReplicas, updatedReplicas) >= Math.max(replicas, desiredBy(report));
}

/** Each group hashes its own pinned template, so the merged revisions are named after the user's. */
function revisionsOf({ metadata, spec, status }: Template, isFinished: boolean): Record<string, string> {
  const prefix = metadata.name ?? '';
  const hash = createHash('sha256').update(stringifyJson(spec.template ?? {}));
  const updateRevision = `${prefix}-${hash.digest('hex').slice(0, 10)}`;
  if (isFinished) return { updateRevision, currentRevision: updateRevision };
  const last = status?.currentRevision;
  return { updateRevision, currentRevision: last && last !== updateRevision ? last : `${prefix}-unfinished` };
}

export const statefulSet: Hooks = {
  ...replicaHooks,

  InterpretStatus: ({ object }) => reportOf(read(memberSchema, object, 'object')),

  InterpretHealth({ object }) {
    const member = read(memberSchema, object, 'object');
    return isObserved(member) && isHealthy(progressOf(reportOf(member)));
  },

  AggregateStatus(request, now) {
    const template = read(templateSchema, request.object, 'object');
    const { metadata, spec, status } = template;
    const groups = groupsOf(request, reportSchema);
    groups.forEach(completeBuiltInReport);
    const troubles = troublesOf(groups, (report, item) =>
      rolloutTrouble(item, report, metadata.generation, progressOf(report)),
    );
    const shortfall = unplaced(request.object, spec.replicas, groups, desiredBy);
    const isFinished =
      groups.length === 0 ? !shortfall : groups.every(({ report }) => hasFinished(template, report));
    // `kubectl rollout status` compares the sums with spec.replicas. Where each group runs a whole copy,
    // the first to finish would satisfy it, and only the generation can make it wait for the rest.
    const sumsMislead = troubles.length > 0 && total(groups, desiredBy) > spec.replicas;
    return setStatus(request.object, {
      ...counters.sum(groups),
      ...revisionsOf(template, isFinished),
      observedGeneration: sumsMislead ? status?.observedGeneration : observedGenerationOf(template, groups),
      conditions: mergeConditions(status?.conditions, [groupsReady(groups.length, troubles, shortfall)], now),
    });
  },
};
