// Karmada's ResourceInterpreterContext, and how a hook reads the fields that it needs from one.
import _ from 'lodash';
import { z } from 'zod';
import { ApiError } from '../kube/errors.js';
import { isJsonObject } from '../util/json-path.js';
import type { Patch } from './patch.js';

const MAX_INT32 = 2 ** 31 - 1;

export type Fields = Record<string, unknown>;
export type Int64 = number | bigint;

/** Any JSON object. It is passed on as it is, not copied, so all that is in it survives. */
export const fields = z.custom<Fields>(isJsonObject, 'expected an object');
export const count = z.custom<number>(
  (value) => typeof value === 'number' && (value | 0) === value && value >= 0,
  `expected a whole number from 0 to ${MAX_INT32}`,
);
export const int64 = z.custom<Int64>(
  (value) => Number.isSafeInteger(value) || typeof value === 'bigint',
  'expected a whole number',
);

const item = z.object({
  clusterName: z.string(),
  status: z.unknown().optional(),
  applied: z.boolean().optional(),
  appliedMessage: z.string().optional(),
  health: z.string().optional(),
});

export const requestSchema = z.object({
  uid: z.string(),
  kind: z.object({ group: z.string().default(''), version: z.string(), kind: z.string() }),
  operation: z.string(),
  object: fields,
  observedObject: fields.nullish(),
  replicas: count.nullish(),
  aggregatedStatus: z.array(item).nullish(),
});

/** What Karmada knows of the object in one member cluster. */
export type Item = z.infer<typeof item>;
export type Request = z.infer<typeof requestSchema>;

/** The time of a condition that changes in this call, as the API writes times. */
export type Clock = () => string;

export interface Replicas {
  replicas: number;
  replicaRequirements?: Fields;
}

/** The operations that one kind implements. Each is a pure function. */
export interface Hooks {
  InterpretReplica?: (request: Request) => Replicas;
  ReviseReplica?: (request: Request) => Patch;
  Retain?: (request: Request) => Patch;
  InterpretStatus?: (request: Request) => Fields;
  InterpretHealth?: (request: Request) => boolean;
  AggregateStatus?: (request: Request, now: Clock) => Patch;
}

// A compiled schema checks several times faster. Each is compiled at its first use.
const compiled = _.memoize((schema: z.ZodType) => z.compile(schema));

// Describing each of 100,000 bad values would block every other call for a second.
// zod does not document this option, so test/interpreter/protocol.test.ts checks that it still works.
const FIRST_ISSUE_ONLY: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

/** Checks the fields that `schema` names and returns them, or refuses the call, naming the first bad one. */
export function read<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const result = compiled(schema).safeParse(value, FIRST_ISSUE_ONLY);
  if (result.success) return result.data as T;
  const [issue] = result.error.issues;
  throw new ApiError(400, `${[where, ...(issue?.path ?? [])].join('.')}: ${issue?.message ?? 'invalid'}`);
}

export interface Group<Report> {
  item: Item;
  /** Undefined until Karmada has applied the object there and collected its status. */
  report: Report | undefined;
}

export function groupsOf<Report>(request: Request, schema: z.ZodType<Report>): Group<Report>[] {
  return (request.aggregatedStatus ?? []).map((item) => ({
    item,
    report: item.status == null ? undefined : read(schema, item.status, `${item.clusterName}'s status`),
  }));
}

export function total<Report>(groups: Group<Report>[], of: (report: Report) => number | undefined): number {
  let sum = 0;
  for (const { report } of groups) sum += (report && of(report)) ?? 0;
  return Math.min(sum, MAX_INT32);
}
