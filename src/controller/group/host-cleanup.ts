// Carries out deletionPolicy Delete on the host. Karmada has removed what it sent, and this removes the rest.
import { GROUP_LABEL } from '../../api/labels.js';
import { nodeLabelOf, ownerOfNamespace } from '../../api/names.js';
import type { NodeGroup } from '../../api/node-group.js';
import { claimLabelOf } from '../../api/shared-claims.js';
import { ignoreNotFound } from '../../kube/client.js';
import { storedResources } from '../../kube/discovery.js';
import { isTerminating } from '../../kube/objects.js';
import { CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, NAMESPACES, NODES } from '../../kube/resources.js';
import { joinTruncated } from '../../util/text.js';
import type { ReconcileContext } from '../context.js';
import { removeSharedClaim } from '../copies.js';
import type { HostCache } from '../host-cache.js';
import { removeUnusedAdmissionPolicies } from '../install/admission-policies.js';

const RENAMED_KINDS = [CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES];

/** Returns what it is waiting for, or undefined when the host has nothing left of the group. */
export async function deleteGroupFromHost(
  ctx: ReconcileContext,
  group: NodeGroup,
  cache: HostCache,
): Promise<string | undefined> {
  const { name } = group.metadata;
  const { client } = cache.host;
  const owned = { labelSelector: `${GROUP_LABEL}=${name}` };
  const namespaces = (await client.list(NAMESPACES, owned)).filter((it) => ownerOfNamespace(it.metadata));
  for (const namespace of namespaces)
    if (!isTerminating(namespace)) await client.removeUnchanged(NAMESPACES, namespace.metadata);
  const remaining = namespaces.map(({ metadata }) => metadata.name);
  if (remaining.length > 0) return `the host to remove the namespaces ${joinTruncated(remaining)}`;
  for (const resource of RENAMED_KINDS)
    for (const { metadata } of await client.list(resource, owned)) await client.remove(resource, metadata);
  for (const resource of await storedResources(client, { namespaced: false }))
    for (const object of await client.list(resource, { labelSelector: claimLabelOf(name) }))
      await removeSharedClaim(client, resource, object, name);
  const unlabel = { metadata: { labels: { [nodeLabelOf(name)]: null } } };
  for (const node of [...cache.membership.labelledFor(name)])
    await ignoreNotFound(client.patch(NODES, { name: node }, unlabel));
  if (ctx.groupsOfHost(cache.host.name).every(isTerminating)) await removeUnusedAdmissionPolicies(client);
  return undefined;
}
