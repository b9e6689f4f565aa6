import { writeFile } from 'node:fs/promises';
import { applyRbac, SERVICE_ACCOUNTS } from '../controller/install/install.js';
import { Client } from '../kube/client.js';
import { kubeconfigDocument } from '../kube/kubeconfig-document.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../kube/kubeconfig.js';
import { pathOf } from '../kube/resources.js';

export interface CredentialsOptions extends KubeconfigChoice {
  namespace: string;
  out: string;
}

const ACCOUNT = 'edgegroups';
// Nothing renews the token while a pod runs, so it must outlive any pod. Deleting the account revokes it.
const TOKEN_SECONDS = 10 * 365 * 86_400;

/** Uses an administrator's kubeconfig to write one that has only the permissions that `serve` needs. */
export async function credentials({ namespace, out, ...choice }: CredentialsOptions): Promise<void> {
  const karmada = new Client(await kubeconfigEndpoint(choice));
  await applyRbac(karmada, namespace);
  const { status } = await karmada.json<{ status: { token: string; expirationTimestamp: string } }>({
    method: 'POST',
    path: pathOf(SERVICE_ACCOUNTS, { namespace, name: ACCOUNT, subresource: 'token' }),
    body: { spec: { expirationSeconds: TOKEN_SECONDS } },
  });
  const { route } = await karmada.endpoint();
  await writeFile(out, JSON.stringify(kubeconfigDocument(ACCOUNT, route, { token: status.token })), {
    mode: 0o600,
  });
  console.log(
    `wrote ${out} for the account ${namespace}/${ACCOUNT}, valid until ${status.expirationTimestamp}`,
  );
}
