// The groups that a NodeGroupSet makes. Their names, labels and annotations are stored, so they can never change.
import { z } from 'zod';
import { groupNameSchema, MAX_GROUP_NAME_LENGTH } from '../api/common-schemas.js';
import { FROM_SET_ANNOTATION, SET_LABEL } from '../api/labels.js';
import { shortHash } from '../api/names.js';
import { NODE_GROUP_SETS, type NodeGroupSet } from '../api/node-group-set.js';
import { NODE_GROUPS, type NodeGroup, type NodeGroupSpec } from '../api/node-group.js';
import { labelOf, meetsAll, requirementsOf } from '../kube/selectors.js';
import type { ObjectMeta } from '../kube/types.js';
import { withoutKeys } from '../util/json-path.js';
import type { Membership, NodeMetadata } from './membership.js';

const HASH_LENGTH = 6;

const keys = z.array(z.string()).optional();
const setRecordSchema = z.object({
  value: z.string().optional(),
  labels: keys,
  annotations: keys,
  spec: keys,
  overrides: keys,
});

/** Stored on a generated group: its label value, and the keys of everything that came from the template. */
type SetRecord = z.output<typeof setRecordSchema>;

/** A value that has to be changed to make a valid name gets a hash, so the name never depends on other values. */
export function groupNameFor({ spec: { namePrefix = '' } }: NodeGroupSet, value: string): string {
  const name = namePrefix + value;
  if (groupNameSchema.safeParse(name).success) return name;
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

/** The values of the set's label on the nodes that it selects. `within` is applied only if `membership` is given. */
export function selectedLabelValues(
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

function setRecordOf(group: NodeGroup | undefined): SetRecord {
  try {
    return setRecordSchema.parse(
      JSON.parse(labelOf(group?.metadata.annotations, FROM_SET_ANNOTATION) ?? '{}'),
    );
  } catch {
    // The annotation was edited. The group then does not count as the set's, and the set reports a name conflict.
    return {};
  }
}

/** The label value for which this set made the group, or undefined if it did not make it. */
export function labelValueOfGroup(set: NodeGroupSet, group: NodeGroup): string | undefined {
  const isFromSet = labelOf(group.metadata.labels, SET_LABEL) === set.metadata.name;
  const { value } = isFromSet && group.spec.cluster === set.spec.cluster ? setRecordOf(group) : {};
  // A copy of a generated group, saved under another name, is not the set's.
  return value !== undefined && groupNameFor(set, value) === group.metadata.name ? value : undefined;
}

function omitKeys<T>(record: Record<string, T> | undefined, keys: string[] = []): Record<string, T> {
  return withoutKeys(record, (key) => keys.includes(key));
}

function selectorFor({ spec }: NodeGroupSet, value: string): NodeGroupSpec['nodeSelector'] {
  const own = { key: spec.byLabel, operator: 'In' as const, values: [value] };
  return { ...spec.nodeSelector, matchExpressions: [...(spec.nodeSelector?.matchExpressions ?? []), own] };
}

function metadataFor(set: NodeGroupSet, value: string, existing: NodeGroup | undefined): ObjectMeta {
  const { name, uid } = set.metadata;
  const { metadata: template = {}, spec: { overrides = [], ...fields } = {} } = set.spec.template ?? {};
  const labels = { [set.spec.byLabel]: value, ...template.labels, [SET_LABEL]: name };
  const record: SetRecord = {
    value,
    labels: Object.keys(labels).sort(),
    annotations: Object.keys(template.annotations ?? {}).sort(),
    spec: Object.keys(fields).sort(),
    overrides: overrides.map((it) => it.name),
  };
  const previous = setRecordOf(existing);
  const current: Partial<ObjectMeta> = existing?.metadata ?? {};
  const { apiVersion, kind } = NODE_GROUP_SETS;
  const otherOwners = current.ownerReferences?.filter((owner) => owner.kind !== kind) ?? [];
  return {
    ...current,
    name: groupNameFor(set, value),
    labels: { ...omitKeys(current.labels, previous.labels), ...labels },
    annotations: {
      ...omitKeys(current.annotations, previous.annotations),
      ...template.annotations,
      [FROM_SET_ANNOTATION]: JSON.stringify(record),
    },
    ...(uid && { ownerReferences: [{ apiVersion, kind, name, uid, controller: true }, ...otherOwners] }),
  };
}

function specFor(set: NodeGroupSet, value: string, existing: NodeGroup | undefined): NodeGroupSpec {
  const { overrides = [], ...fields } = set.spec.template?.spec ?? {};
  const previous = setRecordOf(existing);
  const fromTemplate = [...(previous.overrides ?? []), ...overrides.map((it) => it.name)];
  const added = existing?.spec.overrides?.filter((it) => !fromTemplate.includes(it.name)) ?? [];
  return {
    ...omitKeys<unknown>(existing?.spec, [...(previous.spec ?? []), 'overrides']),
    ...fields,
    ...(overrides.length + added.length > 0 && { overrides: [...overrides, ...added] }),
    cluster: set.spec.cluster,
    nodeSelector: selectorFor(set, value),
  };
}

/** The group for one label value. The template decides the fields that it sets; an existing group keeps all others. */
export function groupForLabelValue(set: NodeGroupSet, value: string, existing?: NodeGroup): NodeGroup {
  const { apiVersion, kind } = NODE_GROUPS;
  const [metadata, spec] = [metadataFor(set, value, existing), specFor(set, value, existing)];
  return { apiVersion, kind, ...existing, metadata, spec };
}
