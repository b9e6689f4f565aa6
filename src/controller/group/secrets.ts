// Keeps a Push group's Secrets, which hold its host's tokens and the gateway's CA.
import { labelsOfGroup, type NodeGroup } from '../../api/node-group.js';
import type { ClusterAccess } from '../../groups/group-cluster.js';
import { keyOf, SECRETS } from '../../kube/resources.js';
import type { Cluster, SecretReference } from '../../kube/types.js';
import type { ReconcileContext } from '../context.js';
import { NotReadyError } from '../ready-condition.js';
import { createOrUpdate, removeManaged } from '../writes.js';
import { gatewayUrlOf } from './context.js';

const DEFAULT_NAMESPACE = 'karmada-cluster';

// A Cluster's name cannot contain a dot, so `karmadactl join` never uses these names.
function secretRefsOf(group: string, host: Cluster | undefined): [SecretReference, SecretReference] {
  const namespace = host?.spec.secretRef?.namespace ?? DEFAULT_NAMESPACE;
  return [
    { namespace, name: `edgegroups.${group}` },
    { namespace, name: `edgegroups.${group}.impersonator` },
  ];
}

export async function syncSecrets(
  ctx: ReconcileContext,
  group: NodeGroup,
  host: Cluster,
): Promise<ClusterAccess> {
  /** Returns whether the group's Secret has a token. */
  async function copyToken(
    from: SecretReference | undefined,
    to: SecretReference,
    extraData = {},
  ): Promise<boolean> {
    const token = from && (await ctx.secrets.get(from))?.data?.token;
    const actual = await ctx.secrets.get(to);
    // Keep the last token while the host's Secret is being replaced.
    if (!token) return actual !== undefined && from !== undefined;
    const wanted = { metadata: { ...to, labels: labelsOfGroup(group) }, data: { token, ...extraData } };
    await createOrUpdate(ctx.karmada, SECRETS, wanted, actual);
    return true;
  }
  const [secretRef, impersonatorSecretRef] = secretRefsOf(group.metadata.name, host);
  const caBundle = Buffer.from(ctx.settings.ca.current()).toString('base64');
  if (!(await copyToken(host.spec.secretRef, secretRef, { caBundle }))) {
    const where = host.spec.secretRef ? `the Secret ${keyOf(host.spec.secretRef)}` : 'spec.secretRef';
    throw new NotReadyError('NoCredentials', `the host ${host.metadata.name} has no token in ${where}`);
  }
  const canImpersonate = await copyToken(host.spec.impersonatorSecretRef, impersonatorSecretRef);
  const apiEndpoint = gatewayUrlOf(ctx, group.metadata.name);
  return { apiEndpoint, secretRef, ...(canImpersonate && { impersonatorSecretRef }) };
}

/** Reads from the API server, because the cache may lack a Secret that was just created. */
export async function removeSecrets(
  ctx: ReconcileContext,
  group: string,
  host: Cluster | undefined,
): Promise<void> {
  for (const ref of secretRefsOf(group, host))
    await removeManaged(ctx.karmada, SECRETS, await ctx.karmada.find(SECRETS, ref));
}
