// An object's managedFields name only what the group sees of it.
import { isDeepStrictEqual } from 'node:util';
import isMatch from 'lodash/isMatch.js';
import type { ApiObject } from '../../kube/objects.js';
import { asArray, isJsonObject, valueAt, withField, type JsonObject } from '../../util/json-path.js';

/** The step that a key of fieldsV1 stands for: `f:name` is a field, and `k:{"name":"a"}` an element of a list. */
function stepOf(key: string, stored: unknown): string | number {
  if (!key.startsWith('k:')) return key.slice(2);
  const identity = JSON.parse(key.slice(2)) as object;
  return asArray(stored).findIndex((element) => isJsonObject(element) && isMatch(element, identity));
}

/** Undefined if nothing is left. An untouched part is the same object on both sides, so little is visited. */
function seenFields(fields: unknown, stored: unknown, seen: unknown): unknown {
  if (stored === seen) return fields;
  if (seen === undefined) return undefined;
  if (!isJsonObject(fields) || Object.keys(fields).length === 0) return fields;
  const left: JsonObject = {};
  for (const [key, child] of Object.entries(fields)) {
    const path = [stepOf(key, stored)];
    const kept = key === '.' ? child : seenFields(child, valueAt(stored, path), valueAt(seen, path));
    if (kept !== undefined) left[key] = kept;
  }
  return Object.keys(left).length > 0 ? left : undefined;
}

/** The group's sight of a stored object, without any manager's hold on a field that is hidden. */
export function withSeenManagers(seen: ApiObject, stored: ApiObject): ApiObject {
  const { managedFields } = stored.metadata;
  if (!managedFields || seen === stored) return seen;
  const entries = managedFields.flatMap((entry) => {
    const fieldsV1 = seenFields(entry.fieldsV1, stored, seen);
    return fieldsV1 === undefined ? [] : { ...entry, fieldsV1 };
  });
  return { ...seen, metadata: withField(seen.metadata, 'managedFields', entries) };
}

function entriesIn({ metadata }: ApiObject): JsonObject[] {
  return asArray(metadata.managedFields).filter(isJsonObject);
}

/** Only a manager that applies is the worse for losing a field: it can then no longer remove it. */
export function namesApplier(object: ApiObject): boolean {
  return entriesIn(object).some(({ operation }) => operation === 'Apply');
}

/** Leaves out managedFields that are only written back, so that the host keeps its own, hidden fields and all. */
export function withoutEchoedManagers(desired: ApiObject, seen: ApiObject): ApiObject {
  // In protobuf, the fields are JSON text.
  const holdsIn = (object: ApiObject): unknown[] =>
    entriesIn(object).map(({ manager, operation, fieldsV1 }) => [
      manager,
      operation,
      valueAt(fieldsV1, ['raw']) ?? JSON.stringify(fieldsV1),
    ]);
  return isDeepStrictEqual(holdsIn(desired), holdsIn(seen))
    ? { ...desired, metadata: withField(desired.metadata, 'managedFields', undefined) }
    : desired;
}
