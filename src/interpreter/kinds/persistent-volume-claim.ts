// Hooks for PersistentVolumeClaims: a claim is Bound once it is bound in every group.
import { z } from 'zod';
import { mergeConditions } from '../../kube/conditions.js';
import { conditionsSchema } from '../conditions.js';
import { parseFields } from '../fields.js';
import { findProblems, groupProblem, groupsReadyCondition, unscheduledProblem } from '../groups-ready.js';
import { parseMemberStatuses } from '../member-status.js';
import { setFields, setStatus } from '../patch.js';
import type { Hooks } from '../protocol.js';

// Karmada collects a claim's whole status by itself, so there is no InterpretStatus here.
const reportSchema = z.object({ phase: z.string().default('Pending') });
const withStatus = z.object({ status: reportSchema.extend({ conditions: conditionsSchema }).nullish() });
const withSpec = z.object({
  spec: z.object({ volumeName: z.string().optional(), storageClassName: z.string().optional() }),
});

export const hooks: Hooks = {
  Retain({ object, observedObject }) {
    const { spec } = parseFields(withSpec, object);
    const { volumeName, storageClassName } = parseFields(withSpec, observedObject, 'observedObject').spec;
    return setFields('/spec', spec, {
      ...(volumeName && { volumeName }),
      storageClassName: spec.storageClassName ?? storageClassName,
    });
  },

  InterpretHealth: ({ object }) => parseFields(withStatus, object).status?.phase === 'Bound',

  AggregateStatus(request, now) {
    const { status } = parseFields(withStatus, request.object);
    const groups = parseMemberStatuses(request, reportSchema);
    const problems = findProblems(groups, ({ phase }, item) =>
      phase === 'Bound'
        ? undefined
        : groupProblem(item, phase === 'Lost' ? 'GroupFailed' : 'GroupNotReady', phase),
    );
    const ready = groupsReadyCondition(groups.length, problems, unscheduledProblem(groups));
    const isLost = problems.some(({ reason }) => reason === 'GroupFailed');
    return setStatus(request.object, {
      phase: isLost ? 'Lost' : ready.status === 'True' ? 'Bound' : 'Pending',
      conditions: mergeConditions(status?.conditions, [ready], now, 'lastProbeTime'),
    });
  },
};
