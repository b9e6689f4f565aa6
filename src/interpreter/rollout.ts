// Whether a group has rolled out a Deployment, StatefulSet or DaemonSet, and if not, why.
import type { JsonObject } from '../util/json-path.js';
import type { MemberCondition } from './conditions.js';
import type { Int64 } from './fields.js';
import { hasReceivedTemplate, isReportCurrent, type Generations } from './generations.js';
import {
  groupProblem,
  NO_GROUPS,
  noStatusProblem,
  type GroupProblem,
  type WorkloadProblem,
} from './groups-ready.js';
import { sumReports, type MemberStatus } from './member-status.js';
import type { AggregatedStatusItem } from './protocol.js';
import { retainsReplicas } from './replicas.js';

export interface PodCounts {
  desired: number;
  available: number;
  updated: number;
  /** Pods that stay on an old template until the user acts: by a pause, a partition or OnDelete. */
  heldBack: number;
}

/** Karmada's rule for health, except that pods held back need only be available. */
export function isRolloutHealthy({ desired, available, updated, heldBack }: PodCounts): boolean {
  return updated >= desired - heldBack && available >= Math.max(updated, desired);
}

export interface RolloutState extends PodCounts {
  /** Pods of any template. Set only for kinds whose rollout is not over while this exceeds `desired`. */
  running?: number;
  /** The member's condition that explains the problem. */
  cause?: MemberCondition;
  hasFailed?: boolean;
}

/** A reason, and the notes that follow the pod count in the message. */
type Diagnosis = [reason: GroupProblem['reason'], note?: string, explanation?: string];

function diagnoseOutdated(hasTemplate: boolean, { desired, available }: PodCounts): Diagnosis {
  const reason = available < desired ? 'GroupNotReady' : 'GroupUpdating';
  return [reason, hasTemplate ? 'catching up' : 'on an older template'];
}

function diagnoseCurrent(item: AggregatedStatusItem, state: RolloutState): Diagnosis | undefined {
  const { desired, available, updated, heldBack, running = 0, cause, hasFailed } = state;
  if (hasFailed || available < desired)
    return [hasFailed ? 'GroupFailed' : 'GroupNotReady', cause?.reason, cause?.message];
  if (updated < desired - heldBack) return ['GroupUpdating', `${updated} updated`];
  if (heldBack > 0) return undefined;
  if (running > desired) return ['GroupUpdating', `${running - desired} to stop`];
  return item.health === 'Unhealthy' ? ['GroupNotReady', 'unhealthy'] : undefined;
}

/** Why a group has not rolled out this generation of the template. Undefined if it has. */
export function rolloutProblem(
  item: AggregatedStatusItem,
  report: Generations,
  generation: Int64 | undefined,
  state: RolloutState,
): GroupProblem | undefined {
  const { desired, available, running = 0 } = state;
  if (!report.observedGeneration && available + running === 0 && !isReportCurrent(report))
    return noStatusProblem(item);
  const diagnosis = isReportCurrent(report, generation)
    ? diagnoseCurrent(item, state)
    : diagnoseOutdated(hasReceivedTemplate(report, generation), state);
  if (!diagnosis) return undefined;
  const [reason, note, explanation] = diagnosis;
  const detail = `${available}/${desired}${note ? `, ${note}` : ''}${explanation ? `: ${explanation}` : ''}`;
  return groupProblem(item, reason, detail, available / (desired || 1));
}

/** Reports replicas that are in no group: Karmada found no room, or has not written every Work yet. */
export function unplacedReplicasProblem<Report>(
  object: JsonObject,
  replicas: number,
  groups: MemberStatus<Report>[],
  desiredReplicasOf: (report: Report) => number,
): WorkloadProblem | undefined {
  if (groups.length === 0) return replicas > 0 ? NO_GROUPS : undefined;
  const placed = sumReports(groups, desiredReplicasOf);
  if (placed >= replicas || groups.some(({ report }) => !report) || retainsReplicas(object)) return undefined;
  return { reason: 'ReplicasNotPlaced', message: `groups were given ${placed} of ${replicas} replicas` };
}
