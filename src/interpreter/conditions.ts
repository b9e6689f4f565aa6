// Status conditions as they arrive in hook calls. kube/conditions.ts finds and merges them.
import { z } from 'zod';
import { findCondition, type ConditionUpdate } from '../kube/conditions.js';

const untimedCondition = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
});

/** A condition in a member's status, without its times. */
export type MemberCondition = z.infer<typeof untimedCondition>;

export const untimedConditionsSchema = z.array(untimedCondition).nullish();
/** Keeps every field, for conditions that are written back. */
export const conditionsSchema = z.array(untimedCondition.loose()).nullish();

export function newCondition(
  type: string,
  isTrue: boolean,
  reason: string,
  message: string,
): ConditionUpdate {
  return { type, status: isTrue ? 'True' : 'False', reason, message };
}

export function isConditionTrue(conditions: MemberCondition[] | null | undefined, type: string): boolean {
  return findCondition(conditions, type)?.status === 'True';
}
