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
  /** A question that is not stored, such as a TokenReview. */
  | 'review';

/** One resource, as one group sees it. */
export interface View {
  host: string;
  group: string;
  /** As kubectl names it: `pods`, `deployments.apps`. */
  resource: string;
  scope: Scope;
  /** The plain name of a group's namespace, if the host has it. Only a shortened name cannot do without. */
  plainNameOf(hostNamespace: string): string | undefined;
  /** The host's built-in ClusterRoles. Needed only for writing. */
  builtInRoles?: ReadonlySet<string> | undefined;
  /** The namespace of the host's impersonator account, if the group uses that account. */
  impersonatorNamespace?: string | undefined;
}

export const CLUSTER_ROLES = 'clusterroles.rbac.authorization.k8s.io';
export const CLUSTER_ROLE_BINDINGS = 'clusterrolebindings.rbac.authorization.k8s.io';
export const ROLE_BINDINGS = 'rolebindings.rbac.authorization.k8s.io';
export const VOLUMES = 'persistentvolumes';
export const NODE_METRICS = 'nodes.metrics.k8s.io';
export const BUILT_IN_LABEL = 'kubernetes.io/bootstrapping';
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const FIXED_SCOPES = new Map<string, Scope>([
  ['namespaces', 'namespace'],
  ['nodes', 'node'],
  [NODE_METRICS, 'node'],
  [CLUSTER_ROLES, 'renamed'],
  [CLUSTER_ROLE_BINDINGS, 'renamed'],
]);

export function scopeOf(
  resource: string,
  { namespaced, verbs }: { namespaced: boolean; verbs: string[] },
): Scope {
  if (namespaced) return 'namespaced';
  return FIXED_SCOPES.get(resource) ?? (verbs.every((verb) => verb === 'create') ? 'review' : 'shared');
}

/** The group that owns one of the host's namespaces, by its marks. */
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
  return view.resource === CLUSTER_ROLES ? hostRoleOf(view, name) : `${view.group}--${name}`;
}

/** Puts the group's names into a message of the host's. */
export function inPlainNames(view: View, text: string, hostNamespace?: string): string {
  if (!text.includes(`${view.group}--`)) return text;
  // Elsewhere, another name with the prefix is the user's own choice.
  const renamesAll = view.scope !== 'namespaced' || view.resource === ROLE_BINDINGS;
  return text.replace(/[a-z0-9][a-z0-9-]*/g, (word) =>
    renamesAll || word === hostNamespace ? plainNamespaceOf(view, word) : word,
  );
}
