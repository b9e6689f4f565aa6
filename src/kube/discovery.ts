import { orAbsent, type Client } from './client.js';
import { apiVersionSegments, joinPath } from './resources.js';

export interface ApiResource {
  /** The plural, or `<plural>/<subresource>`. */
  name: string;
  kind: string;
  namespaced: boolean;
  verbs: string[];
}

/** What an API server serves in one group and version. Empty if it has no such version. */
export async function resourcesIn(client: Client, apiVersion: string): Promise<ApiResource[]> {
  const path = joinPath(apiVersionSegments(apiVersion));
  return (await orAbsent(client.json<{ resources?: ApiResource[] }>({ path })))?.resources ?? [];
}
