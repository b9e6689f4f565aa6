// Subresources whose bytes are passed on unread: logs, exec, attach, port-forward and proxies.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { pipeline, type Duplex } from 'node:stream';
import { joinPath } from '../../kube/resources.js';
import { withoutKeys } from '../../util/json-path.js';
import type { Exchange } from '../exchange.js';
import { isJson, readAnswer, refusalIn } from '../host/caller.js';
import { Refusal } from '../refusals.js';
import type { Target } from '../wire/call.js';

const STREAMS = new Set([
  'pods/log',
  'pods/exec',
  'pods/attach',
  'pods/portforward',
  'pods/proxy',
  'services/proxy',
  'nodes/proxy',
]);
// The rest of a kubelet's API reaches every pod on the node, whoever's it is.
const OPEN_KUBELET_PATHS = new Set(['healthz', 'metrics', 'stats', 'configz']);
const NOT_PASSED_ON =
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

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return withoutKeys(headers, (name) => NOT_PASSED_ON.test(name));
}

function tunnel(client: Duplex, answer: IncomingMessage, host: Duplex, early: Buffer): void {
  const lines = answer.rawHeaders.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
  client.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
  client.write(early);
  pipeline(client, host, () => undefined);
  pipeline(host, client, () => client.destroy());
  client.once('close', () => host.destroy());
}

export function stream(exchange: Exchange, isUpgrade: boolean): Promise<void> {
  const { request, response, caller, call, onEnd } = exchange.visit;
  const { resource, subresource, tail } = exchange.target;
  if (resource === 'nodes' && !OPEN_KUBELET_PATHS.has(tail[0] ?? ''))
    throw new Refusal(403, `of a node's proxy, a group reaches only ${[...OPEN_KUBELET_PATHS].join(', ')}`);
  const path = exchange.path() + (tail.length > 0 ? joinPath(tail) : '') + (call.endsInSlash ? '/' : '');
  const isChunked = request.headers['transfer-encoding'] !== undefined;
  const headers = {
    ...endToEnd(request.headers),
    ...(subresource !== 'proxy' && { accept: 'application/json, */*', 'accept-encoding': 'identity' }),
    ...(isUpgrade ? { connection: 'Upgrade' } : isChunked && { 'transfer-encoding': 'chunked' }),
  };
  return new Promise((resolve, reject) => {
    if (response.destroyed) {
      resolve();
      return;
    }
    const outgoing = caller.start({ method: request.method, path, query: call.query, headers });
    response.once('close', () => outgoing.destroy());
    outgoing.on('error', reject);
    outgoing.on('upgrade', (answer, socket, early) => {
      response.statusCode = 101;
      tunnel(request.socket, answer, socket.setTimeout(0), early);
      onEnd(() => socket.destroy());
      resolve();
    });
    outgoing.on('response', (answer) => {
      const { statusCode = 502 } = answer;
      if (statusCode >= 400 && subresource !== 'proxy' && isJson(answer))
        return void readAnswer(answer).then(refusalIn).then(reject, reject);
      const location = answer.headers.location?.replace(exchange.path(), () =>
        joinPath(['groups', call.group, ...call.segments.slice(0, call.segments.length - tail.length)]),
      );
      response
        .writeHead(statusCode, { ...endToEnd(answer.headers), ...(location && { location }) })
        .flushHeaders();
      pipeline(answer, response, () => undefined);
      onEnd(() => response.destroy());
      resolve();
    });
    if (isUpgrade) outgoing.end();
    else request.pipe(outgoing);
  });
}
