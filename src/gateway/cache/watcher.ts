import type { Writable } from 'node:stream';
import { withMetadata, type ApiObject } from '../../kube/objects.js';
import type { Resource } from '../../kube/resources.js';
import { parseJson, stringifyJson } from '../../util/json.js';
import { failureStatus } from '../errors.js';
import type { Selection } from '../translate/selection.js';
import { nextWrite } from '../wire/responses.js';
import {
  ALL_GROUPS,
  matchesSelection,
  type CachedObject,
  type Chunks,
  type ProjectedObject,
} from './cached-object.js';
import type { Change } from './group-store.js';

const eventPrefix = (type: string): Buffer => Buffer.from(`{"type":"${type}","object":`);
const ADDED = eventPrefix('ADDED');
const MODIFIED = eventPrefix('MODIFIED');
const DELETED = eventPrefix('DELETED');
const BOOKMARK = eventPrefix('BOOKMARK');
const ERROR = eventPrefix('ERROR');
const CLOSING = Buffer.from('}\n');
// The initial events do not count towards this. A client that is dropped resumes from the last event that it read.
const MAX_BACKLOG_BYTES = 8 * 2 ** 20;
// How long a client has to read the remaining events after its watch ends.
const LINGER_MS = 10_000;

// Each group's claim gives a shared object a new version, so n claims would cost n² events. Events that change only the
// version are therefore deferred and merged.
const MAX_DEFER_MS = 5000;

interface WatcherOptions {
  group: string;
  of: Resource;
  selection: Selection;
  /** The client has every change up to this version. */
  version: number;
  wantsBookmarks: boolean;
  onEvents: (count: number) => void;
  onTooSlow: () => void;
}

const jsonChunks = (value: unknown): Chunks => [Buffer.from(stringifyJson(value))];

