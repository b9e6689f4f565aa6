import { hash } from 'node:crypto';
import type { ClientRequest, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { dropIdleConnections, type Transport } from '../../kube/endpoint.js';
import { withRetryAfter } from '../../kube/errors.js';
import type { ApiObject } from '../../kube/objects.js';
import type { Status } from '../../kube/types.js';
import { parseJson } from '../../util/json.js';
import type { Deadline } from '../deadline.js';
import { failure, HostRefusal, Refusal } from '../refusals.js';
import { JSON_TYPE, type Payload } from '../wire/bodies.js';

/** The headers that say who calls. */
export type Identity = Record<string, string[]>;

export interface HostRequest {
  method?: string | undefined;
  path: string;
  query?: URLSearchParams | undefined;
  headers?: OutgoingHttpHeaders | undefined;
  payload?: Payload | undefined;
  /** Other requests wait for the answer too, so it must not end with this one's deadline. */
  isShared?: boolean;
}

export interface Answer {
  code: number;
  headers: IncomingMessage['headers'];
  warnings: string[];
  body: Buffer;
}

// An API server gives up on a call after 60 s.
const SILENCE_MS = 65_000;

export function identityOf({ rawHeaders }: IncomingMessage): Identity {
  const identity: Identity = {};
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index]?.toLowerCase() ?? '';
    if (name === 'authorization' || name.startsWith('impersonate-'))
      (identity[name] ??= []).push(rawHeaders[index + 1] ?? '');
  }
  if (identity.authorization?.length !== 1 || !/^bearer +\S/i.test(identity.authorization.join()))
    throw new Refusal(401, 'Unauthorized: the gateway needs one bearer token that the host accepts');
  return identity;
}

export function readAnswer(response: IncomingMessage): Promise<Answer> {
  const { statusCode: code = 0, headers } = response;
  const warnings = headers.warning === undefined ? [] : (response.headersDistinct.warning ?? []);
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    response.on('data', (chunk: Buffer) => chunks.push(chunk));
    response.on('end', () => resolve({ code, headers, warnings, body: Buffer.concat(chunks) }));
    response.on('error', reject);
  });
}

export function isJson({ headers }: Pick<Answer, 'headers'>): boolean {
  return headers['content-type']?.startsWith(JSON_TYPE) === true;
}

export function refusalIn(answer: Answer): HostRefusal {
  const text = answer.body.toString();
  const status = isJson(answer)
    ? (parseJson(text) as Status)
    : failure(answer.code, text.slice(0, 1000).trim());
  return new HostRefusal(answer.code, status.message ?? '', withRetryAfter(status, answer.headers));
}

/** Calls the host as the gateway's caller: the transport has no credentials of its own. */
export class Caller {
  constructor(
    private readonly transport: Transport,
    readonly identity: Identity,
    private readonly deadline: Deadline,
    private readonly userAgent = 'edgegroups-gateway',
  ) {}

  /** Tells callers apart in a cache, without holding a token. */
  get key(): string {
    return hash('sha256', JSON.stringify(this.identity), 'base64');
  }

  as(identity: Identity): Caller {
    return new Caller(this.transport, identity, this.deadline, this.userAgent);
  }

  /** Starts a request, and leaves its body and its end to whoever asked. */
  start({ method = 'GET', path, query, headers, isShared = false }: HostRequest): ClientRequest {
    const { agent, hostname, port, pathPrefix } = this.transport;
    const search = query?.size ? `?${query.toString()}` : '';
    const all = { 'user-agent': this.userAgent, ...headers, ...this.identity };
    const options = { agent, hostname, port, method, path: pathPrefix + path + search, headers: all };
    return this.deadline.allow(this.transport, () => httpsRequest(options), isShared);
  }

  /** The host's answer, whatever its code. */
  async ask(call: HostRequest): Promise<Answer> {
    return readAnswer(await this.#respond(call));
  }

  /** The unread body of the host's answer. Throws a HostRefusal unless the host agrees. */
  async open(call: HostRequest): Promise<IncomingMessage> {
    const response = await this.#respond(call);
    if ((response.statusCode ?? 0) >= 300) throw refusalIn(await readAnswer(response));
    return response;
  }

  /** Like ask, but throws a HostRefusal unless the host agrees. */
  async send(call: HostRequest): Promise<Answer> {
    return readAnswer(await this.open(call));
  }

  #respond(call: HostRequest): Promise<IncomingMessage> {
    const { payload, method = 'GET' } = call;
    const described = payload && { 'content-type': payload.type, 'content-length': payload.bytes.length };
    return new Promise((resolve, reject) => {
      const outgoing = this.start({ ...call, headers: { accept: JSON_TYPE, ...call.headers, ...described } });
      outgoing.setTimeout(SILENCE_MS, () => {
        outgoing.destroy(new Error('the host is silent'));
        dropIdleConnections(this.transport.agent);
      });
      outgoing.on('response', (response) => {
        // From here on, a failure reaches whoever reads the body.
        outgoing.removeAllListeners('error').on('error', () => undefined);
        resolve(response);
      });
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        // The host closed an idle connection just as it was taken.
        const isRace = outgoing.reusedSocket && error.code === 'ECONNRESET' && method === 'GET';
        if (isRace) resolve(this.#respond(call));
        else reject(error);
      });
      outgoing.end(payload?.bytes);
    });
  }
}

export function objectIn({ body }: Answer): ApiObject {
  return parseJson(body.toString()) as ApiObject;
}
