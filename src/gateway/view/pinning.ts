import { nodeLabelOf } from '../../groups/names.js';
import {
  changeTree,
  isTree,
  listOf,
  recordIn,
  valueAt,
  withField,
  withoutKeys,
  withRecord,
  type ApiObject,
  type Path,
  type Tree,
} from '../../kube/tree.js';
import type { Toleration } from '../../kube/types.js';
import { Refusal } from '../refusals.js';
import { podSpecPaths, pointerOf } from './pod-specs.js';
import type { View } from './view.js';

/** Stored: for each pod spec's JSON Pointer, the tolerations that were appended to it. */
export const TOLERATIONS_ANNOTATION = 'edgegroups.dev/tolerations';

/** What is added to one pod spec. */
export interface Pin {
  selects: boolean;
  tolerations: Toleration[];
}

// The host refuses a change of these kinds' pod specs, so they keep whatever they were created with.
const FROZEN = new Set(['pods', 'jobs.batch', 'controllerrevisions.apps']);

/** Without empty fields, which the host drops, and in one order. */
function canonical(toleration: unknown): Toleration {
  const { key, operator, value, effect, tolerationSeconds } = (
    isTree(toleration) ? toleration : {}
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

function recordedAt(record: Tree, path: Path): Toleration[] {
  // A ControllerRevision has its owner's annotations, and its owner's template under `data`.
  const recorded = record[pointerOf(path)] ?? (path[0] === 'data' && record[pointerOf(path.slice(1))]);
  return listOf(recorded).map(canonical);
}

export function isSelectedAt(object: ApiObject, path: Path, group: string): boolean {
  return valueAt(object, [...path, 'nodeSelector', nodeLabelOf(group)]) === 'true';
}

/** The pin that the host's object has at a path, if it has a pod spec there. */
export function keptPin(view: View, current: ApiObject, path: Path): Pin | undefined {
  if (!isTree(valueAt(current, path))) return undefined;

  return {
    selects: isSelectedAt(current, path, view.group) || !isFrozen(view),
    tolerations: recordedAt(recordIn(current, TOLERATIONS_ANNOTATION), path),
  };
}

export function isFrozen({ resource }: View): boolean {
  return FROZEN.has(resource);
}

function pinSpec(spec: Tree, group: string, { selects, tolerations }: Pin): Tree {
  const [selector, own] = [spec.nodeSelector ?? {}, spec.tolerations ?? []];
  const label = nodeLabelOf(group);
  if (!isTree(selector) || !Array.isArray(own))
    throw new Refusal(400, "a pod spec's nodeSelector must be an object, and its tolerations a list");
  if ((valueAt(selector, [label]) ?? 'true') !== 'true')
    throw new Refusal(403, `the nodeSelector ${label} must be "true": pods of ${group} run on its nodes`);
  return {
    ...spec,
    ...(selects && { nodeSelector: { ...selector, [label]: 'true' } }),
    ...(tolerations.length > 0 && { tolerations: [...listOf(own), ...tolerations] }),
  };
}

/** Adds only the group's label to the pod spec at a path. */
export function selectedAt(object: ApiObject, path: Path, group: string): ApiObject {
  return changeTree(object, path, (spec) => pinSpec(spec, group, freshPin()));
}

/** Adds a pin to each of the given pod specs, and records it. */
export function pinned(object: ApiObject, group: string, pins: readonly [Path, Pin][]): ApiObject {
  let result = object;
  for (const [path, pin] of pins) result = changeTree(result, path, (spec) => pinSpec(spec, group, pin));
  const recorded = pins.filter(([, { tolerations }]) => tolerations.length > 0);
  const entries = recorded.map(([path, pin]): [string, unknown] => [pointerOf(path), pin.tolerations]);
  return withRecord(result, TOLERATIONS_ANNOTATION, entries);
}

function unpinSpec(spec: Tree, label: string, added: Toleration[]): Tree {
  const { nodeSelector } = spec;
  const isSelected = isTree(nodeSelector) && nodeSelector[label] === 'true';
  const rest = isSelected
    ? withField(
        spec,
        'nodeSelector',
        withoutKeys(nodeSelector, (key) => key === label),
      )
    : spec;
  if (added.length === 0) return rest;
  const tolerations = [...listOf(spec.tolerations)];
  for (const text of added.map((it) => JSON.stringify(it))) {
    // The last, because the user may have the same one.
    const index = tolerations.findLastIndex((it) => JSON.stringify(canonical(it)) === text);
    if (index >= 0) tolerations.splice(index, 1);
  }
  return withField(rest, 'tolerations', tolerations);
}

/** Takes away what `pinned` added. */
export function unpinned(object: ApiObject, { group, resource }: View): ApiObject {
  const record = recordIn(object, TOLERATIONS_ANNOTATION);
  let result = withRecord(object, TOLERATIONS_ANNOTATION, []);
  for (const path of podSpecPaths(resource, object))
    result = changeTree(result, path, (spec) =>
      unpinSpec(spec, nodeLabelOf(group), recordedAt(record, path)),
    );
  return result;
}
