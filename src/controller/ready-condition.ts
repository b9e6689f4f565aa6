// The Ready condition of a NodeGroup or a NodeGroupSet.
import type { ConditionUpdate } from '../kube/conditions.js';
import type { HostCache } from './host-cache.js';

export function readyCondition(
  status: ConditionUpdate['status'],
  reason: string,
  message: string,
): ConditionUpdate {
  return { type: 'Ready', status, reason, message };
}

export function hostUnreachable({ host, failure }: HostCache): ConditionUpdate {
  return readyCondition('Unknown', 'HostUnreachable', `the host ${host.name} cannot be read: ${failure}`);
}

/** A group cannot make progress for now. The reason and message go into its Ready condition. */
export class NotReadyError extends Error {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}
