// Which generation of a template each group has received and observed.
import { z } from 'zod';
import { conditionsSchema } from './conditions.js';
import { int64Schema, objectSchema, type Int64 } from './fields.js';
import type { MemberStatus } from './member-status.js';

const TEMPLATE_GENERATION = 'resourcetemplate.karmada.io/generation';

export const metadataSchema = z
  .object({
    name: z.string().optional(),
    generation: int64Schema.optional(),
    annotations: objectSchema.nullish(),
  })
  .default({});

/** The fields of a template's previous status that AggregateStatus reads. */
export const templateStatusShape = {
  observedGeneration: int64Schema.optional(),
  conditions: conditionsSchema,
};

export const generationsShape = {
  generation: int64Schema.optional(),
  observedGeneration: int64Schema.optional(),
  resourceTemplateGeneration: int64Schema.optional(),
};

export type Generations = z.infer<z.ZodObject<typeof generationsShape>>;

interface Workload {
  metadata: z.infer<typeof metadataSchema>;
  status?: { observedGeneration?: Int64 } | null;
}

/** A member's generations, under the names that Karmada's own interpreter gives them. */
export function generationsOf({ metadata, status }: Workload): Generations {
  const text = metadata.annotations?.[TEMPLATE_GENERATION];
  const digits = typeof text === 'string' && /^\d{1,19}$/.test(text) ? text : undefined;
  return {
    generation: metadata.generation,
    resourceTemplateGeneration: digits && (digits.length < 16 ? Number(digits) : BigInt(digits)),
    observedGeneration: status?.observedGeneration,
  } as Generations;
}

/** Whether a member's status describes its current spec. */
export function isSpecObserved({ metadata, status }: Workload): boolean {
  return status != null && (status.observedGeneration ?? 0) === (metadata.generation ?? 0);
}

export function hasReceivedTemplate(report: Generations, generation: Int64 = 0): boolean {
  return (report.resourceTemplateGeneration ?? 0) >= generation;
}

/** Whether a group's report describes this generation of the template. */
export function isReportCurrent(report: Generations | undefined, generation?: Int64): boolean {
  if (!report) return false;
  return (
    (report.observedGeneration ?? 0) >= (report.generation ?? 0) && hasReceivedTemplate(report, generation)
  );
}

/** The template's generation once every group has observed it. Until then, the previous value. */
export function observedGenerationOf(
  { metadata, status }: Workload,
  groups: MemberStatus<Generations>[],
): Int64 | undefined {
  const isObservedByAll = groups.every(({ report }) => isReportCurrent(report, metadata.generation));
  return isObservedByAll ? metadata.generation : status?.observedGeneration;
}
