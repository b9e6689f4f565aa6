// To server-side apply, a nodeSelector and a list of tolerations are each one value with one owner. The pin
// inside them must neither go with a manager that leaves, nor make managers clash that otherwise would not.
import { isDeepStrictEqual } from 'node:util';
import { TOLERATIONS_ANNOTATION } from '../../api/labels.js';
import { jsonAnnotationOf, withJsonAnnotation, type ApiObject } from '../../kube/objects.js';
import type { Status } from '../../kube/types.js';
import { updateObjectAt, valueAt, withObjectAt, withoutKeys, type Path } from '../../util/json-path.js';
import { pointerOf } from './pod-specs.js';

const PIN_FIELDS = ['nodeSelector', 'tolerations'];

/** The object that an intent is applied to. */
export interface Before {
  current: ApiObject;
  /** The group's sight of it. */
  seen: ApiObject;
  /** Its pod specs. */
  paths: Path[];
  /** Who applies. */
  manager: string | null;
}

function managersAt({ current, manager }: Before, path: Path): { self: boolean; others: boolean } {
  const fieldPath = path.map((step) => `f:${String(step)}`);
  const areSelf = (current.metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => valueAt(fieldsV1, fieldPath) !== undefined)
    .map((entry) => entry.manager === manager && entry.operation === 'Apply');
  return { self: areSelf.includes(true), others: areSelf.includes(false) };
}

/** Gives an intent an empty pod spec where its manager lets go of a pin that others' pods still need. */
export function completedIntent(intent: ApiObject, before: Before): ApiObject {
  let result = intent;
  for (const path of before.paths) {
    const holdsPin = PIN_FIELDS.some((field) => managersAt(before, [...path, field]).self);
    if (holdsPin && managersAt(before, path).others) result = withObjectAt(result, path);
  }
  return result;
}

/** Leaves out a pin's field where the intent says nothing, and sending it would overwrite another manager's value. */
export function withoutOthersFields(object: ApiObject, intent: ApiObject, before: Before): ApiObject {
  const { current, seen } = before;
  const [record, recorded] = [
    jsonAnnotationOf(object, TOLERATIONS_ANNOTATION),
    jsonAnnotationOf(current, TOLERATIONS_ANNOTATION),
  ];
  let result = object;
  for (const path of before.paths) {
    const isOthers = (at: Path): boolean =>
      valueAt(intent, at) === undefined && managersAt(before, at).others;
    const left = PIN_FIELDS.filter((field) => {
      const [shown, stored] = [valueAt(seen, [...path, field]), valueAt(current, [...path, field])];
      const lacksPin = field === 'nodeSelector' && isDeepStrictEqual(shown, stored);
      return shown !== undefined && !lacksPin && isOthers([...path, field]);
    });
    result = updateObjectAt(result, path, (spec) => withoutKeys(spec, (key) => left.includes(key)));
    if (left.includes('tolerations') || isOthers(path)) record[pointerOf(path)] = recorded[pointerOf(path)];
  }
  return withJsonAnnotation(
    result,
    TOLERATIONS_ANNOTATION,
    Object.entries(record).filter(([, it]) => it !== undefined),
  );
}

/** Whether all the fields of a conflict clash only because of what the gateway put there. */
export function areOnlyPins(conflict: Status, intent: ApiObject, seen: ApiObject): boolean {
  const fields = (conflict.details?.causes ?? []).map(({ field = '' }) => field);
  const isOurs = (field: string): boolean => {
    const path = field.split('.').slice(1);
    const had = valueAt(seen, path);
    // A path through a list names its element by key, which this does not follow.
    const agrees =
      !field.includes('[') && (had === undefined || isDeepStrictEqual(had, valueAt(intent, path)));
    return (
      field.startsWith('.metadata.annotations.edgegroups.dev/') ||
      (PIN_FIELDS.includes(path.at(-1) ?? '') && agrees)
    );
  };
  return fields.length > 0 && fields.every(isOurs);
}
