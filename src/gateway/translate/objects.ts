// Translates an object's name, namespace and ownership labels between the host and a group.
import xor from 'lodash/xor.js';
import { clusterIdOf } from '../../api/cluster-id.js';
import {
  GROUP_LABEL,
  KEPT_KEY,
  NAMESPACE_ANNOTATION,
  NODE_PORTS_ANNOTATION,
  SUSPENDED_ANNOTATION,
} from '../../api/labels.js';
import {
  groupInName,
  groupsInLabels,
  hostNamespaceOf,
  nodeLabelOf,
  ownerOfNamespace,
} from '../../api/names.js';
import {
  jsonAnnotationOf,
  withMetadata,
  withMetadataEntry,
  type ApiObject,
  type Metadata,
} from '../../kube/objects.js';
import type { Address } from '../../kube/resources.js';
import { labelOf } from '../../kube/selectors.js';
import { NAME_LABEL } from '../../kube/well-known.js';
import { updateStringAt, valueAt } from '../../util/json-path.js';
import { stringifyJson } from '../../util/json.js';
import { forbidden } from '../errors.js';
import { withVisibleManagedFields } from './managed-fields.js';
import { removePins } from './pinning.js';
import { renameReferences, renamerToGroup } from './references.js';
import { sharedProjector } from './sharing.js';
import {
  BOOTSTRAPPING_LABEL,
  CLUSTER_ROLES_NAME,
  hostNameOf,
  LAST_APPLIED_ANNOTATION,
  NODE_METRICS_NAME,
  plainNamespaceOf,
  textToGroup,
  withoutPrefix,
  type View,
} from './view.js';

const HIDDEN_ANNOTATIONS = [NODE_PORTS_ANNOTATION, KEPT_KEY, SUSPENDED_ANNOTATION];
const EVENT_TEXTS = new Map([
  ['events', 'message'],
  ['events.events.k8s.io', 'note'],
]);

export function isBuiltInRole(resource: string, { labels }: Metadata): boolean {
  const isOwned = labelOf(labels, GROUP_LABEL) !== undefined;
  return resource === CLUSTER_ROLES_NAME && labelOf(labels, BOOTSTRAPPING_LABEL) !== undefined && !isOwned;
}

/** The group that owns a ClusterRole or ClusterRoleBinding. Its name and its label must agree. */
export function ownerOfRenamed({ name = '', labels }: Metadata): string | undefined {
  const group = groupInName(name);
  return group === labelOf(labels, GROUP_LABEL) ? group : undefined;
}

/** Rejects a write that would move a node into or out of any group. */
export function checkSameGroups(wanted: Metadata, current: Metadata): void {
  const [group] = xor(groupsInLabels(wanted.labels), groupsInLabels(current.labels));
  if (group !== undefined)
    throw forbidden(
      `the label ${nodeLabelOf(group)} cannot be changed through a group: change what the NodeGroup selects`,
    );
}

function namespacedToGroup(object: ApiObject, view: View): ApiObject {
  const { namespace } = object.metadata;
  const moved = namespace ? withMetadata(object, { namespace: plainNamespaceOf(view, namespace) }) : object;
  const text = EVENT_TEXTS.get(view.resource);
  if (text) return updateStringAt(moved, [text], (message) => textToGroup(view, message, namespace));
  // Karmada writes back what it reads. Hiding these entries therefore removes them when Karmada adopts the object
  // again.
  const bare = withMetadataEntry(removePins(moved, view), 'labels', KEPT_KEY);
  return HIDDEN_ANNOTATIONS.reduce((result, key) => withMetadataEntry(result, 'annotations', key), bare);
}

function namespaceToGroup(object: ApiObject, { host, group }: View): ApiObject | undefined {
  const owner = ownerOfNamespace({ name: '', ...object.metadata });
  if (owner?.group !== group) return undefined;
  const bare = withMetadataEntry(
    withMetadataEntry(object, 'labels', GROUP_LABEL),
    'annotations',
    NAMESPACE_ANNOTATION,
  );
  // Karmada uses the UID of kube-system as the cluster's ID.
  const id = owner.namespace === 'kube-system' && { uid: clusterIdOf(host, group) };
  const named = withMetadata(bare, { name: owner.namespace, ...id });
  return updateStringAt(named, ['metadata', 'labels', NAME_LABEL], () => owner.namespace);
}

