import { writeFile } from 'node:fs/promises';
import { applyAccess, SERVICE_ACCOUNTS } from '../controller/install.js';
import { Client } from '../kube/client.js';
import type { Route } from '../kube/endpoint.js';
import { kubeconfigEndpoint, type KubeconfigChoice } from '../kube/kubeconfig.js';
import { pathOf } from '../kube/resources.js';

export interface CredentialsOptions extends KubeconfigChoice {
  namespace: string;
  out: string;
}

const ACCOUNT = 'edgegroups';
// Nothing renews the token while a pod runs, so it must outlive any pod. Deleting the account revokes it.
const TOKEN_SECONDS = 10 * 365 * 86_400;

function kubeconfigFor({ server, ca, serverName, insecure, proxy }: Route, token: string): object {
  const cluster = {
    server,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'tls-server-name': serverName,
    'insecure-skip-tls-verify': insecure,
    'proxy-url': proxy?.url,
  };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': ACCOUNT,
    contexts: [{ name: ACCOUNT, context: { cluster: 'karmada', user: ACCOUNT } }],
    clusters: [{ name: 'karmada', cluster }],
    users: [{ name: ACCOUNT, user: { token } }],
  };
}

/** Trades an administrator's kubeconfig for one that can do only what `serve` needs. */
export async function credentials({ namespace, out, ...choice }: CredentialsOptions): Promise<void> {
  const karmada = new Client(await kubeconfigEndpoint(choice));
  await applyAccess(karmada, namespace);
  const { status } = await karmada.json<{ status: { token: string; expirationTimestamp: string } }>({
    method: 'POST',
    path: pathOf(SERVICE_ACCOUNTS, { namespace, name: ACCOUNT, subresource: 'token' }),
    body: { spec: { expirationSeconds: TOKEN_SECONDS } },
  });
  const { route } = await karmada.endpoint();
  await writeFile(out, JSON.stringify(kubeconfigFor(route, status.token), undefined, 2), { mode: 0o600 });
  console.log(
    `wrote ${out} for the account ${namespace}/${ACCOUNT}, valid until ${status.expirationTimestamp}`,
  );
}
