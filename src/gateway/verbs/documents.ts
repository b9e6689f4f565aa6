// The paths that are not resources: discovery, schemas and health.
import pick from 'lodash/pick.js';
import { hasCode } from '../../kube/errors.js';
import { joinPath } from '../../kube/resources.js';
import { GatewayError, noSuchPath } from '../errors.js';
import { hostErrorOf, type HostResponse } from '../host/caller.js';
import type { AuthenticatedRequest } from '../request/context.js';
import { sendBytes } from '../wire/responses.js';

const DISCOVERY_ROOTS = new Set(['api', 'apis', 'version']);
// The host's /metrics, /logs and /debug reveal all groups, so they are not served.
const PROXIED_ROOTS = new Set(['healthz', 'livez', 'readyz', 'openapi', 'openid', '.well-known']);
const RESPONSE_HEADERS = [
  'content-type',
  'content-encoding',
  'etag',
  'vary',
  'cache-control',
  'expires',
  'last-modified',
  'retry-after',
];

type Headers = Record<string, string | undefined>;

async function readDiscovery(
  { caller, hostState }: AuthenticatedRequest,
  path: string,
  headers: Headers,
): Promise<HostResponse> {
  await hostState.access.require(caller, { nonResourceAttributes: { verb: 'get', path } }, `get ${path}`);
  const load = (): Promise<HostResponse> => caller.fetch({ path, headers, isShared: true });
  const hostResponse = await hostState.documents.get(JSON.stringify([path, headers]), load);
  if (hostResponse.code === 429) throw hostErrorOf(hostResponse);
  return hostResponse;
}

/**
 * Karmada reads each group's discovery every 10 s, on a few workers that all clusters share. While the host throttles,
 * a caller gets its previous document again, so that its retries do not block those workers.
 */
async function readDiscoveryOrLast(
  request: AuthenticatedRequest,
  path: string,
  headers: Headers,
): Promise<HostResponse> {
  const { lastDocuments } = request.hostState;
  const key = JSON.stringify([request.caller.key, path, headers]);
  try {
    const hostResponse = await readDiscovery(request, path, headers);
    if (hostResponse.code === 200) lastDocuments.set(key, hostResponse);
    return hostResponse;
  } catch (error) {
    const last = hasCode(error, 429) ? lastDocuments.get(key) : undefined;
    if (!last) throw error;
    return last;
  }
}

export async function serveDocument(request: AuthenticatedRequest): Promise<void> {
  const { incoming, response, info, caller, hostState } = request;
  const [root = ''] = info.segments;
  const isKnown = DISCOVERY_ROOTS.has(root) || PROXIED_ROOTS.has(root);
  if (!isKnown || info.verb !== 'get') {
    await hostState.access.authenticate(caller);
    throw isKnown ? new GatewayError(405, 'this path can only be read') : noSuchPath();
  }
  const path = joinPath(info.segments);
  const headers = { accept: '*/*', ...pick(incoming.headers, ['accept', 'accept-encoding']) };
  // The host checks the token of a proxied request. An access review could be throttled, while a health check never is.
  const hostResponse = await (DISCOVERY_ROOTS.has(root)
    ? readDiscoveryOrLast(request, path, headers)
    : caller.fetch({
        path,
        query: info.query,
        headers: { ...headers, ...pick(incoming.headers, ['if-none-match']) },
      }));
  const { location } = hostResponse.headers;
  sendBytes(response, hostResponse.code, hostResponse.body, {
    ...pick(hostResponse.headers, RESPONSE_HEADERS),
    // The host redirects an OpenAPI URL whose hash is outdated.
    ...(location?.startsWith('/') && { location: `/groups/${info.group}${location}` }),
  });
}
