// deletionPolicy: Delete. Karmada has removed what it sent; this removes the rest.
import { GROUP_LABEL } from '../api/labels.js';
import { nodeLabelOf, ownerOfNamespace } from '../api/names.js';
import type { NodeGroup } from '../api/node-group.js';
import { claimLabelOf, withoutClaim } from '../api/shared-claims.js';
import { ignoreNotFound, type Client } from '../kube/client.js';
import { storedResources } from '../kube/discovery.js';
import { isTerminating } from '../kube/objects.js';
import { CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, NAMESPACES, NODES, type Resource } from '../kube/resources.js';
import type { KubeObject } from '../kube/types.js';
import { joinTruncated } from '../util/text.js';
import type { HostView } from './host-view.js';
import { removeUnusedAdmissionPolicies } from './install/admission-policies.js';
import type { Term } from './term.js';

const RENAMED_KINDS = [CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES];

/** Shared objects are never deleted: other groups, or the host, may depend on them. */
export async function dropClaim(
  client: Client,
  of: Resource,
  object: KubeObject,
  group: string,
): Promise<void> {
  const { name, resourceVersion, annotations } = withoutClaim(object, group).metadata;
  const labels = { [claimLabelOf(group)]: null };
  await client.patch(of, { name }, { metadata: { resourceVersion, labels, annotations } });
}

/** Returns what is still awaited, or undefined when nothing of the group is left on the host. */
export async function sweep(term: Term, group: NodeGroup, view: HostView): Promise<string | undefined> {
  const { name } = group.metadata;
  const { client } = view.host;
  const owned = { labelSelector: `${GROUP_LABEL}=${name}` };
  const namespaces = (await client.list(NAMESPACES, owned)).filter((it) => ownerOfNamespace(it.metadata));
  for (const namespace of namespaces)
    if (!isTerminating(namespace)) await client.removeUnchanged(NAMESPACES, namespace.metadata);
  const awaited = namespaces.map(({ metadata }) => metadata.name);
  if (awaited.length > 0) return `the host to remove the namespaces ${joinTruncated(awaited)}`;
  for (const of of RENAMED_KINDS)
    for (const { metadata } of await client.list(of, owned)) await client.remove(of, metadata);
  for (const of of await storedResources(client, { namespaced: false }))
    for (const object of await client.list(of, { labelSelector: claimLabelOf(name) }))
      await dropClaim(client, of, object, name);
  const unlabel = { metadata: { labels: { [nodeLabelOf(name)]: null } } };
  for (const node of [...view.membership.labelledFor(name)])
    await ignoreNotFound(client.patch(NODES, { name: node }, unlabel));
  if (term.groupsOfHost(view.host.name).every(isTerminating)) await removeUnusedAdmissionPolicies(client);
  return undefined;
}
