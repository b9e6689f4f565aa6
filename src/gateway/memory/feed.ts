import { EventEmitter, once } from 'node:events';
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
import type { Namespaces } from '../host/namespaces.js';
import { staggerMs } from '../stagger.js';
import { itemOf } from './item-of.js';
import { EVERYONE, type Item, type ResourceView } from './items.js';
import { afterOwnerIsKnown } from './owner-gate.js';
import { Shelves } from './shelves.js';
import type { Watcher } from './watcher.js';

type HostObject = KubeObject & ApiObject;

export interface FeedSite {
  host: Host;
  namespaces: Namespaces;
  log: Logger;
}

// In sweeps, which come every 30 s.
const HISTORY_SWEEPS = 4;
const IDLE_SWEEPS = 10;
const MAX_SNAPSHOTS = 8;

/** One upstream watch of one resource, kept in memory for all groups. */
export class Feed {
  /** Undefined until the first list is complete. */
  shelves: Shelves | undefined;
  /** Why the first list has not come. */
  failure: unknown;
  /** The latest version that this replica has seen written. */
  written = 0;
  #loading = new Shelves();
  #idleSweeps = 0;
  /** Objects that have been deleted through this replica, and are still here. */
  readonly #doomed = new Set<Item | undefined>();
  readonly #versionsAtSweeps: number[] = [];
  readonly #snapshots = new Map<string, Item[]>();
  /** For each namespace that could be a group's, the plain name that its objects were given, if any. */
  readonly #assumed = new Map<string, string | undefined>();
  readonly #watchers = new SetMap<Watcher>();
  readonly #progress = new EventEmitter().setMaxListeners(0);
  readonly #stop = new AbortController();

