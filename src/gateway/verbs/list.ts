// Lists, from the watch cache where it can serve them.
import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import sortedLastIndexBy from 'lodash/sortedLastIndexBy.js';
import { hasCode } from '../../kube/errors.js';
import { messageOf } from '../../util/errors.js';
import {
  isCachedField,
  matchesSelection,
  type CachedObject,
  type Chunks,
  type ProjectedObject,
} from '../cache/cached-object.js';
import type { WatchCache } from '../cache/watch-cache.js';
import { noSuchPath, resourceVersionTooLarge, toGatewayError, unavailable } from '../errors.js';
import { authorize } from '../request/authorize.js';
import type { ResourceRequest } from '../request/context.js';
import { selectedName, selectionOf, type Selection } from '../translate/selection.js';
import { JSON_TYPE } from '../wire/bodies.js';
import { numberIn } from '../wire/query.js';
import { BYTES_PER_WRITE, nextWrite, sendBytes } from '../wire/responses.js';
import {
  formatContinueToken,
  listFromHost,
  parseContinueToken,
  type ListPosition,
  type ListRequest,
  type Page,
} from './host-list.js';

const FIRST_LIST_MS = 10_000;
// If the cache does not catch up within this time, the host serves the list.
const CATCH_UP_MS = 25;
const ITEMS_PER_TURN = 10_000;
const [COMMA, END] = [Buffer.from(','), Buffer.from(']}\n')];

async function waitForSync(cache: WatchCache, resource: string): Promise<WatchCache> {
  if (await cache.waitForVersion(0, FIRST_LIST_MS)) return cache;
  if (hasCode(cache.failure, 429)) throw toGatewayError(cache.failure);
  const why = cache.failure === undefined ? 'still being read' : `not readable: ${messageOf(cache.failure)}`;
  throw unavailable(`the host's ${resource} are ${why}`);
}

/** Authorises a list or a watch, and returns the cache that can serve it. Undefined if the host must serve it. */
export async function authorizedCacheFor(
  request: ResourceRequest,
  selection: Selection,
): Promise<WatchCache | undefined> {
  const { target, view, hostState, info } = request;
  const isInNamespace = target.namespace !== undefined;
  // A caller with rights to one namespace may join a watch of all namespaces, but never start one.
  const mayJoin = info.verb === 'watch' && hostState.runningCache(target)?.store !== undefined;
  if (isInNamespace && !mayJoin) return undefined;
  await authorize(request, selectedName(selection));
  const { kind, verbs, namespaced } = await hostState.discovery.resourceOf(target);
  if (isInNamespace && !namespaced) throw noSuchPath();
  const hasFields = selection.fields.every(({ field }) => isCachedField(view, field));
  if (request.wantsTableOrMetadata || !hasFields || !verbs.includes('watch')) return undefined;
  const of = { apiVersion: target.apiVersion, plural: target.plural, kind };
  const cache = hostState.ensureCache(of, view.resource, view.scope);
  // An aggregated API server may use versions that are not numbers, which cannot be ordered.
  return Number.isNaN(cache.store?.version) ? undefined : waitForSync(cache, view.resource);
}

function keyAt({ namespace, after = '' }: ListPosition): string {
  return namespace === undefined ? after : `${namespace}/${after}`;
}

function positionAfter({ key }: Pick<CachedObject, 'key'>, version: string): ListPosition {
  const slash = key.indexOf('/');
  return { version, namespace: slash < 0 ? undefined : key.slice(0, slash), after: key.slice(slash + 1) };
}

/** The version at which the cache can serve a list. Undefined if the cache is too far behind. */
async function versionToServe(cache: WatchCache, query: URLSearchParams): Promise<number | undefined> {
  const requested = numberIn(query, 'resourceVersion');
  if (!(await cache.waitForVersion(requested ?? (await cache.latestVersion()), CATCH_UP_MS)))
    return undefined;
  return query.get('resourceVersionMatch') === 'Exact' ? requested : cache.store?.version;
}

