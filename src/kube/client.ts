import type { IncomingMessage } from 'node:http';
import { parseJson, stringifyJson } from '../util/json.js';
import { readBody } from '../util/read-body.js';
import { TransportCache, type EndpointProvider } from './endpoint.js';
import { ApiError, hasCode } from './errors.js';
import { finishRequest, parseErrorStatus, startRequest } from './http.js';
import { readList } from './list-reader.js';
import { pathOf, type Address, type Resource } from './resources.js';
import type { KubeObject, List, ObjectMeta } from './types.js';

export type Query = Record<string, string | number | boolean | undefined>;

export interface ApiRequest {
  method?: string;
  path: string;
  query?: Query;
  headers?: Record<string, string>;
  /** Sent as JSON. */
  body?: unknown;
  signal?: AbortSignal | undefined;
  /** Fail when the server is silent for this many milliseconds. */
  idleTimeoutMs?: number;
}

export interface ListScope {
  namespace?: string | undefined;
  labelSelector?: string | undefined;
  fieldSelector?: string | undefined;
}

export interface ListOptions extends ListScope {
  /** The objects come without spec and status. */
  metadataOnly?: boolean;
  /** The server answers from its watch cache, which is cheap and may be a moment old. */
  fromCache?: boolean;
}

export type ObjectAddress = Address & { name: string };

const FIELD_MANAGER = 'edgegroups';
const DEFAULT_HEADERS = {
  accept: 'application/json',
  'content-type': 'application/json',
  'user-agent': FIELD_MANAGER,
};
const IDLE_TIMEOUT_MS = 30_000;
// Small enough that one page is parsed and indexed without holding up other work.
const PAGE_SIZE = 250;
const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

async function readText(response: IncomingMessage): Promise<string> {
  return (await readBody(response)).toString();
}

async function readError(response: IncomingMessage, { method = 'GET', path }: ApiRequest): Promise<ApiError> {
  const { statusCode = 0, headers } = response;
  const text = await readText(response);
  const status = parseErrorStatus(headers, text);
  const message = status.message ?? `${method} ${path}: ${statusCode} ${text.slice(0, 200).trim()}`;
  return new ApiError(statusCode, message, status);
}

function toSearchParams(query: Query = {}): URLSearchParams {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) if (value !== undefined) search.set(key, String(value));
  return search;
}

/**
 * A Kubernetes API client that sends JSON over kept-alive connections. client-node's own calls drop unknown fields and
 * reconnect each time.
 */
export class Client {
  readonly #transports = new TransportCache();

  constructor(
    readonly endpoint: EndpointProvider,
    private readonly onResponse?: (method: string, code: number) => void,
  ) {}

