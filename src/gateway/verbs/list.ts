import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import sortedLastIndexBy from 'lodash/sortedLastIndexBy.js';
import { hasCode } from '../../kube/errors.js';
import { messageOf } from '../../util/errors.js';
import { sendBytes, type Exchange } from '../exchange.js';
import type { Feed } from '../memory/feed.js';
import { isKeptField, isSelected, type Chunks, type Item } from '../memory/items.js';
import { BYTES_PER_WRITE } from '../memory/watcher.js';
import { fromTheFuture, noSuchPath, refusalFor, unavailable } from '../refusals.js';
import { selectedName, selectionOf, type Selection } from '../view/selection.js';
import { JSON_TYPE } from '../wire/bodies.js';
import { numberIn } from '../wire/query.js';
import { listFromHost, positionIn, tokenOf, type Page, type Position, type Wanted } from './host-list.js';

const FIRST_LIST_MS = 10_000;
// Memory that is further behind than this leaves the list to the host.
const CATCH_UP_MS = 25;
const ITEMS_PER_TURN = 10_000;
const [COMMA, END] = [Buffer.from(','), Buffer.from(']}\n')];

/** The feed that can serve a read, which the host has then authorised; or none, and the host must serve it. */
export async function feedFor(exchange: Exchange, selection: Selection): Promise<Feed | undefined> {
  const { target, view, visit } = exchange;
  // A right to one namespace never starts a watch of all.
  const isRunning = visit.site.runningFeed(target)?.shelves !== undefined;
  if (target.namespace !== undefined && !(isRunning && visit.call.verb === 'watch')) return undefined;
  await exchange.authorize(selectedName(selection));
  const { kind, verbs, namespaced } = await visit.site.discovery.resourceOf(target);
  if (target.namespace !== undefined && !namespaced) throw noSuchPath();
  const isKept = selection.fields.every(({ field }) => isKeptField(view, field));
  if (exchange.wantsOtherForm || !isKept || !verbs.includes('watch')) return undefined;
  const of = { apiVersion: target.apiVersion, plural: target.plural, kind };
  const feed = visit.site.feedOf(of, view.resource, view.scope);
  // Versions that are not numbers cannot be ordered. Only an aggregated API server may have such.
  if (Number.isNaN(feed.shelves?.version)) return undefined;
  if (await feed.reaches(0, FIRST_LIST_MS)) return feed;
  if (hasCode(feed.failure, 429)) throw refusalFor(feed.failure);
  const why = feed.failure === undefined ? 'still being read' : `not readable: ${messageOf(feed.failure)}`;
  throw unavailable(`the host's ${view.resource} are ${why}`);
}

function keyAt({ namespace, after = '' }: Position): string {
  return namespace === undefined ? after : `${namespace}/${after}`;
}

function positionAfter({ key }: Pick<Item, 'key'>, version: string): Position {
  const slash = key.indexOf('/');
  return { version, namespace: slash < 0 ? undefined : key.slice(0, slash), after: key.slice(slash + 1) };
}

/** The version at which memory may answer, or undefined if it is too far behind. */
async function versionToServe(feed: Feed, query: URLSearchParams): Promise<number | undefined> {
  const asked = numberIn(query, 'resourceVersion');
  if (!(await feed.reaches(asked ?? (await feed.latestVersion()), CATCH_UP_MS))) return undefined;
  return query.get('resourceVersionMatch') === 'Exact' ? asked : feed.shelves?.version;
}

async function listFromMemory(
  exchange: Exchange,
  feed: Feed,
  { selection, limit, from }: Wanted,
): Promise<Page | undefined> {
  if (from?.token !== undefined) return undefined;
  const { group } = exchange.view;
  const version = from ? Number(from.version) : await versionToServe(feed, exchange.visit.call.query);
  const items = version === undefined ? undefined : feed.snapshot(group, version);
  if (!items) return undefined;
  const head = { kind: `${feed.of.kind}List`, apiVersion: feed.of.apiVersion };
  const page = { head, version: String(version), entries: [] as Chunks[] };
  const start = from ? sortedLastIndexBy<Pick<Item, 'key'>>(items, { key: keyAt(from) }, (it) => it.key) : 0;
  for (let index = start, last; index < items.length; index++) {
    if (index % ITEMS_PER_TURN === ITEMS_PER_TURN - 1) await setImmediate();
    const sight = items[index]?.seenBy(group);
    if (!sight || !isSelected(sight, selection)) continue;
    if (last && page.entries.length >= limit) return { ...page, next: positionAfter(last, page.version) };
    page.entries.push(sight.chunks);
    last = sight;
  }
  return page;
}

export async function pageOf(exchange: Exchange, feed: Feed | undefined, wanted: Wanted): Promise<Page> {
  const remembered = feed && (await listFromMemory(exchange, feed, wanted));
  exchange.visit.metrics.lists.inc({ source: remembered ? 'memory' : 'host' });
  return remembered ?? listFromHost(exchange, wanted);
}

function chunksOf({ head, version, entries, next }: Page): Buffer[] {
  const metadata = { resourceVersion: version || undefined, continue: next && tokenOf(next) };
  const empty = JSON.stringify({ ...head, metadata, [head.kind === 'Table' ? 'rows' : 'items']: [] });
  const chunks: Buffer[] = [Buffer.from(empty.slice(0, -2))];
  for (const entry of entries) {
    if (chunks.length > 1) chunks.push(COMMA);
    chunks.push(...entry);
  }
  chunks.push(END);
  return chunks;
}

function* inWrites(chunks: Buffer[]): Generator<Buffer> {
  for (let start = 0, end = 0, size = 0; start < chunks.length; [start, size] = [end, 0]) {
    while (end < chunks.length && size < BYTES_PER_WRITE) size += chunks[end++]?.length ?? 0;
    yield Buffer.concat(chunks.slice(start, end), size);
  }
}

async function sendPage(response: ServerResponse, page: Page): Promise<void> {
  const chunks = chunksOf(page);
  const size = chunks.reduce((sum, { length }) => sum + length, 0);
  if (size <= BYTES_PER_WRITE) sendBytes(response, 200, Buffer.concat(chunks, size));
  else
    await pipeline(
      inWrites(chunks),
      response.writeHead(200, { 'content-type': JSON_TYPE, 'content-length': size }),
    );
}

export async function list(exchange: Exchange): Promise<void> {
  const { call, response } = exchange.visit;
  const selection = selectionOf(call.query, exchange.view);
  const token = call.query.get('continue');
  const wanted = {
    selection,
    limit: numberIn(call.query, 'limit') || Infinity,
    from: token ? positionIn(token) : undefined,
  };
  const feed = await feedFor(exchange, selection);
  // As from an API server's cache: a list at any version is not paged.
  if (feed && call.query.get('resourceVersion') === '0') wanted.limit = Infinity;
  const asked = Number(call.query.get('resourceVersion'));
  const page = await pageOf(exchange, feed, wanted);
  if (page.version && asked > Number(page.version)) throw fromTheFuture(asked, page.version);
  await sendPage(response, page);
}
