import { endpointOf } from '../fleet/live-fleet.js';
import { Client } from '../kube/client.js';
import type { Endpoint } from '../kube/endpoint.js';
import { CLUSTERS, pathOf, SECRETS } from '../kube/resources.js';
import type { Cluster } from '../kube/types.js';

const TIMEOUT_MS = 4000;

async function readAt<T>(endpoint: Endpoint, read: (host: Client) => Promise<T>): Promise<T> {
  const client = new Client(() => endpoint);
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    await client.text({ path: '/version', signal }).catch((error: unknown) => {
      throw signal.aborted ? new Error(`no answer in ${TIMEOUT_MS / 1000} s`) : error;
    });
    return await read(client);
  } finally {
    client.close();
  }
}

/** Reads a host through Karmada's proxy, as the caller. Failing that, directly, if the caller may read its Secret. */
export async function readHost<T>(
  karmada: Client,
  host: Cluster,
  read: (host: Client) => Promise<T>,
): Promise<T> {
  const own = await karmada.endpoint();
  const proxy = pathOf(CLUSTERS, { name: host.metadata.name, subresource: 'proxy' });
  try {
    return await readAt(
      { ...own, route: { ...own.route, server: own.route.server.replace(/\/$/, '') + proxy } },
      read,
    );
  } catch (error) {
    if (!host.spec.secretRef) throw error;
    return readAt(endpointOf(host, await karmada.get(SECRETS, host.spec.secretRef)), read);
  }
}
