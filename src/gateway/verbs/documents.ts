// The paths that are not resources: discovery, schemas and health.
import pick from 'lodash/pick.js';
import { joinPath } from '../../kube/resources.js';
import { sendBytes, type Visit } from '../exchange.js';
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
];

export async function serveDocument({ request, response, call, caller, site }: Visit): Promise<void> {
  const [root = ''] = call.segments;
  if (!DISCOVERY.has(root) && !PASSED_ON.has(root)) throw noSuchPath();
  if (call.verb !== 'get') throw new Refusal(405, 'this path can only be read');
  const path = joinPath(call.segments);
  const headers = { accept: '*/*', ...pick(request.headers, ['accept', 'accept-encoding']) };
  const isCached = DISCOVERY.has(root);
  if (isCached)
    await site.access.require(caller, { nonResourceAttributes: { verb: 'get', path } }, `get ${path}`);
  const answer = await (isCached
    ? site.documents.get(JSON.stringify([path, headers]), () => caller.ask({ path, headers }))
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
