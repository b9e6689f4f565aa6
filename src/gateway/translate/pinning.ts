// Pinning keeps a group's pods on its nodes, by adding a node selector and tolerations to each pod spec.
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
import { badRequest, forbidden } from '../errors.js';
import { pointerOf } from '../wire/patches.js';
import { podSpecPaths } from './pod-specs.js';
import type { View } from './view.js';

/** What the gateway adds to one pod spec: the group's node selector, and its tolerations. */
export interface Pin {
  selects: boolean;
  tolerations: Toleration[];
}

// The host rejects any change to these kinds' pod specs, so they keep the pin that they were created with.
const IMMUTABLE_POD_SPECS = new Set([
  ...KINDS.filter((it) => it.isImmutable).map((it) => qualifiedNameOf(it.resource)),
  'controllerrevisions.apps',
]);

/** Drops empty fields, as the host does, and puts the rest in a fixed order. */
function normalize(toleration: unknown): Toleration {
  const { key, operator, value, effect, tolerationSeconds } = (
    isJsonObject(toleration) ? toleration : {}
  ) as Toleration;
  const texts = Object.entries({ key, operator, value, effect }).filter(([, text]) => text);
  return {
    ...Object.fromEntries(texts),
    ...(typeof tolerationSeconds === 'number' && { tolerationSeconds }),
  };
}

export function newPin(tolerations: Toleration[] = []): Pin {
  return { selects: true, tolerations: tolerations.map(normalize) };
}

function recordedAt(record: JsonObject, path: Path): Toleration[] {
  // A ControllerRevision has its owner's annotations, and its owner's template under `data`.
  const recorded = record[pointerOf(path)] ?? (path[0] === 'data' && record[pointerOf(path.slice(1))]);
  return asArray(recorded).map(normalize);
}

export function hasNodeSelector(object: ApiObject, path: Path, group: string): boolean {
  return valueAt(object, [...path, 'nodeSelector', nodeLabelOf(group)]) === 'true';
}

/** The pin that the host's object has at a path, if it has a pod spec there. */
export function existingPin(view: View, current: ApiObject, path: Path): Pin | undefined {
  if (!isJsonObject(valueAt(current, path))) return undefined;

  return {
    selects: hasNodeSelector(current, path, view.group) || !hasImmutablePodSpec(view),
    tolerations: recordedAt(jsonAnnotationOf(current, TOLERATIONS_ANNOTATION), path),
  };
}

export function hasImmutablePodSpec({ resource }: View): boolean {
  return IMMUTABLE_POD_SPECS.has(resource);
}

function pinSpec(spec: JsonObject, group: string, { selects, tolerations }: Pin): JsonObject {
  const [selector, own] = [spec.nodeSelector ?? {}, spec.tolerations ?? []];
  const label = nodeLabelOf(group);
  if (!isJsonObject(selector) || !Array.isArray(own))
    throw badRequest("a pod spec's nodeSelector must be an object, and its tolerations a list");
  if ((valueAt(selector, [label]) ?? 'true') !== 'true')
    throw forbidden(`the nodeSelector ${label} must be "true": pods of ${group} run on its nodes`);
  return pinPodSpec(spec, selects ? group : undefined, tolerations);
}

/** Adds only the group's label to the pod spec at a path. */
export function addNodeSelector(object: ApiObject, path: Path, group: string): ApiObject {
  return updateObjectAt(object, path, (spec) => pinSpec(spec, group, newPin()));
}

/** Adds a pin to each of the given pod specs, and records it. */
export function addPins(object: ApiObject, group: string, pins: readonly [Path, Pin][]): ApiObject {
  let result = object;
  for (const [path, pin] of pins) result = updateObjectAt(result, path, (spec) => pinSpec(spec, group, pin));
  const recorded = pins.filter(([, { tolerations }]) => tolerations.length > 0);
  const entries = recorded.map(([path, pin]): [string, unknown] => [pointerOf(path), pin.tolerations]);
  return withJsonAnnotation(result, TOLERATIONS_ANNOTATION, entries);
}

function unpinSpec(spec: JsonObject, label: string, added: Toleration[]): JsonObject {
  const { nodeSelector } = spec;
  const hasGroupLabel = isJsonObject(nodeSelector) && nodeSelector[label] === 'true';
  const rest = hasGroupLabel
    ? withField(
        spec,
        'nodeSelector',
        withoutKeys(nodeSelector, (key) => key === label),
      )
    : spec;
  if (added.length === 0) return rest;
  const tolerations = [...asArray(spec.tolerations)];
  for (const text of added.map((it) => JSON.stringify(it))) {
    // Remove the last match, because the user may have written the same toleration.
    const index = tolerations.findLastIndex((it) => JSON.stringify(normalize(it)) === text);
    if (index >= 0) tolerations.splice(index, 1);
  }
  return withField(rest, 'tolerations', tolerations);
}

/** Removes what `addPins` added. */
export function removePins(object: ApiObject, { group, resource }: View): ApiObject {
  const record = jsonAnnotationOf(object, TOLERATIONS_ANNOTATION);
  let result = withJsonAnnotation(object, TOLERATIONS_ANNOTATION, []);
  for (const path of podSpecPaths(resource, object))
    result = updateObjectAt(result, path, (spec) =>
      unpinSpec(spec, nodeLabelOf(group), recordedAt(record, path)),
    );
  return result;
}
