import { z } from 'zod';
import { mergeConditions } from '../../kube/conditions.js';
import { conditionsSchema } from '../conditions.js';
import { groupsReady, NO_GROUPS, trouble, troublesOf } from '../groups-ready.js';
import { setFields, setStatus } from '../patch.js';
import { groupsOf, read, type Hooks } from '../protocol.js';

// Karmada collects a claim's whole status by itself, so there is no InterpretStatus here.
const reportSchema = z.object({ phase: z.string().default('Pending') });
const withStatus = z.object({ status: reportSchema.extend({ conditions: conditionsSchema }).nullish() });
const withSpec = z.object({
  spec: z.object({ volumeName: z.string().optional(), storageClassName: z.string().optional() }),
});

export const persistentVolumeClaim: Hooks = {
  Retain({ object, observedObject }) {
    const { spec } = read(withSpec, object, 'object');
    const { volumeName, storageClassName } = read(withSpec, observedObject, 'observedObject').spec;
    return setFields('/spec', spec, {
      ...(volumeName && { volumeName }),
      storageClassName: spec.storageClassName ?? storageClassName,
    });
  },

  InterpretHealth: ({ object }) => read(withStatus, object, 'object').status?.phase === 'Bound',

  AggregateStatus(request, now) {
    const { status } = read(withStatus, request.object, 'object');
    const groups = groupsOf(request, reportSchema);
    const troubles = troublesOf(groups, ({ phase }, item) =>
      phase === 'Bound'
        ? undefined
        : trouble(item, phase === 'Lost' ? 'GroupFailed' : 'GroupNotReady', phase),
    );
    const ready = groupsReady(groups.length, troubles, groups.length === 0 ? NO_GROUPS : undefined);
    const isLost = troubles.some(({ reason }) => reason === 'GroupFailed');
    return setStatus(request.object, {
      phase: isLost ? 'Lost' : ready.status === 'True' ? 'Bound' : 'Pending',
      conditions: mergeConditions(status?.conditions, [ready], now, 'lastProbeTime'),
    });
  },
};