/** Selects one page from a sorted snapshot. `last` is set if more objects follow it. */
async function selectPage(
  items: CachedObject[],
  group: string,
  { selection, limit, from }: ListRequest,
): Promise<{ entries: Chunks[]; last?: ProjectedObject }> {
  const entries: Chunks[] = [];
  const start = from
    ? sortedLastIndexBy<Pick<CachedObject, 'key'>>(items, { key: keyAt(from) }, (it) => it.key)
    : 0;
  for (let index = start, last; index < items.length; index++) {
    if (index % ITEMS_PER_TURN === ITEMS_PER_TURN - 1) await setImmediate();
    const projected = items[index]?.projectFor(group);
    if (!projected || !matchesSelection(projected, selection)) continue;
    if (last && entries.length >= limit) return { entries, last };
    entries.push(projected.chunks);
    last = projected;
  }
  return { entries };
}

async function listFromCache(
  request: ResourceRequest,
  cache: WatchCache,
  list: ListRequest,
): Promise<Page | undefined> {
  const { from } = list;
  if (from?.token !== undefined) return undefined;
  const { group } = request.view;
  const version = from ? Number(from.version) : await versionToServe(cache, request.info.query);
  const items = version === undefined ? undefined : cache.snapshot(group, version);
  if (!items) return undefined;
  const { entries, last } = await selectPage(items, group, list);
  const head = { kind: `${cache.of.kind}List`, apiVersion: cache.of.apiVersion };
  return { head, version: String(version), entries, next: last && positionAfter(last, String(version)) };
}

export async function readPage(
  request: ResourceRequest,
  cache: WatchCache | undefined,
  list: ListRequest,
): Promise<Page> {
  const cached = cache && (await listFromCache(request, cache, list));
  request.metrics.lists.inc({ source: cached ? 'memory' : 'host' });
  return cached ?? listFromHost(request, list);
}

function chunksOf({ head, version, entries, next }: Page): Buffer[] {
  const metadata = { resourceVersion: version || undefined, continue: next && formatContinueToken(next) };
  const empty = JSON.stringify({ ...head, metadata, [head.kind === 'Table' ? 'rows' : 'items']: [] });
  const chunks: Buffer[] = [Buffer.from(empty.slice(0, -2))];
  for (const entry of entries) {
    if (chunks.length > 1) chunks.push(COMMA);
    chunks.push(...entry);
  }
  chunks.push(END);
  return chunks;
}

function* batchesOf(chunks: Buffer[]): Generator<Buffer> {
  for (let start = 0; start < chunks.length;) {
    const { bytes, end } = nextWrite(chunks, start);
    yield bytes;
    start = end;
  }
}

async function sendPage(response: ServerResponse, page: Page): Promise<void> {
  const chunks = chunksOf(page);
  const size = chunks.reduce((sum, { length }) => sum + length, 0);
  if (size <= BYTES_PER_WRITE) sendBytes(response, 200, Buffer.concat(chunks, size));
  else
    await pipeline(
      batchesOf(chunks),
      response.writeHead(200, { 'content-type': JSON_TYPE, 'content-length': size }),
    );
}

export async function handleList(request: ResourceRequest): Promise<void> {
  const { info, response } = request;
  const selection = selectionOf(info.query, request.view);
  const token = info.query.get('continue');
  const list = {
    selection,
    limit: numberIn(info.query, 'limit') || Infinity,
    from: token ? parseContinueToken(token) : undefined,
  };
  const cache = await authorizedCacheFor(request, selection);
  // As in an API server, a cached list at resourceVersion 0 ignores the limit.
  if (cache && info.query.get('resourceVersion') === '0') list.limit = Infinity;
  const requested = Number(info.query.get('resourceVersion'));
  const page = await readPage(request, cache, list);
  if (page.version && requested > Number(page.version))
    throw resourceVersionTooLarge(requested, page.version);
  await sendPage(response, page);
}
