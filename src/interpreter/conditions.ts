import { z } from 'zod';
import { findCondition } from '../kube/conditions.js';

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

export function verdict(type: string, holds: boolean, reason: string, message: string): Verdict {
  return { type, status: holds ? 'True' : 'False', reason, message };
}

export function isTrue(conditions: Verdict[] | null | undefined, type: string): boolean {
  return findCondition(conditions, type)?.status === 'True';
}
