import { endpointOf } from '../fleet/live-fleet.js';
import { Client } from '../kube/client.js';
import type { Endpoint } from '../kube/endpoint.js';
import { CLUSTERS, pathOf, SECRETS } from '../kube/resources.js';
import type { Cluster } from '../kube/types.js';

const TIMEOUT_MS = 4000;

async function readEndpoint<T>(endpoint: Endpoint, read: (host: Client) => Promise<T>): Promise<T> {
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

/** Reads a host through Karmada's proxy, as the caller. If that fails, connects directly with the host's Secret. */
export async function readHost<T>(
  karmada: Client,
  host: Cluster,
  read: (host: Client) => Promise<T>,
): Promise<T> {
  const karmadaEndpoint = await karmada.endpoint();
  const proxy = pathOf(CLUSTERS, { name: host.metadata.name, subresource: 'proxy' });
  try {
    return await readEndpoint(
      {
        ...karmadaEndpoint,
        route: { ...karmadaEndpoint.route, server: karmadaEndpoint.route.server.replace(/\/$/, '') + proxy },
      },
      read,
    );
  } catch (error) {
    if (!host.spec.secretRef) throw error;
    return readEndpoint(endpointOf(host, await karmada.get(SECRETS, host.spec.secretRef)), read);
  }
}
