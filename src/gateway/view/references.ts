// Fields that name a namespace or a ClusterRole, and so must follow when those are renamed.
import { groupInName, hostNamespaceOf } from '../../api/names.js';
import { AFFINITY_TERMS, withNamespacesRenamed } from '../../groups/pod-spec.js';
import type { ApiObject } from '../../kube/objects.js';
import {
  EACH,
  parsePath,
  updateObjectAt,
  updateStringAt,
  type JsonObject,
  type Path,
} from '../../util/json-path.js';
import { pinnedPathsIn } from './pod-specs.js';
import {
  CLUSTER_ROLE_BINDINGS,
  hostRoleOf,
  plainNamespaceOf,
  ROLE_BINDINGS,
  withoutPrefix,
  type View,
} from './view.js';

export interface Renaming {
  namespace: (name: string) => string;
  role: (name: string) => string;
}

const WEBHOOK_SERVICES = ['webhooks.*.clientConfig.service.namespace'];
const REVIEWED = ['spec.resourceAttributes.namespace'];

const NAMESPACE_FIELDS = new Map(
  Object.entries({
    events: ['involvedObject.namespace', 'related.namespace'],
    'events.events.k8s.io': ['regarding.namespace', 'related.namespace'],
    endpoints: [
      'subsets.*.addresses.*.targetRef.namespace',
      'subsets.*.notReadyAddresses.*.targetRef.namespace',
    ],
    'endpointslices.discovery.k8s.io': ['endpoints.*.targetRef.namespace'],
    serviceaccounts: ['secrets.*.namespace'],
    persistentvolumeclaims: ['spec.dataSourceRef.namespace'],
    persistentvolumes: [
      'spec.claimRef.namespace',
      ...['controllerPublish', 'controllerExpand', 'nodeStage', 'nodePublish', 'nodeExpand'].flatMap(
        (use) => [
          `spec.csi.${use}SecretRef.namespace`,
          // Where protobuf has it.
          `spec.persistentVolumeSource.csi.${use}SecretRef.namespace`,
        ],
      ),
    ],
    'customresourcedefinitions.apiextensions.k8s.io': [
      'spec.conversion.webhook.clientConfig.service.namespace',
    ],
    'apiservices.apiregistration.k8s.io': ['spec.service.namespace'],
    'mutatingwebhookconfigurations.admissionregistration.k8s.io': WEBHOOK_SERVICES,
    'validatingwebhookconfigurations.admissionregistration.k8s.io': WEBHOOK_SERVICES,
    'subjectaccessreviews.authorization.k8s.io': REVIEWED,
    'selfsubjectaccessreviews.authorization.k8s.io': REVIEWED,
    'localsubjectaccessreviews.authorization.k8s.io': REVIEWED,
    'selfsubjectrulesreviews.authorization.k8s.io': ['spec.namespace'],
  }).map(([resource, fields]) => [resource, fields.map(parsePath)]),
);

const POLICY_PEERS = ['spec.ingress.*.from.*', 'spec.egress.*.to.*'].map(parsePath);
const OWNERS = parsePath('metadata.ownerReferences.*');
const ACCOUNT_NAME = /^(system:serviceaccounts?:)([^:]+)/;
const IMPERSONATOR = 'karmada-impersonator';

/** Renames the namespace in a service account's user or group name. */
export function renameAccount(name: string, rename: Renaming['namespace']): string {
  return name.replace(ACCOUNT_NAME, (_all, prefix: string, namespace: string) => prefix + rename(namespace));
}

/** An owner reference or a roleRef. With the wrong name, the garbage collector would take an owner for gone. */
function renameTarget(reference: JsonObject, renaming: Renaming): JsonObject {
  const api = reference.apiVersion ?? 'rbac.authorization.k8s.io/v1';
  if (api === 'v1' && reference.kind === 'Namespace')
    return updateStringAt(reference, ['name'], renaming.namespace);
  const isRenamed = reference.kind === 'ClusterRole' || reference.kind === 'ClusterRoleBinding';
  return api === 'rbac.authorization.k8s.io/v1' && isRenamed
    ? updateStringAt(reference, ['name'], renaming.role)
    : reference;
}

function renameSubject(subject: JsonObject, view: View, { namespace }: Renaming): JsonObject {
  if (subject.kind !== 'ServiceAccount')
    return updateStringAt(subject, ['name'], (it) => renameAccount(it, namespace));
  const isHosts = subject.name === IMPERSONATOR && subject.namespace === view.impersonatorNamespace;
  return isHosts ? subject : updateStringAt(subject, ['namespace'], namespace);
}

function termPaths(view: View, object: JsonObject): Path[] {
  if (view.resource === 'networkpolicies.networking.k8s.io') return POLICY_PEERS;
  return pinnedPathsIn(view, object).flatMap((spec) => AFFINITY_TERMS.map((term) => [...spec, ...term]));
}

export function withReferences(object: ApiObject, view: View, renaming: Renaming): ApiObject {
  let result = updateObjectAt(object, OWNERS, (owner) => renameTarget(owner, renaming));
  for (const path of NAMESPACE_FIELDS.get(view.resource) ?? [])
    result = updateStringAt(result, path, renaming.namespace);
  for (const path of termPaths(view, object))
    result = updateObjectAt(result, path, (term) => withNamespacesRenamed(term, renaming.namespace));
  if (view.resource !== ROLE_BINDINGS && view.resource !== CLUSTER_ROLE_BINDINGS) return result;
  result = updateObjectAt(result, ['roleRef'], (role) => renameTarget(role, renaming));
  return updateObjectAt(result, ['subjects', EACH], (subject) => renameSubject(subject, view, renaming));
}

export function towardsGroup(view: View): Renaming {
  return {
    namespace: (name) => plainNamespaceOf(view, name),
    role: (name) => withoutPrefix(view.group, name),
  };
}

/**
 * A reference that the host's object already has keeps its target, even one outside the group: writing back
 * what was read must change nothing. So does one into a group in `sharers`, which sent the same object first.
 */
export function towardsHost(view: View, current?: ApiObject, sharers: readonly string[] = []): Renaming {
  const known = { namespace: new Map<string, string>(), role: new Map<string, string>() };
  const note = (sort: keyof Renaming) => (name: string) => {
    known[sort].set(towardsGroup(view)[sort](name), name);
    const group = groupInName(name);
    if (group && sharers.includes(group)) known[sort].set(towardsGroup({ ...view, group })[sort](name), name);
    return name;
  };
  if (current) withReferences(current, view, { namespace: note('namespace'), role: note('role') });
  return {
    namespace: (name) => known.namespace.get(name) ?? hostNamespaceOf(view.group, name),
    role: (name) => known.role.get(name) ?? hostRoleOf(view, name),
  };
}
