// Kinds and resource names that several parts use, and whose fields none of them reads through a type.
import { resource } from './resources.js';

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

/** Every namespace has this label, with its name. */
export const NAME_LABEL = 'kubernetes.io/metadata.name';

/** Whether amounts of a node's resource are bytes, and so are written as Ki, Mi and Gi. */
export function isBytes(name: string): boolean {
  return name === 'memory' || name === 'ephemeral-storage' || name.startsWith('hugepages-');
}
