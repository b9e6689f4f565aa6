import { z } from 'zod';
import type { Clock } from './protocol.js';

const shape = {
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
};

/** Conditions without their times. */
export const verdictsSchema = z.array(z.object(shape)).nullish();
/** Conditions with all their fields. */
export const conditionsSchema = z.array(z.looseObject(shape)).nullish();

export type Verdict = NonNullable<z.infer<typeof verdictsSchema>>[number];
export type Condition = NonNullable<z.infer<typeof conditionsSchema>>[number];

/** A time as the API writes it: in UTC, to the second. */
export function asTime(milliseconds: number): string {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}

export function verdict(type: string, holds: boolean, reason: string, message: string): Verdict {
  return { type, status: holds ? 'True' : 'False', reason, message };
}

export function conditionOf<T extends Verdict>(
  conditions: T[] | null | undefined,
  type: string,
): T | undefined {
  return conditions?.find((it) => it.type === type);
}

export function isTrue(conditions: Verdict[] | null | undefined, type: string): boolean {
  return conditionOf(conditions, type)?.status === 'True';
}

/**
 * Sets conditions among those already there. One that says the same as before keeps its times.
 * `updateTime` names the kind's field for the time of any change; the API server drops others.
 */
export function withConditions(
  previous: Condition[] | null | undefined,
  verdicts: Verdict[],
  now: Clock,
  updateTime?: 'lastUpdateTime' | 'lastProbeTime',
): Condition[] {
  const conditions = [...(previous ?? [])];
  for (const next of verdicts) {
    const old = conditionOf(conditions, next.type);
    if (old?.status === next.status && old.reason === next.reason && old.message === next.message) continue;
    const condition: Condition = { ...old, ...next };
    if (old?.status !== next.status) condition.lastTransitionTime = now();
    if (updateTime) condition[updateTime] = now();
    conditions[old ? conditions.indexOf(old) : conditions.length] = condition;
  }
  return conditions;
}
