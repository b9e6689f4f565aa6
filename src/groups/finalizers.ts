// Stored in Karmada, so these can never change.
import type { KubeObject } from '../kube/types.js';

/** On a NodeGroup: keeps it served until its Cluster is gone. */
export const GROUP_FINALIZER = 'edgegroups.dev/group';
/** On a NodeGroupSet: keeps it until its groups are gone. */
export const SET_FINALIZER = 'edgegroups.dev/set';
/** On a host's Cluster: keeps it joined while any group or set of it has its finalizer. */
export const HOST_FINALIZER = 'edgegroups.dev/host';

export function hasFinalizer(object: KubeObject | undefined, finalizer: string): boolean {
  return object?.metadata.finalizers?.includes(finalizer) ?? false;
}

export function isTerminating(object: KubeObject | undefined): boolean {
  return object?.metadata.deletionTimestamp !== undefined;
}
