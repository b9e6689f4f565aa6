// Hooks for DaemonSets: sums the groups' counters.
import { z } from 'zod';
import { mergeConditions } from '../../kube/conditions.js';
import { int64Schema, parseFields } from '../fields.js';
import {
  generationsOf,
  generationsShape,
  isSpecObserved,
  metadataSchema,
  observedGenerationOf,
  templateStatusShape,
} from '../generations.js';
import { findProblems, groupsReadyCondition, unscheduledProblem } from '../groups-ready.js';
import { parseMemberStatuses } from '../member-status.js';
import { setStatus } from '../patch.js';
import { PodCounters } from '../pod-counters.js';
import type { Hooks } from '../protocol.js';
import { isRolloutHealthy, rolloutProblem, type PodCounts } from '../rollout.js';

const counters = new PodCounters(
  ['updatedNumberScheduled', 'numberAvailable', 'numberUnavailable'],
  ['currentNumberScheduled', 'desiredNumberScheduled', 'numberMisscheduled', 'numberReady'],
);

const specSchema = z.object({ updateStrategy: z.object({ type: z.string().optional() }).optional() });
const memberSchema = z.object({
  metadata: metadataSchema,
  spec: specSchema.default({}),
  status: z.object({ ...counters.shape, observedGeneration: int64Schema.optional() }).nullish(),
});
const templateSchema = memberSchema.extend({ status: z.object(templateStatusShape).nullish() });
const reportSchema = z.object({ ...counters.shape, ...generationsShape });

function podCountsOf(spec: z.infer<typeof specSchema>, report: z.infer<typeof reportSchema>): PodCounts {
  const { desiredNumberScheduled: desired = 0, numberAvailable = 0, updatedNumberScheduled = 0 } = report;
  const heldBack = spec.updateStrategy?.type === 'OnDelete' ? desired : 0;
  return { desired, available: numberAvailable, updated: updatedNumberScheduled, heldBack };
}

export const hooks: Hooks = {
  InterpretStatus({ object }) {
    const member = parseFields(memberSchema, object);
    return Object.assign(generationsOf(member), counters.of(member.status));
  },

  InterpretHealth({ object }) {
    const member = parseFields(memberSchema, object);
    return isSpecObserved(member) && isRolloutHealthy(podCountsOf(member.spec, member.status ?? {}));
  },

  AggregateStatus(request, now) {
    const template = parseFields(templateSchema, request.object);
    const groups = parseMemberStatuses(request, reportSchema);
    const problems = findProblems(groups, (report, item) =>
      rolloutProblem(item, report, template.metadata.generation, podCountsOf(template.spec, report)),
    );
    const ready = groupsReadyCondition(groups.length, problems, unscheduledProblem(groups));
    return setStatus(request.object, {
      ...counters.sum(groups),
      observedGeneration: observedGenerationOf(template, groups),
      conditions: mergeConditions(template.status?.conditions, [ready], now),
    });
  },
};
