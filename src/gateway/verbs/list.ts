import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import sortedLastIndexBy from 'lodash/sortedLastIndexBy.js';
import { messageOf } from '../../kube/errors.js';
import { sendBytes, type Exchange } from '../exchange.js';
import type { Feed } from '../memory/feed.js';
import { isKeptField, isSelected, type Chunks, type Item } from '../memory/items.js';
import { noSuchPath, unavailable } from '../refusals.js';
import { selectedName, selectionOf, type Selection } from '../view/selection.js';
import { JSON_TYPE } from '../wire/bodies.js';
import { numberIn } from '../wire/query.js';
import { listFromHost, positionIn, tokenOf, type Page, type Position, type Wanted } from './host-list.js';

const FIRST_LIST_MS = 10_000;
// Memory that is further behind than this leaves the list to the host.
const CATCH_UP_MS = 25;
const ITEMS_PER_TURN = 10_000;
const BYTES_PER_WRITE = 2 ** 20;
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

function* piecesOf({ head, version, entries, next }: Page): Generator<Buffer, undefined> {
  const metadata = { resourceVersion: version || undefined, continue: next && tokenOf(next) };
  const empty = JSON.stringify({ ...head, metadata, [head.kind === 'Table' ? 'rows' : 'items']: [] });
  let [chunks, size]: [Buffer[], number] = [[Buffer.from(empty.slice(0, -2))], 0];
  for (const [index, entry] of entries.entries()) {
    if (index > 0) chunks.push(COMMA);
    chunks.push(...entry);
    for (const { length } of entry) size += length;
    if (size < BYTES_PER_WRITE) continue;
    yield Buffer.concat(chunks);
    [chunks, size] = [[], 0];
  }
  yield Buffer.concat([...chunks, END]);
}

async function sendPage(response: ServerResponse, page: Page): Promise<void> {
  const pieces = piecesOf(page);
  const [first = END, second] = [pieces.next().value, pieces.next().value];
  if (!second) {
    sendBytes(response, 200, first);
    return;
  }
  await pipeline(
    async function* () {
      yield* [first, second];
      for (const piece of pieces) yield await setImmediate(piece);
    },
    response.writeHead(200, { 'content-type': JSON_TYPE }),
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
  await sendPage(response, await pageOf(exchange, feed, wanted));
}
