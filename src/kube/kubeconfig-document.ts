import type { Route } from './endpoint.js';

/** A kubeconfig with one context, of this name. */
export function kubeconfigDocument(
  name: string,
  { server, ca, serverName, insecure, proxy }: Route,
  user: Record<string, string>,
): object {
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
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
}
