import { EventEmitter, once } from 'node:events';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { groupInName } from '../../api/names.js';
import type { Host } from '../../fleet/fleet.js';
import { hasCode } from '../../kube/errors.js';
import type { ApiObject } from '../../kube/objects.js';
import { keyOf, pathOf, type Resource } from '../../kube/resources.js';
import type { EventType, WatchHandler } from '../../kube/source.js';
import type { KubeObject, List } from '../../kube/types.js';
import { messageOf } from '../../util/errors.js';
import { SetMap } from '../../util/set-map.js';
import { staggerMs } from '../stagger.js';
import { ALL_GROUPS, type CachedObject, type ResourceView } from './cached-object.js';
import { GroupStore } from './group-store.js';
import { withNamespaceBarrier } from './namespace-barrier.js';
import type { NamespaceCache } from './namespace-cache.js';
import { toCachedObject } from './to-cached-object.js';
import type { Watcher } from './watcher.js';

type HostObject = KubeObject & ApiObject;

interface WatchCacheContext {
  host: Host;
  namespaces: NamespaceCache;
  log: Logger;
}

// Both count calls of `sweep`, which come every 30 s.
const HISTORY_SWEEPS = 4;
const IDLE_SWEEPS = 10;
const MAX_SNAPSHOTS = 8;

/** Caches one resource of a host for all groups, from a single watch. */
export class WatchCache {
  /** Undefined until the first list is complete. */
  store: GroupStore | undefined;
  /** The error of the last failed list or watch. */
  failure: unknown;
  /** The latest version that has been written through this replica. */
  #lastWrittenVersion = 0;
  #loading = new GroupStore();
  #idleSweeps = 0;
  /** Objects that were deleted through this replica, and whose DELETED event has not arrived. */
  readonly #pendingDeletes = new Set<CachedObject | undefined>();
  readonly #versionsAtSweeps: number[] = [];
  readonly #snapshots = new LRUCache<string, CachedObject[]>({ max: MAX_SNAPSHOTS });
  /** For each namespace named like a group's, the plain name that was used to translate its objects. */
  readonly #namesUsed = new Map<string, string | undefined>();
  readonly #watchers = new SetMap<Watcher>();
  readonly #progress = new EventEmitter().setMaxListeners(0);
  readonly #stop = new AbortController();

