// Reading and changing the metadata of any API object. Nothing is changed in place.
import { isJsonObject, valueAt, withField, withoutKeys, type JsonObject } from '../util/json-path.js';
import { parseJson } from '../util/json.js';
import type { KubeObject, Labels, ObjectMeta } from './types.js';

export type Metadata = Partial<ObjectMeta>;
export type ApiObject = JsonObject & { apiVersion?: string; kind?: string; metadata: Metadata };

export function hasFinalizer(object: KubeObject | undefined, finalizer: string): boolean {
  return object?.metadata.finalizers?.includes(finalizer) ?? false;
}

export function isTerminating(object: KubeObject | undefined): boolean {
  return object?.metadata.deletionTimestamp !== undefined;
}

/** Sets one label or annotation, or removes it if the value is undefined. */
export function withMetadataEntry(
  object: ApiObject,
  field: 'labels' | 'annotations',
  key: string,
  value?: string,
): ApiObject {
  const entries: Labels | undefined = object.metadata[field];
  if (valueAt(entries, [key]) === value) return object;
  const changed =
    value === undefined ? withoutKeys(entries, (it) => it === key) : { ...entries, [key]: value };
  return { ...object, metadata: withField(object.metadata, field, changed) };
}

export function withMetadata(object: ApiObject, metadata: Metadata): ApiObject {
  return { ...object, metadata: { ...object.metadata, ...metadata } };
}

/** An annotation that holds a JSON object. One that has been damaged counts as empty. */
export function jsonAnnotationOf({ metadata }: ApiObject, annotation: string): JsonObject {
  const text = valueAt(metadata.annotations, [annotation]);
  if (typeof text !== 'string') return {};
  try {
    const record = parseJson(text);
    return isJsonObject(record) ? record : {};
  } catch {
    return {};
  }
}

export function withJsonAnnotation(
  object: ApiObject,
  annotation: string,
  entries: [string, unknown][],
): ApiObject {
  const text = entries.length > 0 ? JSON.stringify(Object.fromEntries(entries)) : undefined;
  return withMetadataEntry(object, 'annotations', annotation, text);
}

/** An object's fields, apart from its type, metadata and status. */
export function contentOf({ apiVersion, kind, metadata, status, ...content }: ApiObject): JsonObject {
  return content;
}
