import type { Exchange } from '../exchange.js';
import type { Feed } from '../memory/feed.js';
import { Watcher } from '../memory/watcher.js';
import { selectionOf, type Selection } from '../view/selection.js';
import { JSON_TYPE } from '../wire/bodies.js';
import { isOn, numberIn } from '../wire/query.js';
import { watchOnHost } from './host-watch.js';
import { feedFor, pageOf } from './list.js';

const LONGEST_WATCH_SECONDS = 3600;

async function watchInMemory(exchange: Exchange, feed: Feed, selection: Selection): Promise<void> {
  const { call, response, metrics, onEnd } = exchange.visit;
  const { query } = call;
  const seconds = Math.min(numberIn(query, 'timeoutSeconds') || Infinity, LONGEST_WATCH_SECONDS);
  const asked = numberIn(query, 'resourceVersion');
  const wantsState = query.has('sendInitialEvents') ? isOn(query, 'sendInitialEvents') : !asked;
  const state = wantsState ? await pageOf(exchange, feed, { selection, limit: Infinity }) : undefined;
  if (response.destroyed) return;

  const wantsBookmarks = isOn(query, 'allowWatchBookmarks');
  const watcher = new Watcher(response, {
    group: call.group,
    of: feed.of,
    selection,
    version: state ? Number(state.version) : asked || (feed.shelves?.version ?? 0),
    wantsBookmarks,
    onEvents: (count) => metrics.watchEvents.inc(count),
    onTooSlow: () => metrics.droppedWatches.inc(),
  });
  // The last bookmark keeps a quiet group's version recent enough for any replica.
  const end = (): void => {
    watcher.bookmark(feed.shelves?.version ?? 0);
    watcher.end();
  };
  const timer = setTimeout(end, seconds * 1000);
  response.once('close', () => {
    clearTimeout(timer);
    feed.detach(watcher);
  });
  response.writeHead(200, { 'content-type': JSON_TYPE }).flushHeaders();
  if (state) watcher.begin(state.entries, wantsBookmarks && query.has('sendInitialEvents'));
  feed.attach(watcher);
  onEnd(end);
}

export async function watch(exchange: Exchange): Promise<void> {
  const selection = selectionOf(exchange.visit.call.query, exchange.view);
  const feed = await feedFor(exchange, selection);
  if (!feed) return watchOnHost(exchange, selection);
  const { namespace } = exchange.address;
  if (namespace) selection.fields.push({ field: 'metadata.namespace', equal: true, value: namespace });
  return watchInMemory(exchange, feed, selection);
}
