// Finds the pod specs in an object.
import { KINDS } from '../../kube/kinds.js';
import { qualifiedNameOf } from '../../kube/resources.js';
import { isJsonObject, valueAt, type JsonObject, type Path } from '../../util/json-path.js';
import type { View } from './view.js';

const BUILT_IN = new Map<string, Path>(
  KINDS.flatMap(({ resource, podTemplate }) =>
    podTemplate ? [[qualifiedNameOf(resource), [...podTemplate.map(([name]) => name), 'spec']]] : [],
  ),
);

/** Common resources in which only the metadata is ever translated. */
export const PLAIN_RESOURCES: ReadonlySet<string> = new Set([
  'configmaps',
  'secrets',
  'resourcequotas',
  'limitranges',
  'leases.coordination.k8s.io',
  'ingresses.networking.k8s.io',
  'poddisruptionbudgets.policy',
  'horizontalpodautoscalers.autoscaling',
  'roles.rbac.authorization.k8s.io',
]);

export function builtInPodSpecPath(resource: string): Path | undefined {
  return BUILT_IN.get(resource);
}

function isPodSpec({ containers }: JsonObject): boolean {
  const isContainer = (it: unknown): boolean => isJsonObject(it) && ('name' in it || 'image' in it);
  return Array.isArray(containers) && containers.length > 0 && containers.every(isContainer);
}

function search(value: unknown, path: (string | number)[], found: Path[]): void {
  if (typeof value !== 'object' || value === null) return;
  // An operator's spec may list sidecars as `containers`, and hold more templates beside them.
  if (isJsonObject(value) && isPodSpec(value)) found.push([...path]);
  for (const [step, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    path.push(step);
    search(child, path, found);
    path.pop();
  }
}

/** Where an object holds pod specs. In a custom resource, that is whatever has a list of `containers`. */
export function podSpecPaths(resource: string, object: JsonObject): Path[] {
  const known = BUILT_IN.get(resource);
  if (known) return isJsonObject(valueAt(object, known)) ? [known] : [];
  if (PLAIN_RESOURCES.has(resource)) return [];
  const found: Path[] = [];
  for (const [key, value] of Object.entries(object))
    if (key !== 'metadata' && key !== 'status') search(value, [key], found);
  return found;
}

/** The pod specs that a group pins. An object that all groups share has none. */
export function pinnedPathsIn({ resource, scope }: View, object: JsonObject): Path[] {
  return scope === 'namespaced' ? podSpecPaths(resource, object) : [];
}

/** The part of an object whose change replaces pods: the pod spec and its metadata, without a replica count. */
export function templateAt(object: JsonObject, path: Path): unknown {
  const isWrapped = path.length > 1 && path.at(-1) === 'spec';
  const template = valueAt(object, isWrapped ? path.slice(0, -1) : path);
  return isJsonObject(template) ? { ...template, replicas: undefined } : template;
}
