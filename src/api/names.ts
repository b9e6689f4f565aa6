// The names that a group's nodes and namespaces have on a host. They are stored, so they can never change.
import { createHash } from 'node:crypto';
import { labelOf } from '../kube/selectors.js';
import type { ObjectMeta } from '../kube/types.js';
import { GROUP_LABEL, NAMESPACE_ANNOTATION, NODE_LABEL_PREFIX } from './labels.js';

const MAX_NAMESPACE_LENGTH = 63;
const HASH_LENGTH = 10;

/** The label that a group's nodes carry, with the value "true". */
export function nodeLabelOf(group: string): string {
  return NODE_LABEL_PREFIX + group;
}

/** The groups that are named in a node's labels or in a pod's nodeSelector. */
export function groupsInLabels(labels: Record<string, string> | undefined): string[] {
  return Object.entries(labels ?? {})
    .filter(([key, value]) => key.startsWith(NODE_LABEL_PREFIX) && value === 'true')
    .map(([key]) => key.slice(NODE_LABEL_PREFIX.length));
}

export function shortHash(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, HASH_LENGTH);
}

/** The host's name for a group's namespace. Group names cannot contain "--", so two groups never collide. */
export function hostNamespaceOf(group: string, namespace: string): string {
  const name = `${group}--${namespace}`;
  if (name.length <= MAX_NAMESPACE_LENGTH) return name;
  return `${name.slice(0, MAX_NAMESPACE_LENGTH - HASH_LENGTH - 1)}-${shortHash(name)}`;
}

/** The group prefix of an object's name on the host. The prefix alone does not prove ownership. */
export function groupInName(hostName: string): string | undefined {
  const end = hostName.indexOf('--');
  return end > 0 ? hostName.slice(0, end) : undefined;
}

interface NamespaceOwner {
  group: string;
  /** The namespace's name inside the group. */
  namespace: string;
}

/** The group that owns a host's namespace. Undefined unless its label, annotation and name all agree. */
export function ownerOfNamespace({ name, labels, annotations }: ObjectMeta): NamespaceOwner | undefined {
  const group = labelOf(labels, GROUP_LABEL);
  const namespace = labelOf(annotations, NAMESPACE_ANNOTATION);
  return group && namespace && name === hostNamespaceOf(group, namespace) ? { group, namespace } : undefined;
}
