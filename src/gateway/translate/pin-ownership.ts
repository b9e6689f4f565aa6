// Server-side apply treats a nodeSelector and a list of tolerations each as one atomic field. The pin inside them must
// survive when a manager drops that field, and must not cause conflicts between managers.
import { isDeepStrictEqual } from 'node:util';
import { TOLERATIONS_ANNOTATION } from '../../api/labels.js';
import { jsonAnnotationOf, withJsonAnnotation, type ApiObject } from '../../kube/objects.js';
import type { Status } from '../../kube/types.js';
import { updateObjectAt, valueAt, withObjectAt, withoutKeys, type Path } from '../../util/json-path.js';
import { pointerOf } from '../wire/patches.js';

const PIN_FIELDS = ['nodeSelector', 'tolerations'];

/** The object that a server-side apply changes. The applied configuration is called the intent. */
export interface ApplyContext {
  current: ApiObject;
  /** The same object, as the group sees it. */
  projected: ApiObject;
  /** Its pod specs. */
  paths: Path[];
  /** The field manager of this apply. */
  manager: string | null;
}

function managersAt({ current, manager }: ApplyContext, path: Path): { self: boolean; others: boolean } {
  const fieldPath = path.map((step) => `f:${String(step)}`);
  const areSelf = (current.metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => valueAt(fieldsV1, fieldPath) !== undefined)
    .map((entry) => entry.manager === manager && entry.operation === 'Apply');
  return { self: areSelf.includes(true), others: areSelf.includes(false) };
}

/** Adds an empty pod spec to the intent where its manager would drop a pin that other managers' pods still need. */
export function keepPinnedPodSpecs(intent: ApiObject, context: ApplyContext): ApiObject {
  let result = intent;
  for (const path of context.paths) {
    const ownsPin = PIN_FIELDS.some((field) => managersAt(context, [...path, field]).self);
    if (ownsPin && managersAt(context, path).others) result = withObjectAt(result, path);
  }
  return result;
}

/** Omits a pin's field if the intent does not set it and sending it would overwrite another manager's value. */
export function omitOtherManagersFields(
  object: ApiObject,
  intent: ApiObject,
  context: ApplyContext,
): ApiObject {
  const { current, projected } = context;
  const [record, recorded] = [
    jsonAnnotationOf(object, TOLERATIONS_ANNOTATION),
    jsonAnnotationOf(current, TOLERATIONS_ANNOTATION),
  ];
  let result = object;
  for (const path of context.paths) {
    const isOwnedByOthers = (at: Path): boolean =>
      valueAt(intent, at) === undefined && managersAt(context, at).others;
    const omitted = PIN_FIELDS.filter((field) => {
      const [shown, stored] = [valueAt(projected, [...path, field]), valueAt(current, [...path, field])];
      const lacksPin = field === 'nodeSelector' && isDeepStrictEqual(shown, stored);
      return shown !== undefined && !lacksPin && isOwnedByOthers([...path, field]);
    });
    result = updateObjectAt(result, path, (spec) => withoutKeys(spec, (key) => omitted.includes(key)));
    if (omitted.includes('tolerations') || isOwnedByOthers(path))
      record[pointerOf(path)] = recorded[pointerOf(path)];
  }
  return withJsonAnnotation(
    result,
    TOLERATIONS_ANNOTATION,
    Object.entries(record).filter(([, it]) => it !== undefined),
  );
}

/** Whether every field of an apply conflict conflicts only because of what the gateway added. */
export function isPinOnlyConflict(conflict: Status, intent: ApiObject, projected: ApiObject): boolean {
  const fields = (conflict.details?.causes ?? []).map(({ field = '' }) => field);
  const isOurs = (field: string): boolean => {
    const path = field.split('.').slice(1);
    const had = valueAt(projected, path);
    // A path through a list names its element by key, which `valueAt` cannot follow.
    const agrees =
      !field.includes('[') && (had === undefined || isDeepStrictEqual(had, valueAt(intent, path)));
    return (
      field.startsWith('.metadata.annotations.edgegroups.dev/') ||
      (PIN_FIELDS.includes(path.at(-1) ?? '') && agrees)
    );
  };
  return fields.length > 0 && fields.every(isOurs);
}
