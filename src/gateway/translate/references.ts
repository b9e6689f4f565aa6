// Renames an object's references to namespaces and ClusterRoles. reference-fields.ts lists the fields.
import { groupInName, hostNamespaceOf } from '../../api/names.js';
import { withAffinityNamespacesRenamed, withNamespacesRenamed } from '../../groups/pod-spec.js';
import { pathOfSteps, type FieldStep } from '../../kube/field-path.js';
import type { ApiObject } from '../../kube/objects.js';
import { updateObjectAt, updateStringAt, type JsonObject, type Path } from '../../util/json-path.js';
import { pinnedPathsIn } from './pod-specs.js';
import { deriveByResource, type ReferenceType } from './reference-fields.js';
import { hostRoleOf, plainNamespaceOf, withoutPrefix, type View } from './view.js';

interface Renamer {
  namespace: (name: string) => string;
  role: (name: string) => string;
}

const ACCOUNT_NAME = /^(system:serviceaccounts?:)([^:]+)/;
const IMPERSONATOR = 'karmada-impersonator';

/** Renames the namespace in a service account's user or group name. */
export function renameAccount(name: string, rename: Renamer['namespace']): string {
  return name.replace(ACCOUNT_NAME, (_all, prefix: string, namespace: string) => prefix + rename(namespace));
}

/** Renames an owner reference or a roleRef. With a wrong owner name, the garbage collector would delete the object. */
function renameTarget(reference: JsonObject, renamer: Renamer): JsonObject {
  const api = reference.apiVersion ?? 'rbac.authorization.k8s.io/v1';
  if (api === 'v1' && reference.kind === 'Namespace')
    return updateStringAt(reference, ['name'], renamer.namespace);
  const isRenamed = reference.kind === 'ClusterRole' || reference.kind === 'ClusterRoleBinding';
  return api === 'rbac.authorization.k8s.io/v1' && isRenamed
    ? updateStringAt(reference, ['name'], renamer.role)
    : reference;
}

function renameSubject(subject: JsonObject, view: View, { namespace }: Renamer): JsonObject {
  if (subject.kind !== 'ServiceAccount')
    return updateStringAt(subject, ['name'], (it) => renameAccount(it, namespace));
  const isHostAccount = subject.name === IMPERSONATOR && subject.namespace === view.impersonatorNamespace;
  return isHostAccount ? subject : updateStringAt(subject, ['namespace'], namespace);
}

function pathsOf(steps: FieldStep[]): Path[] {
  const inJson = steps.filter(([, , shape]) => shape !== 'inline');
  // An object that was decoded from protobuf has the inline steps too.
  return inJson.length < steps.length ? [pathOfSteps(inJson), pathOfSteps(steps)] : [pathOfSteps(steps)];
}

interface ReferencePath {
  type: ReferenceType;
  path: Path;
}

const referencePathsOf = deriveByResource((fields): ReferencePath[] =>
  fields.flatMap(([, type, ...steps]) => pathsOf(steps).map((path) => ({ type, path }))),
);

function renameAt(object: ApiObject, { type, path }: ReferencePath, view: View, renamer: Renamer): ApiObject {
  switch (type) {
    case 'namespace':
      return updateStringAt(object, path, renamer.namespace);
    case 'ownerReference':
    case 'roleRef':
      return updateObjectAt(object, path, (reference) => renameTarget(reference, renamer));
    case 'subject':
      return updateObjectAt(object, path, (subject) => renameSubject(subject, view, renamer));
    case 'networkPolicyPeer':
      return updateObjectAt(object, path, (peer) => withNamespacesRenamed(peer, renamer.namespace));
  }
}

export function renameReferences(object: ApiObject, view: View, renamer: Renamer): ApiObject {
  let result = object;
  for (const reference of referencePathsOf(view.resource))
    result = renameAt(result, reference, view, renamer);
  for (const path of pinnedPathsIn(view, object))
    result = updateObjectAt(result, path, (spec) => withAffinityNamespacesRenamed(spec, renamer.namespace));
  return result;
}

export function renamerToGroup(view: View): Renamer {
  return {
    namespace: (name) => plainNamespaceOf(view, name),
    role: (name) => withoutPrefix(view.group, name),
  };
}

/**
 * A reference that the host's object already has keeps its target, even outside the group, because writing back what
 * was read must change nothing. So does a reference into one of the `sharers`, the groups that also claim the object.
 */
export function renamerToHost(view: View, current?: ApiObject, sharers: readonly string[] = []): Renamer {
  const known = { namespace: new Map<string, string>(), role: new Map<string, string>() };
  const collect = (kind: keyof Renamer) => (name: string) => {
    known[kind].set(renamerToGroup(view)[kind](name), name);
    const group = groupInName(name);
    if (group && sharers.includes(group))
      known[kind].set(renamerToGroup({ ...view, group })[kind](name), name);
    return name;
  };
  if (current) renameReferences(current, view, { namespace: collect('namespace'), role: collect('role') });
  return {
    namespace: (name) => known.namespace.get(name) ?? hostNamespaceOf(view.group, name),
    role: (name) => known.role.get(name) ?? hostRoleOf(view, name),
  };
}
