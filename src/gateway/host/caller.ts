// Calls to the host with the caller's own credentials.
import { hash } from 'node:crypto';
import type { ClientRequest, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { Transport } from '../../kube/endpoint.js';
import { finishRequest, parseErrorStatus, startRequest, type HttpOptions } from '../../kube/http.js';
import type { ApiObject } from '../../kube/objects.js';
import { withoutKeys } from '../../util/json-path.js';
import { parseJson } from '../../util/json.js';
import { readBody } from '../../util/read-body.js';
import { failureStatus, GatewayError, HostError } from '../errors.js';
import { JSON_TYPE, jsonPayload, type Payload } from '../wire/bodies.js';
import type { Deadline } from './deadline.js';

/** The Authorization and Impersonate-* headers of a request. */
type Identity = Record<string, string[]>;

export interface HostRequest {
  method?: string | undefined;
  path: string;
  query?: URLSearchParams | undefined;
  headers?: OutgoingHttpHeaders | undefined;
  payload?: Payload | undefined;
  /** Other requests wait for the response too, so this request's deadline must not abort it. */
  isShared?: boolean;
}

export interface HostResponse {
  code: number;
  headers: IncomingMessage['headers'];
  warnings: string[];
  body: Buffer;
}

// An API server gives up on a request after 60 s.
const IDLE_TIMEOUT = { ms: 65_000, message: 'the host is silent' };

export function identityOf({ headersDistinct }: IncomingMessage): Identity {
  const isIdentity = (name: string): boolean => name === 'authorization' || name.startsWith('impersonate-');
  const identity = withoutKeys(headersDistinct, (name) => !isIdentity(name)) as Identity;
  if (identity.authorization?.length !== 1 || !/^bearer +\S/i.test(identity.authorization.join()))
    throw new GatewayError(401, 'Unauthorized: the gateway needs one bearer token that the host accepts');
  return identity;
}

export async function readHostResponse(response: IncomingMessage): Promise<HostResponse> {
  const { statusCode: code = 0, headers } = response;
  const warnings = headers.warning === undefined ? [] : (response.headersDistinct.warning ?? []);
  return { code, headers, warnings, body: await readBody(response) };
}

/** A 200 response, for a request that the gateway completes without the host. */
export function localResponse(object: unknown, warnings: string[] = []): HostResponse {
  return { code: 200, headers: {}, warnings, body: jsonPayload(object).bytes };
}

export function objectIn({ body }: HostResponse): ApiObject {
  return parseJson(body.toString()) as ApiObject;
}

export function hostErrorOf({ code, headers, body }: HostResponse): HostError {
  const text = body.toString();
  const status = parseErrorStatus(headers, text, failureStatus(code, text.slice(0, 1000).trim()));
  return new HostError(code, status.message ?? '', status);
}

/** Calls the host with the credentials of the gateway's caller. The transport has none of its own. */
export class Caller {
  constructor(
    private readonly transport: Transport,
    readonly identity: Identity,
    private readonly deadline: Deadline,
    private readonly userAgent = 'edgegroups-gateway',
  ) {}

  /** Identifies the caller in a cache. It is a hash, so that no cache holds a token. */
  get key(): string {
    return hash('sha256', JSON.stringify(this.identity), 'base64');
  }

  impersonating(user: string): Caller {
    const identity = { ...this.identity, 'impersonate-user': [user] };
    return new Caller(this.transport, identity, this.deadline, this.userAgent);
  }

  /** Starts a request, for which the body has yet to be written and ended. */
  start(
    { method, path, query, headers, isShared = false }: HostRequest,
    idleTimeout?: HttpOptions['idleTimeout'],
  ): ClientRequest {
    const allHeaders = { 'user-agent': this.userAgent, ...headers, ...this.identity };
    const options = { method, path, query, headers: allHeaders, idleTimeout };
    return this.deadline.track(this.transport, () => startRequest(this.transport, options), isShared);
  }

  /** Returns the host's response, whatever its status code. */
  async fetch(request: HostRequest): Promise<HostResponse> {
    return readHostResponse(await this.#roundTrip(request));
  }

  /** Returns the host's response with its body unread. Throws a HostError unless it is a success. */
  async open(request: HostRequest): Promise<IncomingMessage> {
    const response = await this.#roundTrip(request);
    if ((response.statusCode ?? 0) >= 300) throw hostErrorOf(await readHostResponse(response));
    return response;
  }

  /** Like `fetch`, but throws a HostError unless the response is a success. */
  async send(request: HostRequest): Promise<HostResponse> {
    return readHostResponse(await this.open(request));
  }

  async #roundTrip(request: HostRequest): Promise<IncomingMessage> {
    const { payload, method = 'GET' } = request;
    const bodyHeaders = payload && { 'content-type': payload.type, 'content-length': payload.bytes.length };
    const headers = { accept: JSON_TYPE, ...request.headers, ...bodyHeaders };
    const outgoing = this.start({ ...request, headers }, IDLE_TIMEOUT);
    try {
      return await finishRequest(outgoing, payload?.bytes);
    } catch (error) {
      // The host may close an idle connection just as it is reused. Only a GET is safe to repeat.
      const wasReset = outgoing.reusedSocket && (error as NodeJS.ErrnoException).code === 'ECONNRESET';
      if (wasReset && method === 'GET') return this.#roundTrip(request);
      throw error;
    }
  }
}
