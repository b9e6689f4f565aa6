// A group's Secrets: its host's tokens, with the CA of the gateway.
import { labelsOfGroup, type NodeGroup } from '../api/node-group.js';
import type { Access } from '../groups/group-cluster.js';
import { keyOf, SECRETS } from '../kube/resources.js';
import type { Cluster, Secret, SecretReference } from '../kube/types.js';
import { Obstacle, type Term } from './term.js';
import { put, removeManaged } from './writes.js';

const DEFAULT_NAMESPACE = 'karmada-cluster';

// No Cluster's name has a dot, so `karmadactl join` never wants these names.
function secretRefsOf(group: string, host: Cluster | undefined): [SecretReference, SecretReference] {
  const namespace = host?.spec.secretRef?.namespace ?? DEFAULT_NAMESPACE;
  return [
    { namespace, name: `edgegroups.${group}` },
    { namespace, name: `edgegroups.${group}.impersonator` },
  ];
}

async function read(term: Term, { namespace, name }: SecretReference): Promise<Secret | undefined> {
  return (await term.secretsIn(namespace)).get(name, namespace);
}

export async function syncSecrets(term: Term, group: NodeGroup, host: Cluster): Promise<Access> {
  async function copy(from: SecretReference | undefined, to: SecretReference, more = {}): Promise<boolean> {
    const token = from && (await read(term, from))?.data?.token;
    const actual = await read(term, to);
    // While the host's Secret is being replaced, the last token is the best there is.
    if (!token) return actual !== undefined && from !== undefined;
    const wanted = { metadata: { ...to, labels: labelsOfGroup(group) }, data: { token, ...more } };
    await put(term.karmada, SECRETS, wanted, actual);
    return true;
  }
  const [secretRef, impersonatorSecretRef] = secretRefsOf(group.metadata.name, host);
  const caBundle = Buffer.from(term.settings.ca.current()).toString('base64');
  if (!(await copy(host.spec.secretRef, secretRef, { caBundle }))) {
    const where = host.spec.secretRef ? `the Secret ${keyOf(host.spec.secretRef)}` : 'spec.secretRef';
    throw new Obstacle('NoCredentials', `the host ${host.metadata.name} has no token in ${where}`);
  }
  const canImpersonate = await copy(host.spec.impersonatorSecretRef, impersonatorSecretRef);
  const apiEndpoint = term.gatewayUrlOf(group.metadata.name);
  return { apiEndpoint, secretRef, ...(canImpersonate && { impersonatorSecretRef }) };
}

/** Asks the API server: the cache may lack what was made a moment ago. */
export async function removeSecrets(term: Term, group: string, host: Cluster | undefined): Promise<void> {
  for (const ref of secretRefsOf(group, host))
    await removeManaged(term.karmada, SECRETS, await term.karmada.find(SECRETS, ref));
}
