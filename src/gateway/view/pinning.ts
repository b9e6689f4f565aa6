import { TOLERATIONS_ANNOTATION } from '../../api/labels.js';
import { nodeLabelOf } from '../../api/names.js';
import { pinPodSpec } from '../../groups/pod-spec.js';
import { KINDS } from '../../kube/kinds.js';
import { jsonAnnotationOf, withJsonAnnotation, type ApiObject } from '../../kube/objects.js';
import { qualifiedNameOf } from '../../kube/resources.js';
import type { Toleration } from '../../kube/types.js';
import {
  asArray,
  isJsonObject,
  updateObjectAt,
  valueAt,
  withField,
  withoutKeys,
  type JsonObject,
  type Path,
} from '../../util/json-path.js';
import { Refusal } from '../refusals.js';
import { podSpecPaths, pointerOf } from './pod-specs.js';
import type { View } from './view.js';

/** What is added to one pod spec. */
export interface Pin {
  selects: boolean;
  tolerations: Toleration[];
}

// The host refuses a change of these kinds' pod specs, so they keep whatever they were created with.
const FROZEN = new Set([
  ...KINDS.filter((it) => it.isImmutable).map((it) => qualifiedNameOf(it.resource)),
  'controllerrevisions.apps',
]);

/** Without empty fields, which the host drops, and in one order. */
function canonical(toleration: unknown): Toleration {
  const { key, operator, value, effect, tolerationSeconds } = (
    isJsonObject(toleration) ? toleration : {}
  ) as Toleration;
  const texts = Object.entries({ key, operator, value, effect }).filter(([, text]) => text);
  return {
    ...Object.fromEntries(texts),
    ...(typeof tolerationSeconds === 'number' && { tolerationSeconds }),
  };
}

export function freshPin(tolerations: Toleration[] = []): Pin {
  return { selects: true, tolerations: tolerations.map(canonical) };
}

function recordedAt(record: JsonObject, path: Path): Toleration[] {
  // A ControllerRevision has its owner's annotations, and its owner's template under `data`.
  const recorded = record[pointerOf(path)] ?? (path[0] === 'data' && record[pointerOf(path.slice(1))]);
  return asArray(recorded).map(canonical);
}

export function isSelectedAt(object: ApiObject, path: Path, group: string): boolean {
  return valueAt(object, [...path, 'nodeSelector', nodeLabelOf(group)]) === 'true';
}

/** The pin that the host's object has at a path, if it has a pod spec there. */
export function keptPin(view: View, current: ApiObject, path: Path): Pin | undefined {
  if (!isJsonObject(valueAt(current, path))) return undefined;

  return {
    selects: isSelectedAt(current, path, view.group) || !isFrozen(view),
    tolerations: recordedAt(jsonAnnotationOf(current, TOLERATIONS_ANNOTATION), path),
  };
}

export function isFrozen({ resource }: View): boolean {
  return FROZEN.has(resource);
}

function pinSpec(spec: JsonObject, group: string, { selects, tolerations }: Pin): JsonObject {
  const [selector, own] = [spec.nodeSelector ?? {}, spec.tolerations ?? []];
  const label = nodeLabelOf(group);
  if (!isJsonObject(selector) || !Array.isArray(own))
    throw new Refusal(400, "a pod spec's nodeSelector must be an object, and its tolerations a list");
  if ((valueAt(selector, [label]) ?? 'true') !== 'true')
    throw new Refusal(403, `the nodeSelector ${label} must be "true": pods of ${group} run on its nodes`);
  return pinPodSpec(spec, selects ? group : undefined, tolerations);
}

/** Adds only the group's label to the pod spec at a path. */
export function selectedAt(object: ApiObject, path: Path, group: string): ApiObject {
  return updateObjectAt(object, path, (spec) => pinSpec(spec, group, freshPin()));
}

/** Adds a pin to each of the given pod specs, and records it. */
export function pinned(object: ApiObject, group: string, pins: readonly [Path, Pin][]): ApiObject {
  let result = object;
  for (const [path, pin] of pins) result = updateObjectAt(result, path, (spec) => pinSpec(spec, group, pin));
  const recorded = pins.filter(([, { tolerations }]) => tolerations.length > 0);
  const entries = recorded.map(([path, pin]): [string, unknown] => [pointerOf(path), pin.tolerations]);
  return withJsonAnnotation(result, TOLERATIONS_ANNOTATION, entries);
}

function unpinSpec(spec: JsonObject, label: string, added: Toleration[]): JsonObject {
  const { nodeSelector } = spec;
  const isSelected = isJsonObject(nodeSelector) && nodeSelector[label] === 'true';
  const rest = isSelected
    ? withField(
        spec,
        'nodeSelector',
        withoutKeys(nodeSelector, (key) => key === label),
      )
    : spec;
  if (added.length === 0) return rest;
  const tolerations = [...asArray(spec.tolerations)];
  for (const text of added.map((it) => JSON.stringify(it))) {
    // The last, because the user may have the same one.
    const index = tolerations.findLastIndex((it) => JSON.stringify(canonical(it)) === text);
    if (index >= 0) tolerations.splice(index, 1);
  }
  return withField(rest, 'tolerations', tolerations);
}

/** Takes away what `pinned` added. */
export function unpinned(object: ApiObject, { group, resource }: View): ApiObject {
  const record = jsonAnnotationOf(object, TOLERATIONS_ANNOTATION);
  let result = withJsonAnnotation(object, TOLERATIONS_ANNOTATION, []);
  for (const path of podSpecPaths(resource, object))
    result = updateObjectAt(result, path, (spec) =>
      unpinSpec(spec, nodeLabelOf(group), recordedAt(record, path)),
    );
  return result;
}
