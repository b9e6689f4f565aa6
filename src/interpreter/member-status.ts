// The statuses that AggregateStatus receives, one for each group or other member cluster.
import type { z } from 'zod';
import { MAX_INT32, parseFields } from './fields.js';
import type { AggregatedStatusItem, HookRequest } from './protocol.js';

export interface MemberStatus<Report> {
  item: AggregatedStatusItem;
  /** What InterpretStatus returned. Undefined until Karmada has applied the object and collected its status. */
  report: Report | undefined;
}

export function parseMemberStatuses<Report>(
  request: HookRequest,
  schema: z.ZodType<Report>,
): MemberStatus<Report>[] {
  return (request.aggregatedStatus ?? []).map((item) => ({
    item,
    report:
      item.status == null ? undefined : parseFields(schema, item.status, `${item.clusterName}'s status`),
  }));
}

export function sumReports<Report>(
  groups: MemberStatus<Report>[],
  valueOf: (report: Report) => number | undefined,
): number {
  let sum = 0;
  for (const { report } of groups) sum += (report && valueOf(report)) ?? 0;
  return Math.min(sum, MAX_INT32);
}
