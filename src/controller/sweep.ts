// deletionPolicy: Delete. Karmada has removed what it sent; this removes the rest.
import { firstFew } from '../groups/conditions.js';
import { isTerminating } from '../groups/finalizers.js';
import { GROUP_LABEL, nodeLabelOf, ownerOfNamespace } from '../groups/names.js';
import type { NodeGroup } from '../groups/node-group.js';
import { orAbsent } from '../kube/client.js';
import { NAMESPACES, NODES, resource } from '../kube/resources.js';
import { removeUnusedPodPolicies } from './admission-policies.js';
import type { HostView } from './host-view.js';
import type { Term } from './term.js';

const RBAC = 'rbac.authorization.k8s.io/v1';
const RENAMED_KINDS = [
  resource(RBAC, 'ClusterRoleBinding', 'clusterrolebindings'),
  resource(RBAC, 'ClusterRole', 'clusterroles'),
];

/** Returns what is still awaited, or undefined when nothing of the group is left on the host. */
export async function sweep(term: Term, group: NodeGroup, view: HostView): Promise<string | undefined> {
  const { name } = group.metadata;
  const { client } = view.host;
  const owned = { labelSelector: `${GROUP_LABEL}=${name}` };
  const namespaces = (await client.list(NAMESPACES, owned)).filter((it) => ownerOfNamespace(it.metadata));
  for (const namespace of namespaces)
    if (!isTerminating(namespace)) await client.remove(NAMESPACES, namespace.metadata);
  if (namespaces.length > 0)
    return `the host to remove the namespaces ${firstFew(
      namespaces.map((it) => it.metadata.name),
      ', ',
    )}`;
  for (const of of RENAMED_KINDS)
    for (const { metadata } of await client.list(of, owned)) await client.remove(of, metadata);
  const unlabel = { metadata: { labels: { [nodeLabelOf(name)]: null } } };
  for (const node of [...view.membership.labelledFor(name)])
    await orAbsent(client.patch(NODES, { name: node }, unlabel));
  if (term.groupsOfHost(view.host.name).every(isTerminating)) await removeUnusedPodPolicies(client);
  return undefined;
}
