// An object in the host's terms, and the same object in a group's.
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
import { labelOf } from '../../kube/selectors.js';
import { NAME_LABEL } from '../../kube/well-known.js';
import { updateStringAt, valueAt } from '../../util/json-path.js';
import { stringifyJson } from '../../util/json.js';
import { Refusal } from '../refusals.js';
import { withSeenManagers } from './managed-fields.js';
import { unpinned } from './pinning.js';
import { towardsGroup, withReferences } from './references.js';
import { sightsOf } from './sharing.js';
import {
  BUILT_IN_LABEL,
  CLUSTER_ROLES,
  hostNameOf,
  inPlainNames,
  LAST_APPLIED,
  NODE_METRICS,
  plainNamespaceOf,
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
  return resource === CLUSTER_ROLES && labelOf(labels, BUILT_IN_LABEL) !== undefined && !isOwned;
}

/** The group that owns a ClusterRole or ClusterRoleBinding. Its name and its label must agree. */
export function ownerOfRenamed({ name = '', labels }: Metadata): string | undefined {
  const group = groupInName(name);
  return group === labelOf(labels, GROUP_LABEL) ? group : undefined;
}

/** Refuses a write that would move a node into or out of any group. */
export function checkSameGroups(wanted: Metadata, current: Metadata): void {
  const [group] = xor(groupsInLabels(wanted.labels), groupsInLabels(current.labels));
  if (group !== undefined)
    throw new Refusal(
      403,
      `the label ${nodeLabelOf(group)} cannot be changed through a group: change what the NodeGroup selects`,
    );
}

function namespacedToGroup(object: ApiObject, view: View): ApiObject {
  const { namespace } = object.metadata;
  const moved = namespace ? withMetadata(object, { namespace: plainNamespaceOf(view, namespace) }) : object;
  const text = EVENT_TEXTS.get(view.resource);
  if (text) return updateStringAt(moved, [text], (message) => inPlainNames(view, message, namespace));
  // Karmada writes back what it reads. So when it takes an object up again, the marks that it never saw are gone.
  const bare = withMetadataEntry(unpinned(moved, view), 'labels', KEPT_KEY);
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
  // Karmada takes this namespace's UID for the cluster's ID.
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
      return sightsOf(object, view)(view.group);
    case 'node': {
      const isMember = labelOf(object.metadata.labels, nodeLabelOf(view.group)) === 'true';
      return isMember || view.resource === NODE_METRICS ? object : undefined;
    }
    case 'review':
      return object;
  }
}

/** After a server-side apply by kubectl, the host itself writes kubectl's record, from the intent that it got. */
function withPlainLastApplied(seen: ApiObject, { metadata }: ApiObject, view: View): ApiObject {
  const field = view.scope === 'namespaced' ? 'namespace' : 'name';
  const text = labelOf(metadata.annotations, LAST_APPLIED);
  if (metadata[field] === seen.metadata[field] || !text?.includes(`"${field}":"${metadata[field] ?? ''}"`))
    return seen;
  const intent = jsonAnnotationOf(seen, LAST_APPLIED) as ApiObject;
  const plain = valueAt(intent, ['metadata', field]) === metadata[field] && translated(intent, view);
  if (!plain) return seen;
  const record = stringifyJson(withMetadata(plain, { uid: undefined, resourceVersion: undefined }));
  return withMetadataEntry(seen, 'annotations', LAST_APPLIED, `${record}\n`);
}

function translated(object: ApiObject, view: View): ApiObject | undefined {
  const own = ownToGroup(object, view);
  return own && withReferences(own, view, towardsGroup(view));
}

/**
 * A host's object as the group sees it, or undefined if it does not. Whose a namespace's contents and a
 * node's metrics are, the object does not say: the caller must have checked.
 */
export function toGroup(object: ApiObject, view: View): ApiObject | undefined {
  const seen = translated(object, view);
  return seen && withSeenManagers(withPlainLastApplied(seen, object, view), object);
}

/** Gives a group's object its name and namespace on the host, and the marks of ownership. */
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