/** One client's watch. It queues references to bytes that all watchers share, and writes as the client reads. */
export class Watcher {
  readonly group: string;
  version: number;
  #queue: Buffer[] = [];
  #queueStart = 0;
  #backlog = 0;
  #backlogLimit = MAX_BACKLOG_BYTES;
  #events = 0;
  #isFlushing = false;
  #isEnding = false;
  #isExpired = false;
  /** For each object, the latest change in which only its version is new. Oldest first. */
  readonly #deferred = new Map<string, Change>();
  #deferTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly output: Writable,
    private readonly options: WatcherOptions,
  ) {
    this.group = options.group;
    this.version = options.version;
  }

  /** Sends the initial events and, if requested, the bookmark that marks their end. */
  begin(objects: readonly Chunks[], withEndBookmark: boolean): void {
    this.#withoutBacklogLimit(() => objects.forEach((chunks) => this.#send(ADDED, chunks)));
    if (withEndBookmark) this.#sendBookmark({ annotations: { 'k8s.io/initial-events-end': 'true' } });
  }

  replay(changes: readonly Change[]): void {
    this.#withoutBacklogLimit(() => changes.forEach((change) => this.notify(change)));
  }

  notify(change: Change): void {
    // A client that reconnects from a replica that was ahead already has this change.
    if (change.version <= this.version) return;
    if (change.isDeletion || !change.after?.differsOnlyInVersion?.(change.before, this.group)) {
      this.#sendDeferred();
      this.#sendChange(change);
      return;
    }
    this.#deferred.delete(change.after.key);
    this.#deferred.set(change.after.key, change);
    this.#deferTimer ??= setTimeout(() => this.#sendDeferred(), MAX_DEFER_MS).unref();
  }

  bookmark(version: number): void {
    this.#sendDeferred();
    // A bookmark would move an expired client past the events that it has missed.
    if (this.#isExpired || !this.options.wantsBookmarks || version <= this.version) return;
    this.version = version;
    this.#sendBookmark();
  }

  /** Sends a 410, which makes the client list again. It is sent after the delay, or earlier if the watch ends. */
  expire(delayMs = 0): void {
    this.#isExpired = true;
    if (delayMs > 0) setTimeout(() => this.end(), delayMs).unref();
    else this.end();
  }

  end(): void {
    if (this.#isEnding) return;
    this.#sendDeferred();
    if (this.#isExpired)
      this.#send(ERROR, jsonChunks(failureStatus(410, `too old resource version: ${this.version}`)));
    this.#isEnding = true;
    const timer = setTimeout(() => this.output.destroy(), LINGER_MS).unref();
    this.output.once('close', () => clearTimeout(timer));
    this.#flushSoon();
  }

  /** Must run before any later event is sent, so that versions stay in order. */
  #sendDeferred(): void {
    if (this.#deferred.size === 0) return;
    clearTimeout(this.#deferTimer);
    this.#deferTimer = undefined;
    for (const change of this.#deferred.values()) this.#sendChange(change);
    this.#deferred.clear();
  }

  #sendChange(change: Change): void {
    const [before, after] = [this.#project(change.before), this.#project(change.after)];
    if (before && (change.isDeletion || !after))
      this.#send(DELETED, after?.chunks ?? deletedObjectOf(change, before));
    else if (after && !change.isDeletion) this.#send(before ? MODIFIED : ADDED, after.chunks);
    else return;
    this.version = change.version;
  }

  #project(item: CachedObject | undefined): ProjectedObject | undefined {
    const projected = item?.projectFor(this.group);
    return projected && matchesSelection(projected, this.options.selection) ? projected : undefined;
  }

  #withoutBacklogLimit(send: () => void): void {
    this.#backlogLimit = Infinity;
    send();
    this.#backlogLimit = this.#backlog + MAX_BACKLOG_BYTES;
  }

  #sendBookmark(more = {}): void {
    const { kind, apiVersion } = this.options.of;
    this.#send(
      BOOKMARK,
      jsonChunks({ kind, apiVersion, metadata: { resourceVersion: String(this.version), ...more } }),
    );
  }

  #send(type: Buffer, object: Chunks): void {
    if (this.#isEnding || this.output.destroyed) return;
    this.#events++;
    for (const chunk of [type, ...object, CLOSING]) {
      this.#queue.push(chunk);
      this.#backlog += chunk.length;
    }
    if (this.#backlog <= this.#backlogLimit) {
      this.#flushSoon();
      return;
    }
    this.options.onTooSlow();
    this.output.destroy();
  }

  #flushSoon(): void {
    if (this.#isFlushing) return;
    this.#isFlushing = true;
    setImmediate(this.#flush);
  }

  readonly #flush = (): void => {
    if (this.output.destroyed) return;
    this.options.onEvents(this.#events);
    this.#events = 0;
    const { bytes, end } = nextWrite(this.#queue, this.#queueStart);
    const hasRoom = bytes.length === 0 || this.output.write(bytes);
    this.#queueStart = end;
    this.#backlog -= bytes.length;
    this.#backlogLimit = Math.min(this.#backlogLimit, this.#backlog + MAX_BACKLOG_BYTES);
    // Dropping the written chunks copies the rest, so it waits until they are half of the queue.
    if (this.#queueStart * 2 >= this.#queue.length)
      [this.#queue, this.#queueStart] = [this.#queue.slice(this.#queueStart), 0];
    if (!hasRoom) this.output.once('drain', () => setImmediate(this.#flush));
    else if (this.#backlog > 0) setImmediate(this.#flush);
    else if (this.#isEnding) this.output.end();
    else this.#isFlushing = false;
  };
}

/** As in an API server, an object that leaves a watch is DELETED in its last state, at the new version. */
function deletedObjectOf(change: Change, before: ProjectedObject): Chunks {
  const stamped = (): Chunks => {
    const object = parseJson(Buffer.concat(before.chunks).toString()) as ApiObject;
    return jsonChunks(withMetadata(object, { resourceVersion: String(change.version) }));
  };
  const differsByGroup = change.before?.visibleTo[0] === ALL_GROUPS;
  return differsByGroup ? stamped() : (change.deletedObject ??= stamped());
}
