// The paths that are not resources: discovery, schemas and health.
import pick from 'lodash/pick.js';
import { hasCode } from '../../kube/errors.js';
import { joinPath } from '../../kube/resources.js';
import { sendBytes, type Visit } from '../exchange.js';
import { refusalIn, type Answer } from '../host/caller.js';
import { noSuchPath, Refusal } from '../refusals.js';

const DISCOVERY = new Set(['api', 'apis', 'version']);
// The host's /metrics, /logs and /debug speak of all groups, and are not served.
const PASSED_ON = new Set(['healthz', 'livez', 'readyz', 'openapi', 'openid', '.well-known']);
const ANSWER_HEADERS = [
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

async function readDiscovery({ caller, site }: Visit, path: string, headers: Headers): Promise<Answer> {
  await site.access.require(caller, { nonResourceAttributes: { verb: 'get', path } }, `get ${path}`);
  const load = (): Promise<Answer> => caller.ask({ path, headers, isShared: true });
  const answer = await site.documents.get(JSON.stringify([path, headers]), load);
  if (answer.code === 429) throw refusalIn(answer);
  return answer;
}

/**
 * Karmada reads each group's discovery every 10 s, on a few workers that all clusters share. While the host throttles,
 * a caller gets what it was last given, so that its retries do not hold those workers.
 */
async function discovery(visit: Visit, path: string, headers: Headers): Promise<Answer> {
  const { lastDocuments } = visit.site;
  const key = JSON.stringify([visit.caller.key, path, headers]);
  try {
    const answer = await readDiscovery(visit, path, headers);
    if (answer.code === 200) lastDocuments.set(key, answer);
    return answer;
  } catch (error) {
    const last = hasCode(error, 429) ? lastDocuments.get(key) : undefined;
    if (!last) throw error;
    return last;
  }
}

export async function serveDocument(visit: Visit): Promise<void> {
  const { request, response, call, caller, site } = visit;
  const [root = ''] = call.segments;
  const isKnown = DISCOVERY.has(root) || PASSED_ON.has(root);
  if (!isKnown || call.verb !== 'get') {
    await site.access.authenticate(caller);
    throw isKnown ? new Refusal(405, 'this path can only be read') : noSuchPath();
  }
  const path = joinPath(call.segments);
  const headers = { accept: '*/*', ...pick(request.headers, ['accept', 'accept-encoding']) };
  // The host checks the token of what is passed on. An access review would be throttled, and health checks are not.
  const answer = await (DISCOVERY.has(root)
    ? discovery(visit, path, headers)
    : caller.ask({
        path,
        query: call.query,
        headers: { ...headers, ...pick(request.headers, ['if-none-match']) },
      }));
  const { location } = answer.headers;
  sendBytes(response, answer.code, answer.body, {
    ...pick(answer.headers, ANSWER_HEADERS),
    // An outdated hash in a schema's address is redirected.
    ...(location?.startsWith('/') && { location: `/groups/${call.group}${location}` }),
  });
}
