// How a group sees a resource, and how names map between the group and the host. A plain name is the one in the group.
import { groupInName, hostNamespaceOf } from '../../api/names.js';

/** How a resource is divided among groups. */
export type Scope =
  /** By the namespace that an object is in. */
  | 'namespaced'
  /** Namespaces themselves. */
  | 'namespace'
  /** Nodes, and their metrics. */
  | 'node'
  /** ClusterRoles and ClusterRoleBindings: one for each group, under a prefixed name. */
  | 'renamed'
  /** Any other cluster-scoped object: one for all, with a claim for each group. */
  | 'shared'
  /** A request that is not stored, such as a TokenReview. */
  | 'review';

/** One resource, as one group sees it. */
export interface View {
  host: string;
  group: string;
  /** As kubectl names it: `pods`, `deployments.apps`. */
  resource: string;
  scope: Scope;
  /**
   * A namespace's name inside its group, if the host has that namespace. A shortened name cannot be translated without
   * it.
   */
  plainNameOf(hostNamespace: string): string | undefined;
  /** The host's built-in ClusterRoles. Needed only for writing. */
  builtInRoles?: ReadonlySet<string> | undefined;
  /** The namespace of the host's impersonator account, if the group uses that account. */
  impersonatorNamespace?: string | undefined;
}

// Values of `View.resource`.
export const CLUSTER_ROLES_NAME = 'clusterroles.rbac.authorization.k8s.io';
export const CLUSTER_ROLE_BINDINGS_NAME = 'clusterrolebindings.rbac.authorization.k8s.io';
export const ROLE_BINDINGS_NAME = 'rolebindings.rbac.authorization.k8s.io';
export const VOLUMES_NAME = 'persistentvolumes';
export const NODE_METRICS_NAME = 'nodes.metrics.k8s.io';

export const BOOTSTRAPPING_LABEL = 'kubernetes.io/bootstrapping';
export const LAST_APPLIED_ANNOTATION = 'kubectl.kubernetes.io/last-applied-configuration';

const FIXED_SCOPES = new Map<string, Scope>([
  ['namespaces', 'namespace'],
  ['nodes', 'node'],
  [NODE_METRICS_NAME, 'node'],
  [CLUSTER_ROLES_NAME, 'renamed'],
  [CLUSTER_ROLE_BINDINGS_NAME, 'renamed'],
]);

export function scopeOf(
  resource: string,
  { namespaced, verbs }: { namespaced: boolean; verbs: string[] },
): Scope {
  if (namespaced) return 'namespaced';
  return FIXED_SCOPES.get(resource) ?? (verbs.every((verb) => verb === 'create') ? 'review' : 'shared');
}

/** The group that owns one of the host's namespaces, according to its label and annotation. */
export function groupOfNamespace(view: Pick<View, 'plainNameOf'>, hostName: string): string | undefined {
  return view.plainNameOf(hostName) && groupInName(hostName);
}

export function withoutPrefix(group: string, hostName: string): string {
  return hostName.startsWith(`${group}--`) ? hostName.slice(group.length + 2) : hostName;
}

export function plainNamespaceOf(view: View, hostName: string): string {
  if (groupInName(hostName) !== view.group) return hostName;
  return view.plainNameOf(hostName) ?? withoutPrefix(view.group, hostName);
}

export function hostRoleOf({ group, builtInRoles }: View, name: string): string {
  return builtInRoles?.has(name) ? name : `${group}--${name}`;
}

/** The host's name for one of the view's objects. */
export function hostNameOf(view: View, name: string): string {
  if (view.scope === 'namespace') return hostNamespaceOf(view.group, name);
  if (view.scope !== 'renamed') return name;
  return view.resource === CLUSTER_ROLES_NAME ? hostRoleOf(view, name) : `${view.group}--${name}`;
}

/** Replaces the host's names in a message with the group's. */
export function textToGroup(view: View, text: string, hostNamespace?: string): string {
  if (!text.includes(`${view.group}--`)) return text;
  // For other resources, any other name with the group's prefix was chosen by the user.
  const renamesAll = view.scope !== 'namespaced' || view.resource === ROLE_BINDINGS_NAME;
  return text.replace(/[a-z0-9][a-z0-9-]*/g, (word) =>
    renamesAll || word === hostNamespace ? plainNamespaceOf(view, word) : word,
  );
}
