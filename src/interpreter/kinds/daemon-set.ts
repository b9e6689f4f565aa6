import { z } from 'zod';
import { mergeConditions } from '../../kube/conditions.js';
import { groupsReady, NO_GROUPS, troublesOf } from '../groups-ready.js';
import { setStatus } from '../patch.js';
import { groupsOf, int64, read, type Hooks } from '../protocol.js';
import {
  Counters,
  generationsOf,
  generationsShape,
  isHealthy,
  isObserved,
  mergedStatusShape,
  metadataSchema,
  observedGenerationOf,
  rolloutTrouble,
  type Progress,
} from '../rollout.js';

const counters = new Counters(
  ['updatedNumberScheduled', 'numberAvailable', 'numberUnavailable'],
  ['currentNumberScheduled', 'desiredNumberScheduled', 'numberMisscheduled', 'numberReady'],
);

const specSchema = z.object({ updateStrategy: z.object({ type: z.string().optional() }).optional() });
const memberSchema = z.object({
  metadata: metadataSchema,
  spec: specSchema.default({}),
  status: z.object({ ...counters.shape, observedGeneration: int64.optional() }).nullish(),
});
const templateSchema = memberSchema.extend({ status: z.object(mergedStatusShape).nullish() });
const reportSchema = z.object({ ...counters.shape, ...generationsShape });

function progressOf(spec: z.infer<typeof specSchema>, report: z.infer<typeof reportSchema>): Progress {
  const { desiredNumberScheduled: desired = 0, numberAvailable = 0, updatedNumberScheduled = 0 } = report;
  const heldBack = spec.updateStrategy?.type === 'OnDelete' ? desired : 0;
  return { desired, available: numberAvailable, updated: updatedNumberScheduled, heldBack };
}

export const daemonSet: Hooks = {
  InterpretStatus({ object }) {
    const member = read(memberSchema, object, 'object');
    return Object.assign(generationsOf(member), counters.of(member.status));
  },

  InterpretHealth({ object }) {
    const member = read(memberSchema, object, 'object');
    return isObserved(member) && isHealthy(progressOf(member.spec, member.status ?? {}));
  },

  AggregateStatus(request, now) {
    const template = read(templateSchema, request.object, 'object');
    const groups = groupsOf(request, reportSchema);
    const troubles = troublesOf(groups, (report, item) =>
      rolloutTrouble(item, report, template.metadata.generation, progressOf(template.spec, report)),
    );
    const ready = groupsReady(groups.length, troubles, groups.length === 0 ? NO_GROUPS : undefined);
    return setStatus(request.object, {
      ...counters.sum(groups),
      observedGeneration: observedGenerationOf(template, groups),
      conditions: mergeConditions(template.status?.conditions, [ready], now),
    });
  },
};
