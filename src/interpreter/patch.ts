// Patches name only the fields that change, so a field that this release does not know is never touched.
import { isDeepStrictEqual } from 'node:util';
import type { Fields } from './protocol.js';

export type Patch = ({ op: 'add'; path: string; value: unknown } | { op: 'remove'; path: string })[];

/**
 * Gives the object at `path`, which now is `current`, the `wanted` fields. Undefined removes a field.
 * The names are ours, never a user's, so none needs escaping.
 */
export function setFields(path: string, current: Fields | null | undefined, wanted: Fields): Patch {
  if (!current) return [{ op: 'add', path, value: wanted }];
  const patch: Patch = [];
  for (const name in wanted) {
    const value = wanted[name];
    if (value === current[name]) continue;
    if (value === undefined) patch.push({ op: 'remove', path: `${path}/${name}` });
    else if (typeof value !== 'object' || !isDeepStrictEqual(value, current[name]))
      patch.push({ op: 'add', path: `${path}/${name}`, value });
  }
  return patch;
}

/** The object's schema has checked by now that its status is an object, if there is one. */
export function setStatus(object: Fields, wanted: Fields): Patch {
  return setFields('/status', object.status as Fields | undefined, wanted);
}

/** The API server leaves out most counters at zero. Writing one would look like a change on every call. */
export function unlessZero(value: number | undefined): number | undefined {
  return value === 0 ? undefined : value;
}
