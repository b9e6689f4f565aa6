import type { Condition } from './types.js';

/** A condition without its times. */
export type ConditionUpdate = Omit<Condition, 'lastTransitionTime'>;

/** What the conditions of all kinds have in common. */
export interface AnyCondition {
  type: string;
  status: string;
  observedGeneration?: number | undefined;
}

/** A time as the API writes it: in UTC, to the second. */
export function formatTime(milliseconds = Date.now()): string {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}

export function findCondition<T extends AnyCondition>(
  conditions: T[] | null | undefined,
  type: string,
): T | undefined {
  return conditions?.find((it) => it.type === type);
}

export function conditionOf(
  object: { status?: { conditions?: Condition[] } } | undefined,
  type: string,
): Condition | undefined {
  return findCondition(object?.status?.conditions, type);
}

/**
 * Sets conditions among those already there. One that has not changed keeps its times, and lastTransitionTime moves only
 * with the status. `updateTime` names the kind's field for the time of any change; the API server drops other fields.
 */
export function mergeConditions<T extends AnyCondition>(
  previous: T[] | null | undefined,
  updates: AnyCondition[],
  now: () => string = formatTime,
  updateTime?: 'lastUpdateTime' | 'lastProbeTime',
): T[] {
  const conditions = [...(previous ?? [])];
  for (const update of updates) {
    const old = findCondition(conditions, update.type);
    if (old && Object.entries(update).every(([field, value]) => old[field as keyof T] === value)) continue;
    const times = {
      ...(old?.status !== update.status && { lastTransitionTime: now() }),
      ...(updateTime && { [updateTime]: now() }),
    };
    conditions[old ? conditions.indexOf(old) : conditions.length] = { ...old, ...update, ...times } as T;
  }
  return conditions;
}
