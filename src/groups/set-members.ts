// The groups that a NodeGroupSet makes. Their names, labels and annotations are stored, so they can never change.
import { z } from 'zod';
import { FROM_SET_ANNOTATION, SET_LABEL } from '../api/labels.js';
import { shortHash } from '../api/names.js';
import { NODE_GROUP_SETS, type NodeGroupSet } from '../api/node-group-set.js';
import { NODE_GROUPS, type NodeGroup, type NodeGroupSpec } from '../api/node-group.js';
import { groupName, MAX_GROUP_NAME_LENGTH } from '../api/schema-parts.js';
import { labelOf, meetsAll, requirementsOf } from '../kube/selectors.js';
import { withoutKeys } from '../util/json-path.js';
import type { Membership, NodeMetadata } from './membership.js';

const HASH_LENGTH = 6;

const keys = z.array(z.string()).optional();
const origin = z.object({
  value: z.string().optional(),
  labels: keys,
  annotations: keys,
  spec: keys,
  overrides: keys,
});

/** A value that had to be altered gets a hash, so that a name never depends on which other values exist. */
export function groupNameFor({ spec: { namePrefix = '' } }: NodeGroupSet, value: string): string {
  const name = namePrefix + value;
  if (groupName.safeParse(name).success) return name;
  const readable = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, MAX_GROUP_NAME_LENGTH - HASH_LENGTH - 1);
  return [...readable.split('-'), shortHash(value).slice(0, HASH_LENGTH)].filter(Boolean).join('-');
}

/** The groups that every group of the set is within. */
export function parentsOf({ spec }: NodeGroupSet): string[] {
  return spec.template?.spec?.within ?? [];
}

/** The values of the set's label among the nodes that it selects. `within` counts only given the membership. */
export function valuesAmong(
  set: NodeGroupSet,
  nodes: Iterable<NodeMetadata>,
  membership?: Membership,
): Set<string> {
  const { byLabel, nodeSelector = {}, template } = set.spec;
  const labels = requirementsOf(nodeSelector);
  const annotations = requirementsOf({ matchLabels: template?.spec?.nodeAnnotations });
  const isSelected = (node: NodeMetadata): boolean =>
    meetsAll(node.labels, labels) &&
    meetsAll(node.annotations, annotations) &&
    parentsOf(set).every((parent) => membership?.nodesOf(parent).has(node.name) ?? true);
  const values = new Set<string>();
  for (const node of nodes) {
    const value = labelOf(node.labels, byLabel);
    if (value !== undefined && isSelected(node)) values.add(value);
  }
  return values;
}

function originOf(group: NodeGroup | undefined): z.output<typeof origin> {
  try {
    return origin.parse(JSON.parse(labelOf(group?.metadata.annotations, FROM_SET_ANNOTATION) ?? '{}'));
  } catch {
    // Spoilt by hand: the group then counts as somebody else's, and the set reports the clash.
    return {};
  }
}

/** The label value for which this set made the group, or undefined if it did not make it. */
export function valueOfMember(set: NodeGroupSet, group: NodeGroup): string | undefined {
  const isFromSet = labelOf(group.metadata.labels, SET_LABEL) === set.metadata.name;
  const { value } = isFromSet && group.spec.cluster === set.spec.cluster ? originOf(group) : {};
  // A copy of a generated group, saved under another name, is not the set's.
  return value !== undefined && groupNameFor(set, value) === group.metadata.name ? value : undefined;
}

function without<T>(record: Record<string, T> | undefined, keys: string[] = []): Record<string, T> {
  return withoutKeys(record, (key) => keys.includes(key));
}

function selectorFor({ spec }: NodeGroupSet, value: string): NodeGroupSpec['nodeSelector'] {
  const own = { key: spec.byLabel, operator: 'In' as const, values: [value] };
  return { ...spec.nodeSelector, matchExpressions: [...(spec.nodeSelector?.matchExpressions ?? []), own] };
}

/** The group for one value. The template rules what it sets; all else on an existing group stays. */
export function memberFor(set: NodeGroupSet, value: string, existing?: NodeGroup): NodeGroup {
  const { name, uid } = set.metadata;
  const { metadata = {}, spec: { overrides = [], ...fields } = {} } = set.spec.template ?? {};
  const labels = { [set.spec.byLabel]: value, ...metadata.labels, [SET_LABEL]: name };
  const before = originOf(existing);
  const now = {
    value,
    labels: Object.keys(labels).sort(),
    annotations: Object.keys(metadata.annotations ?? {}).sort(),
    spec: Object.keys(fields).sort(),
    overrides: overrides.map((it) => it.name),
  };
  const fromTemplate = [...(before.overrides ?? []), ...now.overrides];
  const added = existing?.spec.overrides?.filter((it) => !fromTemplate.includes(it.name)) ?? [];
  const { apiVersion, kind } = NODE_GROUP_SETS;
  const otherOwners = existing?.metadata.ownerReferences?.filter((owner) => owner.kind !== kind) ?? [];
  return {
    apiVersion,
    kind: NODE_GROUPS.kind,
    ...existing,
    metadata: {
      ...existing?.metadata,
      name: groupNameFor(set, value),
      labels: { ...without(existing?.metadata.labels, before.labels), ...labels },
      annotations: {
        ...without(existing?.metadata.annotations, before.annotations),
        ...metadata.annotations,
        [FROM_SET_ANNOTATION]: JSON.stringify(now),
      },
      ...(uid && { ownerReferences: [{ apiVersion, kind, name, uid, controller: true }, ...otherOwners] }),
    },
    spec: {
      ...without<unknown>(existing?.spec, [...(before.spec ?? []), 'overrides']),
      ...fields,
      ...(overrides.length + added.length > 0 && { overrides: [...overrides, ...added] }),
      cluster: set.spec.cluster,
      nodeSelector: selectorFor(set, value),
    },
  };
}
