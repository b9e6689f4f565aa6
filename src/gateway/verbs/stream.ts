// Subresources that are proxied without translation: logs, exec, attach, port-forward and proxies.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { pipeline, type Duplex } from 'node:stream';
import { isJsonResponse } from '../../kube/http.js';
import { joinPath } from '../../kube/resources.js';
import { withoutKeys } from '../../util/json-path.js';
import { forbidden } from '../errors.js';
import { hostErrorOf, readHostResponse } from '../host/caller.js';
import { hostPathOf } from '../request/call-host.js';
import type { ResourceRequest } from '../request/context.js';
import type { Target } from '../wire/request-info.js';

const STREAMS = new Set([
  'pods/log',
  'pods/exec',
  'pods/attach',
  'pods/portforward',
  'pods/proxy',
  'services/proxy',
  'nodes/proxy',
]);
// The rest of the kubelet's API reaches every pod on the node, including those of other groups.
const OPEN_KUBELET_PATHS = new Set(['healthz', 'metrics', 'stats', 'configz']);
const DROPPED_HEADERS =
  /^(host|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|expect|x-remote-.*|impersonate-.*|authorization)$/;

export function isStream(
  { resource, apiGroup, namespace, subresource = '' }: Target,
  isUpgrade: boolean,
): boolean {
  // An aggregated API may have streams of its own, such as a virtual machine's console.
  const mayBeStream =
    apiGroup !== '' && namespace !== undefined && !['', 'status', 'scale'].includes(subresource);
  return STREAMS.has(`${resource}/${subresource}`) || (isUpgrade && mayBeStream);
}

function forwardedHeaders(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return withoutKeys(headers, (name) => DROPPED_HEADERS.test(name));
}

function tunnel(client: Duplex, hostResponse: IncomingMessage, host: Duplex, head: Buffer): void {
  const lines = hostResponse.rawHeaders.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
  client.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
  client.write(head);
  pipeline(client, host, () => undefined);
  pipeline(host, client, () => client.destroy());
  client.once('close', () => host.destroy());
}

export function handleStream(request: ResourceRequest): Promise<void> {
  const { isUpgrade, incoming, response, caller, info, registerStream } = request;
  const { resource, subresource, tail } = request.target;
  if (resource === 'nodes' && !OPEN_KUBELET_PATHS.has(tail[0] ?? ''))
    throw forbidden(`of a node's proxy, a group reaches only ${[...OPEN_KUBELET_PATHS].join(', ')}`);
  const path = hostPathOf(request) + (tail.length > 0 ? joinPath(tail) : '') + (info.endsInSlash ? '/' : '');
  const isChunked = incoming.headers['transfer-encoding'] !== undefined;
  const headers = {
    ...forwardedHeaders(incoming.headers),
    ...(subresource !== 'proxy' && { accept: 'application/json, */*', 'accept-encoding': 'identity' }),
    ...(isUpgrade ? { connection: 'Upgrade' } : isChunked && { 'transfer-encoding': 'chunked' }),
  };
  return new Promise((resolve, reject) => {
    if (response.destroyed) {
      resolve();
      return;
    }
    const outgoing = caller.start({ method: incoming.method, path, query: info.query, headers });
    response.once('close', () => outgoing.destroy());
    outgoing.on('error', reject);
    outgoing.on('upgrade', (hostResponse, socket, head) => {
      response.statusCode = 101;
      tunnel(incoming.socket, hostResponse, socket.setTimeout(0), head);
      registerStream(() => socket.destroy());
      resolve();
    });
    outgoing.on('response', (hostResponse) => {
      const { statusCode = 502 } = hostResponse;
      if (statusCode >= 400 && subresource !== 'proxy' && isJsonResponse(hostResponse.headers))
        return void readHostResponse(hostResponse).then(hostErrorOf).then(reject, reject);
      const location = hostResponse.headers.location?.replace(hostPathOf(request), () =>
        joinPath(['groups', info.group, ...info.segments.slice(0, info.segments.length - tail.length)]),
      );
      response
        .writeHead(statusCode, { ...forwardedHeaders(hostResponse.headers), ...(location && { location }) })
        .flushHeaders();
      pipeline(hostResponse, response, () => undefined);
      registerStream(() => response.destroy());
      resolve();
    });
    if (isUpgrade) outgoing.end();
    else incoming.pipe(outgoing);
  });
}
