// Keeps the fields that a group does not see out of an object's managedFields.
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

/**
 * Undefined if no field is visible. Translation shares unchanged subtrees, so the `===` check skips most of the object.
 */
function visibleFields(fields: unknown, stored: unknown, projected: unknown): unknown {
  if (stored === projected) return fields;
  if (projected === undefined) return undefined;
  if (!isJsonObject(fields) || Object.keys(fields).length === 0) return fields;
  const remaining: JsonObject = {};
  for (const [key, child] of Object.entries(fields)) {
    const path = [stepOf(key, stored)];
    const kept = key === '.' ? child : visibleFields(child, valueAt(stored, path), valueAt(projected, path));
    if (kept !== undefined) remaining[key] = kept;
  }
  return Object.keys(remaining).length > 0 ? remaining : undefined;
}

/** Removes the fields that translation hid from a translated object's managedFields. */
export function withVisibleManagedFields(projected: ApiObject, stored: ApiObject): ApiObject {
  const { managedFields } = stored.metadata;
  if (!managedFields || projected === stored) return projected;
  const entries = managedFields.flatMap((entry) => {
    const fieldsV1 = visibleFields(entry.fieldsV1, stored, projected);
    return fieldsV1 === undefined ? [] : { ...entry, fieldsV1 };
  });
  return { ...projected, metadata: withField(projected.metadata, 'managedFields', entries) };
}

function entriesIn({ metadata }: ApiObject): JsonObject[] {
  return asArray(metadata.managedFields).filter(isJsonObject);
}

/** Server-side apply needs its managers to keep their fields: a manager cannot remove a field that it has lost. */
export function hasApplyManager(object: ApiObject): boolean {
  return entriesIn(object).some(({ operation }) => operation === 'Apply');
}

/** Omits managedFields that the client only echoes, so that the host keeps its own, which include the hidden fields. */
export function withoutUnchangedManagedFields(desired: ApiObject, projected: ApiObject): ApiObject {
  // In protobuf, the fields are JSON text.
  const ownershipIn = (object: ApiObject): unknown[] =>
    entriesIn(object).map(({ manager, operation, fieldsV1 }) => [
      manager,
      operation,
      valueAt(fieldsV1, ['raw']) ?? JSON.stringify(fieldsV1),
    ]);
  return isDeepStrictEqual(ownershipIn(desired), ownershipIn(projected))
    ? { ...desired, metadata: withField(desired.metadata, 'managedFields', undefined) }
    : desired;
}
