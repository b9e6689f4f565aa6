import type { Cluster, KubeObject, Namespace, Node, Pod, Secret, Service, VolumeClaim } from './types.js';

/** A collection in a Kubernetes API. `T` is the type of its objects. */
export interface Resource<T = KubeObject> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set: it only carries `T`. */
  readonly objectType?: T;
}

export interface Address {
  namespace?: string | undefined;
  name?: string | undefined;
  subresource?: string | undefined;
}

export function resource<T = KubeObject>(apiVersion: string, kind: string, plural: string): Resource<T> {
  return { apiVersion, kind, plural };
}

export const NAMESPACES = resource<Namespace>('v1', 'Namespace', 'namespaces');
export const NODES = resource<Node>('v1', 'Node', 'nodes');
export const VOLUME_CLAIMS = resource<VolumeClaim>('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims');
export const PODS = resource<Pod>('v1', 'Pod', 'pods');
export const SECRETS = resource<Secret>('v1', 'Secret', 'secrets');
export const SERVICES = resource<Service>('v1', 'Service', 'services');
export const CLUSTERS = resource<Cluster>('cluster.karmada.io/v1alpha1', 'Cluster', 'clusters');
export const DEPLOYMENTS = resource('apps/v1', 'Deployment', 'deployments');
export const STATEFUL_SETS = resource('apps/v1', 'StatefulSet', 'statefulsets');
export const DAEMON_SETS = resource('apps/v1', 'DaemonSet', 'daemonsets');
export const REPLICA_SETS = resource('apps/v1', 'ReplicaSet', 'replicasets');
export const JOBS = resource('batch/v1', 'Job', 'jobs');
export const CRON_JOBS = resource('batch/v1', 'CronJob', 'cronjobs');

const RBAC = 'rbac.authorization.k8s.io/v1';
export const CLUSTER_ROLES = resource(RBAC, 'ClusterRole', 'clusterroles');
export const CLUSTER_ROLE_BINDINGS = resource(RBAC, 'ClusterRoleBinding', 'clusterrolebindings');
export const ROLES = resource(RBAC, 'Role', 'roles');
export const ROLE_BINDINGS = resource(RBAC, 'RoleBinding', 'rolebindings');

/** As kubectl names a collection: `pods`, `deployments.apps`. */
export function qualifiedNameOf({ apiVersion, plural }: Resource<unknown>): string {
  return [plural, ...apiVersion.split('/').slice(0, -1)].join('.');
}

/** Joins segments into a URL path in which each stays one segment, whatever it holds. */
export function joinPath(segments: readonly string[]): string {
  const bad = segments.find((segment) => segment === '' || segment === '.' || segment === '..');
  if (bad !== undefined) throw new Error(`"${bad}" cannot be part of an API path`);
  return `/${segments.map(encodeURIComponent).join('/')}`;
}

export function apiVersionSegments(apiVersion: string): string[] {
  const parts = apiVersion.split('/');
  return [parts.length === 1 ? 'api' : 'apis', ...parts];
}

export function pathOf(of: Resource<unknown>, { namespace, name, subresource }: Address = {}): string {
  const scope = namespace ? ['namespaces', namespace] : [];
  const segments = [...apiVersionSegments(of.apiVersion), ...scope, of.plural, name, subresource];
  return joinPath(segments.filter((segment) => segment !== undefined));
}

// The handlers of a watch ask for the same key one after another. Caching it lets them share one string.
let lastKey = { namespace: '', name: '', key: '' };

/** `namespace/name`, or the bare name of a cluster-scoped object. */
export function keyOf({ namespace, name }: { namespace?: string | undefined; name: string }): string {
  if (!namespace) return name;
  // Unlike a template, join gives a flat string, which holds on to neither part.
  if (name !== lastKey.name || namespace !== lastKey.namespace)
    lastKey = { namespace, name, key: [namespace, name].join('/') };
  return lastKey.key;
}
