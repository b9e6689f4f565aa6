// The HTTP steps that the Client and the gateway's calls to a host have in common.
import { once } from 'node:events';
import type { ClientRequest, IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { parseJson } from '../util/json.js';
import { dropIdleConnections, type Transport } from './endpoint.js';
import { withRetryAfter } from './errors.js';
import type { Status } from './types.js';

export interface HttpOptions extends Pick<RequestOptions, 'method' | 'headers' | 'signal'> {
  path: string;
  query?: URLSearchParams | undefined;
  /** Fails the request, or its response, with `message` when no byte has moved for `ms`. */
  idleTimeout?: { ms: number; message: string } | undefined;
}

/** Starts a request. The caller writes its body and ends it. */
export function startRequest(
  { pathPrefix, ...connection }: Transport,
  { path, query, idleTimeout, ...options }: HttpOptions,
): ClientRequest {
  const search = query?.size ? `?${query.toString()}` : '';
  const outgoing = request({
    ...connection,
    ...options,
    path: pathPrefix + path + search,
    timeout: idleTimeout?.ms,
  });
  if (!idleTimeout) return outgoing;
  let response: IncomingMessage | undefined;
  outgoing.once('response', (it) => (response = it));
  return outgoing.on('timeout', () => {
    dropIdleConnections(connection.agent);
    (response ?? outgoing).destroy(new Error(idleTimeout.message));
  });
}

/** Ends a request, and waits for the headers of its response. */
export async function finishRequest(outgoing: ClientRequest, body?: Buffer): Promise<IncomingMessage> {
  // Once the response has begun, whoever reads its body gets the error.
  outgoing.on('error', () => undefined).end(body);
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
  return response;
}

export function isJsonResponse(headers: IncomingHttpHeaders): boolean {
  return headers['content-type']?.startsWith('application/json') === true;
}

/** The Status in the body of an error response, or `fallback` if that body is not JSON. */
export function parseErrorStatus(headers: IncomingHttpHeaders, body: string, fallback: Status = {}): Status {
  return withRetryAfter(isJsonResponse(headers) ? (parseJson(body) as Status) : fallback, headers);
}
