import { ignoreNotFound, type Client } from './client.js';
import { hasCode } from './errors.js';
import { apiVersionSegments, joinPath, resource, type Resource } from './resources.js';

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
  return (await ignoreNotFound(client.json<{ resources?: ApiResource[] }>({ path })))?.resources ?? [];
}

/** The collection of a kind, or undefined if the server does not have it. */
export async function resourceOfKind(
  client: Client,
  { apiVersion, kind }: { apiVersion: string; kind: string },
): Promise<Resource | undefined> {
  const found = (await resourcesIn(client, apiVersion)).find(
    (it) => it.kind === kind && !it.name.includes('/'),
  );
  return found && resource(apiVersion, kind, found.name);
}

/**
 * Every namespaced or every cluster-scoped collection that stores objects, in its preferred version. An extension API
 * that is down is skipped, or one broken metrics server would fail every caller.
 */
export async function storedResources(
  client: Client,
  { namespaced }: { namespaced: boolean },
): Promise<Resource[]> {
  const { groups } = await client.json<{ groups: { preferredVersion: { groupVersion: string } }[] }>({
    path: '/apis',
  });
  const found: Resource[] = [];
  for (const apiVersion of ['v1', ...groups.map((it) => it.preferredVersion.groupVersion)]) {
    const resources = await resourcesIn(client, apiVersion).catch((error: unknown) => {
      if (hasCode(error, 503)) return [];
      throw error;
    });
    for (const { name, kind, verbs, ...it } of resources)
      if (it.namespaced === namespaced && verbs.includes('list') && verbs.includes('patch'))
        found.push(resource(apiVersion, kind, name));
  }
  return found;
}
