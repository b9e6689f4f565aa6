// Builds JSON patches. They name only the fields that change, so unknown fields are never touched.
import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../util/json-path.js';

export type JsonPatch = ({ op: 'add'; path: string; value: unknown } | { op: 'remove'; path: string })[];

/**
 * Sets the `desired` fields on `current`, the object at `path`. An undefined value removes the field.
 * The field names never come from a user, so they need no escaping.
 */
export function setFields(
  path: string,
  current: JsonObject | null | undefined,
  desired: JsonObject,
): JsonPatch {
  if (!current) return [{ op: 'add', path, value: desired }];
  const patch: JsonPatch = [];
  for (const name in desired) {
    const value = desired[name];
    if (value === current[name]) continue;
    if (value === undefined) patch.push({ op: 'remove', path: `${path}/${name}` });
    else if (typeof value !== 'object' || !isDeepStrictEqual(value, current[name]))
      patch.push({ op: 'add', path: `${path}/${name}`, value });
  }
  return patch;
}

/** The caller's schema has already checked that the status, if present, is an object. */
export function setStatus(object: JsonObject, desired: JsonObject): JsonPatch {
  return setFields('/status', object.status as JsonObject | undefined, desired);
}

/** The API server leaves out most counters at zero. Writing one would look like a change on every call. */
export function omitZero(value: number | undefined): number | undefined {
  return value === 0 ? undefined : value;
}
