// Finds and removes copies that have no Work. A copy is the object that Karmada made on a host from a template.
import type { NodeGroup } from '../api/node-group.js';
import { claimLabelOf, withoutClaim } from '../api/shared-claims.js';
import { copyOriginOf, type CopyOrigin } from '../groups/origin.js';
import type { Client } from '../kube/client.js';
import { resourceOfKind } from '../kube/discovery.js';
import { workIdOf, workNamespaceOf, WORKS } from '../kube/karmada/works.js';
import { isTerminating } from '../kube/objects.js';
import type { Resource } from '../kube/resources.js';
import type { KubeObject } from '../kube/types.js';
import { keepClaimsOf } from '../retention/keep-claims.js';
import type { ReconcileContext } from './context.js';

export interface HostCopy {
  host: string;
  resource: Resource;
  /** The namespace and name on the host. */
  address: { namespace?: string | undefined; name: string };
  createdAt: string;
  origin: CopyOrigin;
}

export function hostClientOf(ctx: ReconcileContext, host: string): Client {
  const client = ctx.hostCacheOf(host)?.host.client;
  if (!client) throw new Error(`the host ${host} is not joined`);
  return client;
}

/** The groups' copies of one kind on a host. */
export async function listCopies(
  ctx: ReconcileContext,
  host: string,
  type: { apiVersion: string; kind: string },
  labelSelector: string,
): Promise<HostCopy[]> {
  const client = hostClientOf(ctx, host);
  const resource = await resourceOfKind(client, type);
  const copies: HostCopy[] = [];
  if (!resource) return copies;
  await client.forEach(resource, { labelSelector, metadataOnly: true }, ({ metadata }) => {
    const { namespace, name, creationTimestamp: createdAt = '' } = metadata;
    const origin = copyOriginOf(metadata);
    if (origin) copies.push({ host, resource, address: { namespace, name }, createdAt, origin });
  });
  return copies;
}

/**
 * Reads the copy from the host, unless Karmada has a Work for it. The Work must be read first: by the time a Work is
 * gone, Karmada has already deleted its copy.
 */
export async function readIfUnmanaged(
  ctx: ReconcileContext,
  { host, resource, address, origin }: HostCopy,
): Promise<KubeObject | 'managed' | undefined> {
  if (await ctx.karmada.find(WORKS, { namespace: workNamespaceOf(origin.group), name: origin.work.name }))
    return 'managed';
  const copy = await hostClientOf(ctx, host).find(resource, address);
  return copy && !isTerminating(copy) && workIdOf(copy.metadata) === origin.work.id ? copy : undefined;
}

/** Deletes a copy as the gateway would for Karmada. Returns false if it is kept to protect a volume claim. */
export async function removeCopy(
  ctx: ReconcileContext,
  group: NodeGroup,
  resource: Resource,
  copy: KubeObject,
): Promise<boolean> {
  const host = hostClientOf(ctx, group.spec.cluster);
  ctx.signal.throwIfAborted();
  if (group.spec.deletionPolicy !== 'Delete' && (await keepClaimsOf({ karmada: ctx.karmada, host }, copy)))
    return false;
  await host.removeUnchanged(resource, copy.metadata);
  return true;
}

/** Removes a group's claim on a shared object. The object stays, since other groups or the host may depend on it. */
export async function removeSharedClaim(
  client: Client,
  resource: Resource,
  object: KubeObject,
  group: string,
): Promise<void> {
  const { name, resourceVersion, annotations } = withoutClaim(object, group).metadata;
  const labels = { [claimLabelOf(group)]: null };
  await client.patch(resource, { name }, { metadata: { resourceVersion, labels, annotations } });
}