  constructor(
    private readonly context: WatchCacheContext,
    readonly of: Resource,
    private readonly view: ResourceView,
  ) {
    const { signal } = this.#stop;
    const handler: WatchHandler<HostObject> = {
      listStarted: () => (this.#loading = new GroupStore()),
      listed: (object) => this.#listed(object),
      listEnded: (version) => this.#listEnded(Number(version)),
      changed: (type, object) => this.#changed(type, object),
      bookmark: (version) => this.#bookmark(Number(version)),
      failed: (error) => this.#failed(error),
    };
    const subscriber = view.scope === 'namespaced' ? this.#behindBarrier(handler) : handler;
    context.host.source.subscribe(of as Resource<HostObject>, subscriber, { signal });
    // When a namespace's owner changes, its objects change group without any event. Clients must list again.
    context.namespaces.onOwnerChange((name) => {
      if (this.#namesUsed.has(name) && this.#namesUsed.get(name) !== view.plainNameOf(name)) this.stop();
    }, signal);
  }

  get isStopped(): boolean {
    return this.#stop.signal.aborted;
  }

  get isIdle(): boolean {
    return this.#idleSweeps >= IDLE_SWEEPS;
  }

  /** Waits up to `ms` for the cache to reach a version. Returns whether it has. */
  async waitForVersion(version: number, ms: number): Promise<boolean> {
    this.#idleSweeps = 0;
    let signal: AbortSignal | undefined;
    while (!this.isStopped) {
      if (this.store && this.store.version >= version) return true;
      if (!this.store && this.failure !== undefined) return false;
      signal ??= AbortSignal.timeout(ms);
      if (!(await once(this.#progress, 'progress', { signal }).catch(() => false))) break;
    }
    return false;
  }

  /** The host's latest version of this resource. Listing a name that cannot exist costs the host very little. */
  async latestVersion(): Promise<number> {
    const path = pathOf(this.of, { namespace: this.view.scope === 'namespaced' ? 'default' : undefined });
    const query = { resourceVersion: 0, fieldSelector: 'metadata.name=-' };
    const { metadata } = await this.context.host.client.json<List<unknown>>({ path, query });
    return this.#pendingDeletes.size > 0
      ? Infinity
      : Math.max(this.#lastWrittenVersion, Number(metadata.resourceVersion));
  }

  recordWrite(version: number): void {
    // An aggregated API server's version may be NaN, which is never greater.
    if (version > this.#lastWrittenVersion) this.#lastWrittenVersion = version;
  }

  /** The response to a DELETE has no version to wait for, so lists bypass the cache until the event arrives. */
  recordDeletion(key: string): void {
    const item = this.store?.get(key);
    if (item) this.#pendingDeletes.add(item);
  }

  /** Like `GroupStore.itemsAt`, but sorted once for all the pages of a list. */
  snapshot(group: string, version: number): CachedObject[] | undefined {
    const key = `${group} ${version}`;
    const items = this.#snapshots.get(key) ?? this.store?.itemsAt(group, version);

    if (items) this.#snapshots.set(key, items);
    return items;
  }

  /** Sends a watcher the changes that it has missed, and then each new one. */
  attach(watcher: Watcher): void {
    const missed = this.isStopped ? undefined : this.store?.changesSince(watcher.group, watcher.version);
    if (!missed) {
      watcher.expire();
      return;
    }
    watcher.replay(missed);
    for (const key of [watcher.group, ALL_GROUPS]) this.#watchers.add(key, watcher);
  }

  detach(watcher: Watcher): void {
    for (const key of [watcher.group, ALL_GROUPS]) this.#watchers.delete(key, watcher);
  }

  sweep(): void {
    this.#idleSweeps = this.#watchers.get(ALL_GROUPS).size > 0 ? 0 : this.#idleSweeps + 1;
    this.#snapshots.clear();
    this.#pendingDeletes.clear();
    this.#versionsAtSweeps.push(this.store?.version ?? 0);
    if (this.#versionsAtSweeps.length > HISTORY_SWEEPS)
      this.store?.compact(this.#versionsAtSweeps.shift() ?? 0);
    for (const name of this.#namesUsed.keys())
      if (!this.context.namespaces.isCached(name)) this.#namesUsed.delete(name);
  }

  stop(): void {
    this.#stop.abort();
    this.#expireWatchers();
  }

  #behindBarrier(handler: WatchHandler<HostObject>): WatchHandler<HostObject> {
    const { namespaces, log } = this.context;
    return withNamespaceBarrier(handler, namespaces, {
      signal: this.#stop.signal,
      onForeign: (namespace) => this.#recordOwner(namespace),
      onOverflow: () => this.stop(),
      onFailure: (error) => log.warn({ error: messageOf(error) }, 'could not tell whose an object is'),
    });
  }

  #recordOwner(namespace: string): void {
    if (groupInName(namespace) !== undefined)
      this.#namesUsed.set(namespace, this.view.plainNameOf(namespace));
  }

  #toCached(object: HostObject): CachedObject | undefined {
    this.#recordOwner(object.metadata.namespace ?? '');
    return toCachedObject(object, this.view);
  }

  #listed(object: HostObject): void {
    const cached = this.store?.get(keyOf(object.metadata));
    const item =
      cached?.version === Number(object.metadata.resourceVersion) ? cached : this.#toCached(object);
    if (item) this.#loading.put(item);
  }

  #listEnded(version: number): void {
    this.store = this.#loading;
    this.store.listEnded(version);
    this.#lastWrittenVersion = 0;
    this.#snapshots.clear();
    this.#expireWatchers();
  }

  #changed(type: EventType, object: HostObject): void {
    if (!this.store) return;
    const [key, isDeletion] = [keyOf(object.metadata), type === 'DELETED'];
    const before = this.store.get(key);
    this.#pendingDeletes.delete(before);
    const after = isDeletion && !before ? undefined : this.#toCached(object);
    const change = { version: Number(object.metadata.resourceVersion), before, after, isDeletion };
    for (const group of this.store.apply(key, change))
      for (const watcher of this.#watchers.get(group)) watcher.notify(change);
    this.#progress.emit('progress');
  }

  #bookmark(version: number): void {
    if (!this.store || version < this.store.version) return;
    this.store.version = version;
    for (const watcher of this.#watchers.get(ALL_GROUPS)) watcher.bookmark(version);
    this.#progress.emit('progress');
  }

  #failed(error: unknown): void {
    this.failure = error;
    // Its CRD has been deleted.
    if (hasCode(error, 404)) this.stop();
    this.#progress.emit('progress');
  }

  #expireWatchers(): void {
    const watchers = [...this.#watchers.get(ALL_GROUPS)];
    for (const [index, watcher] of watchers.entries()) {
      this.detach(watcher);
      watcher.expire(staggerMs(index, watchers.length));
    }
    this.#progress.emit('progress');
  }
}