  constructor(
    private readonly site: FeedSite,
    readonly of: Resource,
    private readonly view: ResourceView,
  ) {
    const { signal } = this.#stop;
    const sink: WatchHandler<HostObject> = {
      listStarted: () => (this.#loading = new Shelves()),
      listed: (object) => this.#listed(object),
      listEnded: (version) => this.#listEnded(Number(version)),
      changed: (type, object) => this.#changed(type, object),
      bookmark: (version) => this.#bookmark(Number(version)),
      failed: (error) => this.#failed(error),
    };
    const gated = (): WatchHandler<HostObject> =>
      afterOwnerIsKnown(sink, site.namespaces, {
        signal,
        onForeign: (namespace) => this.#noteOwner(namespace),
        onOverflow: () => this.stop(),
        onFailure: (error) => site.log.warn({ error: messageOf(error) }, 'could not tell whose an object is'),
      });
    site.host.source.subscribe(of as Resource<HostObject>, view.scope === 'namespaced' ? gated() : sink, {
      signal,
    });
    // Objects come or go with no event of their own, which only a new list can tell a client.
    site.namespaces.onOwnerChange((name) => {
      if (this.#assumed.has(name) && this.#assumed.get(name) !== view.plainNameOf(name)) this.stop();
    }, signal);
  }

  get isStopped(): boolean {
    return this.#stop.signal.aborted;
  }

  get isIdle(): boolean {
    return this.#idleSweeps >= IDLE_SWEEPS;
  }

  /** Whether memory is complete up to a version, waiting for that no longer than `ms`. */
  async reaches(version: number, ms: number): Promise<boolean> {
    this.#idleSweeps = 0;
    let signal: AbortSignal | undefined;
    while (!this.isStopped) {
      if (this.shelves ? this.shelves.version >= version : this.failure !== undefined)
        return this.shelves !== undefined;
      signal ??= AbortSignal.timeout(ms);
      if (!(await once(this.#progress, 'progress', { signal }).catch(() => false))) break;
    }
    return false;
  }

  /** The host's latest version of this resource. Asking its watch cache for one absent name costs it next to nothing. */
  async latestVersion(): Promise<number> {
    const path = pathOf(this.of, { namespace: this.view.scope === 'namespaced' ? 'default' : undefined });
    const query = { resourceVersion: 0, fieldSelector: 'metadata.name=-' };
    const { metadata } = await this.site.host.client.json<List<unknown>>({ path, query });
    return this.#doomed.size > 0 ? Infinity : Math.max(this.written, Number(metadata.resourceVersion));
  }

  /** The answer to a deletion has no version to wait for. */
  noteDeletion(key: string): void {
    const item = this.shelves?.get(key);
    if (item) this.#doomed.add(item);
  }

  /** Like `Shelves.itemsAt`, but sorted once for all the pages of a list. */
  snapshot(group: string, version: number): Item[] | undefined {
    const key = `${group} ${version}`;
    const items = this.#snapshots.get(key) ?? this.shelves?.itemsAt(group, version);
    if (this.#snapshots.size >= MAX_SNAPSHOTS) this.#snapshots.clear();
    if (items) this.#snapshots.set(key, items);
    return items;
  }

  /** Tells a watcher what it has missed, and then each change. */
  attach(watcher: Watcher): void {
    const missed = this.isStopped ? undefined : this.shelves?.changesSince(watcher.group, watcher.version);
    if (!missed) {
      watcher.expire();
      return;
    }
    watcher.replay(missed);
    for (const key of [watcher.group, EVERYONE]) this.#watchers.add(key, watcher);
  }

  detach(watcher: Watcher): void {
    for (const key of [watcher.group, EVERYONE]) this.#watchers.delete(key, watcher);
  }

  sweep(): void {
    this.#idleSweeps = this.#watchers.get(EVERYONE).size > 0 ? 0 : this.#idleSweeps + 1;
    this.#snapshots.clear();
    this.#doomed.clear();
    this.#versionsAtSweeps.push(this.shelves?.version ?? 0);
    if (this.#versionsAtSweeps.length > HISTORY_SWEEPS)
      this.shelves?.forget(this.#versionsAtSweeps.shift() ?? 0);
    for (const name of this.#assumed.keys())
      if (!this.site.namespaces.isRemembered(name)) this.#assumed.delete(name);
  }

  stop(): void {
    this.#stop.abort();
    this.#expireWatchers();
  }

  #noteOwner(namespace: string): void {
    if (groupInName(namespace) !== undefined) this.#assumed.set(namespace, this.view.plainNameOf(namespace));
  }

  #itemOf(object: HostObject): Item | undefined {
    this.#noteOwner(object.metadata.namespace ?? '');
    return itemOf(object, this.view);
  }

  #listed(object: HostObject): void {
    const known = this.shelves?.get(keyOf(object.metadata));
    const item = known?.version === Number(object.metadata.resourceVersion) ? known : this.#itemOf(object);
    if (item) this.#loading.put(item);
  }

  #listEnded(version: number): void {
    this.shelves = this.#loading;
    this.shelves.listEnded(version);
    this.written = 0;
    this.#snapshots.clear();
    this.#expireWatchers();
  }

  #changed(type: EventType, object: HostObject): void {
    if (!this.shelves) return;
    const [key, isDeletion] = [keyOf(object.metadata), type === 'DELETED'];
    const before = this.shelves.get(key);
    this.#doomed.delete(before);
    const after = isDeletion && !before ? undefined : this.#itemOf(object);
    const change = { version: Number(object.metadata.resourceVersion), before, after, isDeletion };
    for (const group of this.shelves.apply(key, change))
      for (const watcher of this.#watchers.get(group)) watcher.tell(change);
    this.#progress.emit('progress');
  }

  #bookmark(version: number): void {
    if (!this.shelves || version < this.shelves.version) return;
    this.shelves.version = version;
    for (const watcher of this.#watchers.get(EVERYONE)) watcher.bookmark(version);
    this.#progress.emit('progress');
  }

  #failed(error: unknown): void {
    this.failure = error;
    // Its CRD has been deleted.
    if (hasCode(error, 404)) this.stop();
    this.#progress.emit('progress');
  }

  #expireWatchers(): void {
    const watchers = [...this.#watchers.get(EVERYONE)];
    for (const [index, watcher] of watchers.entries()) {
      this.detach(watcher);
      watcher.expire(staggerMs(index, watchers.length));
    }
    this.#progress.emit('progress');
  }
}
