// Whether a patch touches anything that is translated. Most patches do not, and go to the host unchanged.
import { isJsonObject, type Path } from '../../util/json-path.js';
import { builtInPodSpecPath, PLAIN_RESOURCES } from './pod-specs.js';

/**
 * In order of the work that a patch needs. It changes: only status, scale or plain metadata; other content; a pod
 * template apart from its pin; or a field that is translated.
 */
const IMPACTS = ['nothing', 'content', 'template', 'translated'] as const;
export type PatchImpact = (typeof IMPACTS)[number];

const UNTRANSLATED_IN_SPEC = new Set(['replicas', 'paused', 'suspend']);
const UNTRANSLATED_IN_METADATA = new Set(['finalizers', 'resourceVersion', 'uid']);
const TRANSLATED_IN_POD_SPEC = new Set(['nodeSelector', 'tolerations', 'affinity', 'nodeName']);
// These replace or prune all the fields beside them.
const DIRECTIVES = new Set(['$patch', '$retainKeys']);
// Deep enough for the fields of a CronJob's pod spec.
const MAX_FIELD_DEPTH = 6;

/** The fields that a merge patch or a strategic one writes. */
export function fieldsIn(patch: unknown, path: string[] = []): string[][] {
  const children = isJsonObject(patch) && path.length < MAX_FIELD_DEPTH ? Object.entries(patch) : [];
  return children.length > 0 ? children.flatMap(([key, child]) => fieldsIn(child, [...path, key])) : [path];
}

function impactInWorkload(field: string[], podSpec: Path): PatchImpact {
  const shared = field.findIndex((step, depth) => step !== podSpec[depth]);
  const step = field[shared];
  if (step === undefined || DIRECTIVES.has(step)) return 'translated';
  if (shared === podSpec.length && TRANSLATED_IN_POD_SPEC.has(step)) return 'translated';
  return shared >= podSpec.length - 1 ? 'template' : 'content';
}

function impactInMetadata(field: string, key: string | undefined): PatchImpact {
  if (UNTRANSLATED_IN_METADATA.has(field)) return 'nothing';
  const isOneEntry = (field === 'labels' || field === 'annotations') && key !== undefined;
  return isOneEntry && !/^\$|^edgegroups\.dev\//.test(key) ? 'nothing' : 'translated';
}

function impactOfField(field: string[], resource: string): PatchImpact {
  const [top, second = '', key] = field;
  if (top === undefined || top.startsWith('$')) return 'translated';
  if (top === 'status') return 'nothing';
  if (top === 'spec' && UNTRANSLATED_IN_SPEC.has(second) && key === undefined) return 'nothing';
  if (top === 'metadata') return impactInMetadata(second, key);
  const podSpec = builtInPodSpecPath(resource);
  if (podSpec) return impactInWorkload(field, podSpec);
  return PLAIN_RESOURCES.has(resource) ? 'content' : 'translated';
}

/** The impact of a patch on a namespaced object, given the fields that the patch reads or writes. */
export function impactOf(fields: string[][], resource: string): PatchImpact {
  const impacts = new Set(fields.map((field) => impactOfField(field, resource)));
  return IMPACTS.findLast((impact) => impacts.has(impact)) ?? 'nothing';
}
