// How a hook validates and reads the fields that it needs from a request.
import _ from 'lodash';
import { z } from 'zod';
import { ApiError } from '../kube/errors.js';
import { isJsonObject, type JsonObject } from '../util/json-path.js';

export const MAX_INT32 = 2 ** 31 - 1;

export type Int64 = number | bigint;

/** Any JSON object. It is not copied, so its unknown fields are preserved. */
export const objectSchema = z.custom<JsonObject>(isJsonObject, 'expected an object');
export const countSchema = z.custom<number>(
  (value) => typeof value === 'number' && (value | 0) === value && value >= 0,
  `expected a whole number from 0 to ${MAX_INT32}`,
);
export const int64Schema = z.custom<Int64>(
  (value) => Number.isSafeInteger(value) || typeof value === 'bigint',
  'expected a whole number',
);

// A compiled schema checks several times faster. Each is compiled at its first use.
const compiled = _.memoize((schema: z.ZodType) => z.compile(schema));

// Formatting an error for each of 100,000 invalid values would block every other call for a second.
// zod does not document this option, so test/interpreter/protocol.test.ts checks that it still works.
const FIRST_ISSUE_ONLY: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

/** Returns the fields that `schema` names, or throws a 400 that names the first invalid one, under `where`. */
export function parseFields<T>(schema: z.ZodType<T>, value: unknown, where = 'object'): T {
  const result = compiled(schema).safeParse(value, FIRST_ISSUE_ONLY);
  if (result.success) return result.data as T;
  const [issue] = result.error.issues;
  throw new ApiError(400, `${[where, ...(issue?.path ?? [])].join('.')}: ${issue?.message ?? 'invalid'}`);
}
