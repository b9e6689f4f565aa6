// Whether a namespace or an object belongs to the request's group.
import { groupInName, hostNamespaceOf } from '../../api/names.js';
import type { Metadata } from '../../kube/objects.js';
import { forbidden, GatewayError } from '../errors.js';
import { NODE_METRICS_NAME } from '../translate/view.js';
import { authorize } from './authorize.js';
import type { ResourceRequest } from './context.js';

/** Every cluster has these. */
export const STANDARD_NAMESPACES: ReadonlySet<string> = new Set([
  'default',
  'kube-system',
  'kube-public',
  'kube-node-lease',
]);

/** Karmada assumes that these exist, and never propagates them. */
export function isNeverPropagated(namespace: string): boolean {
  return namespace === 'default' || namespace.startsWith('kube-');
}

export function foreignNamespaceError(group: string, namespace: string): GatewayError {
  const message = `the host has a namespace ${hostNamespaceOf(group, namespace)} that does not belong to the group ${group}`;
  return forbidden(`${message}, and it is never taken over; remove it or choose another name`);
}

/** Whether the group has a namespace. Reads it from the host if it is not cached. */
export async function hasNamespace(
  request: ResourceRequest,
  namespace: string,
  createIfMissing = false,
): Promise<boolean> {
  const { hostState, group } = request;
  const { name, deletionTimestamp } = group.metadata;
  if (hostState.namespaces.has(name, namespace)) return true;
  await authorize(request);
  const exists = await hostState.namespaces.refresh(hostNamespaceOf(name, namespace));
  if (!exists && createIfMissing && deletionTimestamp === undefined)
    await hostState.namespaces.create(name, namespace);
  const isOurs = hostState.namespaces.has(name, namespace);
  if (exists && !isOurs && request.info.verb === 'create') throw foreignNamespaceError(name, namespace);
  return isOurs;
}

/** The ownership checks for a listed or watched object that `toGroup` cannot make from the object alone. */
export function isInGroup(
  { hostState, view }: ResourceRequest,
  { name = '', namespace = '' }: Metadata,
): boolean {
  if (view.resource === NODE_METRICS_NAME) return hostState.isKnownMember(view.group, name);
  if (view.scope !== 'namespaced') return true;
  return groupInName(namespace) === view.group && hostState.namespaces.plainNameOf(namespace) !== undefined;
}
