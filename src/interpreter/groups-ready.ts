// The GroupsReady condition: how many groups are ready, and what is wrong in the others.
import type { ConditionUpdate } from '../kube/conditions.js';
import { newCondition } from './conditions.js';
import type { MemberStatus } from './member-status.js';
import type { AggregatedStatusItem } from './protocol.js';
import { compareStrings, joinWithinLimit } from './text.js';

/** What can be wrong in a group, worst first. */
const REASONS = [
  'GroupRefused',
  'GroupFailed',
  'GroupNotReady',
  'GroupNotReporting',
  'GroupUpdating',
] as const;

export interface GroupProblem {
  group: string;
  reason: (typeof REASONS)[number];
  /** The fraction of the group's pods that are available, from 0 to 1. */
  readyFraction: number;
  detail: string;
}

const APPLY_ERROR_PREFIX = /^Failed to apply all manifests \(\d+\/\d+\): /;

export function groupProblem(
  item: AggregatedStatusItem,
  reason: GroupProblem['reason'],
  detail: string,
  readyFraction = 0,
): GroupProblem {
  return { group: item.clusterName, reason, readyFraction, detail };
}

/** The problem of a group that has not reported a status. */
export function noStatusProblem(item: AggregatedStatusItem): GroupProblem {
  if (item.applied) return groupProblem(item, 'GroupNotReporting', 'no status yet');
  if (!item.appliedMessage) return groupProblem(item, 'GroupNotReporting', 'not applied yet');
  const cause = item.appliedMessage.replace(APPLY_ERROR_PREFIX, '');
  return groupProblem(item, 'GroupRefused', `not applied: ${cause}`);
}

function worstFirst(a: GroupProblem, b: GroupProblem): number {
  return (
    REASONS.indexOf(a.reason) - REASONS.indexOf(b.reason) ||
    a.readyFraction - b.readyFraction ||
    compareStrings(a.group, b.group)
  );
}

/** The groups' problems, worst first. `inspect` is called for each group that has reported a status. */
export function findProblems<Report>(
  groups: MemberStatus<Report>[],
  inspect: (report: Report, item: AggregatedStatusItem) => GroupProblem | undefined,
): GroupProblem[] {
  const problems: GroupProblem[] = [];
  for (const { item, report } of groups) {
    const found = report ? inspect(report, item) : noStatusProblem(item);
    if (found) problems.push(found);
  }
  return problems.sort(worstFirst);
}

export function formatProblems(prefix: string, problems: GroupProblem[]): string {
  return joinWithinLimit(prefix, problems, ({ group, detail }) => `${group}: ${detail}`);
}

/** A problem of the whole object, which no single group causes. */
export interface WorkloadProblem {
  reason: string;
  message: string;
}

export const NO_GROUPS: WorkloadProblem = { reason: 'NoGroups', message: 'not scheduled to any group' };

export function unscheduledProblem(groups: unknown[]): WorkloadProblem | undefined {
  return groups.length === 0 ? NO_GROUPS : undefined;
}

export function groupsReadyCondition(
  groupCount: number,
  problems: GroupProblem[],
  workloadProblem?: WorkloadProblem,
): ConditionUpdate {
  const summary = `${groupCount - problems.length} of ${groupCount} ready`;
  const reason = problems[0]?.reason ?? workloadProblem?.reason;
  const prefix = workloadProblem ? `${summary}; ${workloadProblem.message}` : summary;
  const message = formatProblems(prefix, problems);
  return newCondition('GroupsReady', reason === undefined, reason ?? 'AllGroupsReady', message);
}