function renamedToGroup(object: ApiObject, { group, resource }: View): ApiObject | undefined {
  const { metadata } = object;
  if (isBuiltInRole(resource, metadata)) return object;
  if (ownerOfRenamed(metadata) !== group) return undefined;
  return withMetadata(withMetadataEntry(object, 'labels', GROUP_LABEL), {
    name: withoutPrefix(group, metadata.name ?? ''),
  });
}

function ownToGroup(object: ApiObject, view: View): ApiObject | undefined {
  switch (view.scope) {
    case 'namespaced':
      return namespacedToGroup(object, view);
    case 'namespace':
      return namespaceToGroup(object, view);
    case 'renamed':
      return renamedToGroup(object, view);
    case 'shared':
      return sharedProjector(object, view)(view.group);
    case 'node': {
      const isMember = labelOf(object.metadata.labels, nodeLabelOf(view.group)) === 'true';
      return isMember || view.resource === NODE_METRICS_NAME ? object : undefined;
    }
    case 'review':
      return object;
  }
}

/** After a server-side apply by kubectl, the host writes the last-applied annotation itself, with the host's names. */
function withPlainLastApplied(projected: ApiObject, { metadata }: ApiObject, view: View): ApiObject {
  const field = view.scope === 'namespaced' ? 'namespace' : 'name';
  const text = labelOf(metadata.annotations, LAST_APPLIED_ANNOTATION);
  if (
    metadata[field] === projected.metadata[field] ||
    !text?.includes(`"${field}":"${metadata[field] ?? ''}"`)
  )
    return projected;
  const intent = jsonAnnotationOf(projected, LAST_APPLIED_ANNOTATION) as ApiObject;
  const plain = valueAt(intent, ['metadata', field]) === metadata[field] && translated(intent, view);
  if (!plain) return projected;
  const record = stringifyJson(withMetadata(plain, { uid: undefined, resourceVersion: undefined }));
  return withMetadataEntry(projected, 'annotations', LAST_APPLIED_ANNOTATION, `${record}\n`);
}

function translated(object: ApiObject, view: View): ApiObject | undefined {
  const own = ownToGroup(object, view);
  return own && renameReferences(own, view, renamerToGroup(view));
}

/**
 * A host's object as the group sees it, or undefined if the group does not see it. A namespaced object and a node's
 * metrics do not show their owner, so the caller must have checked that.
 */
export function toGroup(object: ApiObject, view: View): ApiObject | undefined {
  const projected = translated(object, view);
  return projected && withVisibleManagedFields(withPlainLastApplied(projected, object, view), object);
}

/** If a patch repeats the name or namespace in its path, replaces them with the host's. */
export function withHostAddress<T>(patch: T, inGroup: Address, onHost: Address): T {
  let result = patch;
  for (const field of ['name', 'namespace'] as const)
    result = updateStringAt(
      result,
      ['metadata', field],
      (text) => (text === inGroup[field] && onHost[field]) || text,
    );
  return result;
}

/** Gives a group's object its name and namespace on the host, and the label and annotation that record its owner. */
export function withHostIdentity(object: ApiObject, view: View, current?: ApiObject): ApiObject {
  const { name = '', namespace } = object.metadata;
  if (view.scope === 'namespaced')
    return namespace ? withMetadata(object, { namespace: hostNamespaceOf(view.group, namespace) }) : object;
  if (view.scope !== 'namespace' && view.scope !== 'renamed') return object;
  const hostName = hostNameOf(view, name);
  const owned = withMetadataEntry(
    withMetadata(object, { name: hostName }),
    'labels',
    GROUP_LABEL,
    view.group,
  );
  if (view.scope === 'renamed') return owned;
  const identified = updateStringAt(owned, ['metadata', 'uid'], (uid) =>
    uid === clusterIdOf(view.host, view.group) ? (current?.metadata.uid ?? '') : uid,
  );
  const labelled = updateStringAt(identified, ['metadata', 'labels', NAME_LABEL], () => hostName);
  return withMetadataEntry(labelled, 'annotations', NAMESPACE_ANNOTATION, name);
}
