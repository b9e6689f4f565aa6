// How far a patch reaches into what is translated. Most patches do not, and go to the host as they are.
import { isJsonObject, type Path } from '../../util/json-path.js';
import { builtInPodSpecPath, PLAIN_RESOURCES } from './pod-specs.js';

/** From the least to the most that must be done for a patch. */
const REACHES = ['nothing', 'content', 'template', 'translated'] as const;
export type Reach = (typeof REACHES)[number];

const HARMLESS_IN_SPEC = new Set(['replicas', 'paused', 'suspend']);
const HARMLESS_IN_METADATA = new Set(['finalizers', 'resourceVersion', 'uid']);
const TRANSLATED_IN_POD_SPEC = new Set(['nodeSelector', 'tolerations', 'affinity', 'nodeName']);
// These replace or prune all the fields beside them.
const DIRECTIVES = new Set(['$patch', '$retainKeys']);
// To the fields of a CronJob's pod spec.
const DEEPEST = 6;

/** The fields that a merge patch or a strategic one writes. */
export function fieldsIn(patch: unknown, path: string[] = []): string[][] {
  const children = isJsonObject(patch) && path.length < DEEPEST ? Object.entries(patch) : [];
  return children.length > 0 ? children.flatMap(([key, child]) => fieldsIn(child, [...path, key])) : [path];
}

function reachInWorkload(field: string[], podSpec: Path): Reach {
  const shared = field.findIndex((step, depth) => step !== podSpec[depth]);
  const step = field[shared];
  if (step === undefined || DIRECTIVES.has(step)) return 'translated';
  if (shared === podSpec.length && TRANSLATED_IN_POD_SPEC.has(step)) return 'translated';
  return shared >= podSpec.length - 1 ? 'template' : 'content';
}

function reachOfField(field: string[], resource: string): Reach {
  const [top, second = '', key] = field;
  if (top === undefined || top.startsWith('$')) return 'translated';
  if (top === 'status') return 'nothing';
  if (top === 'spec' && HARMLESS_IN_SPEC.has(second) && key === undefined) return 'nothing';
  if (top === 'metadata') {
    if (HARMLESS_IN_METADATA.has(second)) return 'nothing';
    const isMark = (second === 'labels' || second === 'annotations') && key !== undefined;
    return isMark && !/^\$|^edgegroups\.dev\//.test(key) ? 'nothing' : 'translated';
  }
  const podSpec = builtInPodSpecPath(resource);
  if (podSpec) return reachInWorkload(field, podSpec);
  return PLAIN_RESOURCES.has(resource) ? 'content' : 'translated';
}

/** Of a patch of a namespaced object, given the fields that it reads or writes. */
export function reachOf(fields: string[][], resource: string): Reach {
  const reaches = new Set(fields.map((field) => reachOfField(field, resource)));
  return REACHES.findLast((reach) => reaches.has(reach)) ?? 'nothing';
}