  /** Sends a request and returns the response with its body unread. Throws an ApiError unless it is a success. */
  async open(call: ApiRequest): Promise<IncomingMessage> {
    const { method = 'GET', path, signal, idleTimeoutMs = IDLE_TIMEOUT_MS } = call;
    const { route, clientCertificate, headers } = await this.endpoint();
    const body = call.body === undefined ? undefined : Buffer.from(stringifyJson(call.body));
    const outgoing = startRequest(this.#transports.get(route, clientCertificate), {
      method,
      path,
      query: toSearchParams(call.query),
      headers: {
        ...DEFAULT_HEADERS,
        ...(body && { 'content-length': body.length }),
        ...headers,
        ...call.headers,
      },
      signal,
      idleTimeout: { ms: idleTimeoutMs, message: `${route.server} was silent for ${idleTimeoutMs / 1000} s` },
    });
    const response = await finishRequest(outgoing, body);
    const code = response.statusCode ?? 0;
    this.onResponse?.(method, code);
    if (code >= 300) throw await readError(response, call);
    return response;
  }

  async text(call: ApiRequest): Promise<string> {
    return readText(await this.open(call));
  }

  async json<T>(call: ApiRequest): Promise<T> {
    return parseJson(await this.text(call)) as T;
  }

  get<T>(of: Resource<T>, address: ObjectAddress, signal?: AbortSignal): Promise<T> {
    return this.json({ path: pathOf(of, address), signal });
  }

  /** Like get, but undefined if there is no such object. */
  find<T>(of: Resource<T>, address: ObjectAddress, signal?: AbortSignal): Promise<T | undefined> {
    return ignoreNotFound(this.get(of, address, signal));
  }

  /** Calls `visit` for each object of one consistent list, with apiVersion and kind set. Returns the list's version. */
  async forEach<T extends KubeObject>(
    of: Resource<T>,
    { namespace, labelSelector, fieldSelector, metadataOnly, fromCache }: ListOptions,
    visit: (object: T) => void,
    signal?: AbortSignal,
  ): Promise<string> {
    const path = pathOf(of, { namespace });
    const type = { kind: of.kind, apiVersion: of.apiVersion };
    const headers = metadataOnly ? { accept: METADATA_LIST } : undefined;
    const paging = fromCache ? { resourceVersion: 0 } : { limit: PAGE_SIZE };
    let metadata: List<T>['metadata'] = {};
    do {
      const query = { labelSelector, fieldSelector, ...paging, continue: metadata.continue };
      const page = await this.open({ path, query, headers, signal });
      metadata = (await readList(page, (item) => visit(Object.assign(item as T, type)))).metadata ?? {};
    } while (metadata.continue);
    return metadata.resourceVersion ?? '';
  }

  async list<T extends KubeObject>(
    of: Resource<T>,
    options: ListOptions = {},
    signal?: AbortSignal,
  ): Promise<T[]> {
    const items: T[] = [];
    await this.forEach(of, options, (item) => items.push(item), signal);
    return items;
  }

  create<T extends KubeObject>(of: Resource<T>, object: T): Promise<T> {
    const path = pathOf(of, { namespace: object.metadata.namespace });
    return this.json({ method: 'POST', path, body: withTypeMeta(of, object) });
  }

  update<T extends KubeObject>(of: Resource<T>, object: T, subresource?: string): Promise<T> {
    const path = pathOf(of, { ...object.metadata, subresource });
    return this.json({ method: 'PUT', path, body: withTypeMeta(of, object) });
  }

  /** Server-side apply, taking over any field that another manager holds. */
  apply<T extends KubeObject>(of: Resource<T>, object: T, signal?: AbortSignal): Promise<T> {
    return this.json({
      method: 'PATCH',
      path: pathOf(of, object.metadata),
      signal,
      query: { fieldManager: FIELD_MANAGER, force: true },
      headers: { 'content-type': 'application/apply-patch+yaml' },
      body: withTypeMeta(of, object),
    });
  }

  /** A JSON Patch if `patch` is an array, else a merge patch. */
  patch<T>(of: Resource<T>, address: ObjectAddress, patch: object): Promise<T> {
    const type = Array.isArray(patch) ? 'application/json-patch+json' : 'application/merge-patch+json';
    return this.json({
      method: 'PATCH',
      path: pathOf(of, address),
      headers: { 'content-type': type },
      body: patch,
    });
  }

  /** Deletes an object if it exists. Given a uid, it does not delete a newer object of the same name. */
  remove(of: Resource<unknown>, address: ObjectAddress & { uid?: string | undefined }): Promise<void> {
    return this.#remove(pathOf(of, address), { uid: address.uid });
  }

  /** Like remove, but fails with 409 if the object has changed since it was read. */
  removeUnchanged(of: Resource<unknown>, metadata: ObjectMeta): Promise<void> {
    return this.#remove(pathOf(of, metadata), {
      uid: metadata.uid,
      resourceVersion: metadata.resourceVersion,
    });
  }

  close(): void {
    this.#transports.close();
  }

  async #remove(path: string, preconditions: object): Promise<void> {
    await ignoreNotFound(
      this.text({ method: 'DELETE', path, body: { preconditions, propagationPolicy: 'Background' } }),
    );
  }
}

function withTypeMeta<T extends KubeObject>({ apiVersion, kind }: Resource<T>, object: T): T {
  return { apiVersion, kind, ...object };
}

/** Turns a 404 into undefined. */
export async function ignoreNotFound<T>(result: Promise<T>): Promise<T | undefined> {
  try {
    return await result;
  } catch (error) {
    if (hasCode(error, 404)) return undefined;
    throw error;
  }
}
