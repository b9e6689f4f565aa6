// Watches, from the watch cache where it can serve them.
import type { WatchCache } from '../cache/watch-cache.js';
import { Watcher } from '../cache/watcher.js';
import type { ResourceRequest } from '../request/context.js';
import { selectionOf, type Selection } from '../translate/selection.js';
import { JSON_TYPE } from '../wire/bodies.js';
import { booleanIn, numberIn } from '../wire/query.js';
import { watchOnHost } from './host-watch.js';
import { authorizedCacheFor, readPage } from './list.js';

const MAX_WATCH_SECONDS = 3600;

async function watchFromCache(
  request: ResourceRequest,
  cache: WatchCache,
  selection: Selection,
): Promise<void> {
  const { info, response, metrics, registerStream } = request;
  const { query } = info;
  const seconds = Math.min(numberIn(query, 'timeoutSeconds') || Infinity, MAX_WATCH_SECONDS);
  const requested = numberIn(query, 'resourceVersion');
  const wantsInitialEvents = query.has('sendInitialEvents')
    ? booleanIn(query, 'sendInitialEvents')
    : !requested;
  const state = wantsInitialEvents
    ? await readPage(request, cache, { selection, limit: Infinity })
    : undefined;
  if (response.destroyed) return;

  const wantsBookmarks = booleanIn(query, 'allowWatchBookmarks');
  const watcher = new Watcher(response, {
    group: info.group,
    of: cache.of,
    selection,
    version: state ? Number(state.version) : requested || (cache.store?.version ?? 0),
    wantsBookmarks,
    onEvents: (count) => metrics.watchEvents.inc(count),
    onTooSlow: () => metrics.droppedWatches.inc(),
  });
  // A final bookmark keeps a quiet group's resourceVersion recent enough to resume from on any replica.
  const end = (): void => {
    watcher.bookmark(cache.store?.version ?? 0);
    watcher.end();
  };
  const timer = setTimeout(end, seconds * 1000);
  response.once('close', () => {
    clearTimeout(timer);
    cache.detach(watcher);
  });
  response.writeHead(200, { 'content-type': JSON_TYPE }).flushHeaders();
  if (state) watcher.begin(state.entries, wantsBookmarks && query.has('sendInitialEvents'));
  cache.attach(watcher);
  registerStream(end);
}

export async function handleWatch(request: ResourceRequest): Promise<void> {
  const selection = selectionOf(request.info.query, request.view);
  const cache = await authorizedCacheFor(request, selection);
  if (!cache) return watchOnHost(request, selection);
  const { namespace } = request.address;
  if (namespace) selection.fields.push({ field: 'metadata.namespace', equal: true, value: namespace });
  return watchFromCache(request, cache, selection);
}
