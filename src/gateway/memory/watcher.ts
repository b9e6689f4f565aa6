import type { Writable } from 'node:stream';
import { withMetadata, type ApiObject } from '../../kube/objects.js';
import type { Resource } from '../../kube/resources.js';
import { parseJson, stringifyJson } from '../../util/json.js';
import { failure } from '../refusals.js';
import type { Selection } from '../view/selection.js';
import { EVERYONE, isSelected, type Chunks, type Item, type Sight } from './items.js';
import type { Change } from './shelves.js';

const opening = (type: string): Buffer => Buffer.from(`{"type":"${type}","object":`);
const [ADDED, MODIFIED, DELETED, BOOKMARK, ERROR] = [
  opening('ADDED'),
  opening('MODIFIED'),
  opening('DELETED'),
  opening('BOOKMARK'),
  opening('ERROR'),
];
const CLOSING = Buffer.from('}\n');
// For as long as it is open, a TLS connection keeps buffers as large as its largest write.
export const BYTES_PER_WRITE = 48 * 2 ** 10;
// Beyond what it was owed at the start. A client that is dropped resumes from the last event that it read.
const MAX_BACKLOG_BYTES = 8 * 2 ** 20;
// For a client to read the rest, once its watch has ended.
const LINGER_MS = 10_000;

// Each group's claim gives a shared object a new version. Told one by one, n claims would cost n² events.
const HOLD_REPEATS_MS = 5000;

export interface WatcherOptions {
  group: string;
  of: Resource;
  selection: Selection;
  /** The client knows all up to this version. */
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
  #written = 0;
  #backlog = 0;
  #allowance = MAX_BACKLOG_BYTES;
  #events = 0;
  #isFlushing = false;
  #isEnding = false;
  #isExpired = false;
  /** For each object, the latest change in which only its version is new. Oldest first. */
  readonly #repeats = new Map<string, Change>();
  #repeatTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly output: Writable,
    private readonly options: WatcherOptions,
  ) {
    this.group = options.group;
    this.version = options.version;
  }

  /** Sends the state at the watch's version, and if asked the bookmark that marks its end. */
  begin(objects: readonly Chunks[], marksEnd: boolean): void {
    this.#owed(() => objects.forEach((chunks) => this.#send(ADDED, chunks)));
    if (marksEnd) this.#sendBookmark({ annotations: { 'k8s.io/initial-events-end': 'true' } });
  }

  replay(changes: readonly Change[]): void {
    this.#owed(() => changes.forEach((change) => this.tell(change)));
  }

  tell(change: Change): void {
    // A client that comes from a replica that was ahead has seen these.
    if (change.version <= this.version) return;
    if (change.isDeletion || !change.after?.repeats?.(change.before, this.group)) {
      this.#tellRepeats();
      this.#tellNow(change);
      return;
    }
    this.#repeats.delete(change.after.key);
    this.#repeats.set(change.after.key, change);
    this.#repeatTimer ??= setTimeout(() => this.#tellRepeats(), HOLD_REPEATS_MS).unref();
  }

  bookmark(version: number): void {
    this.#tellRepeats();
    // A bookmark would carry an expired client past the events that it has missed.
    if (this.#isExpired || !this.options.wantsBookmarks || version <= this.version) return;
    this.version = version;
    this.#sendBookmark();
  }

  /** Tells the client to list again: after a delay, or sooner if the watch ends. */
  expire(delayMs = 0): void {
    this.#isExpired = true;
    if (delayMs > 0) setTimeout(() => this.end(), delayMs).unref();
    else this.end();
  }

  end(): void {
    if (this.#isEnding) return;
    this.#tellRepeats();
    if (this.#isExpired)
      this.#send(ERROR, jsonChunks(failure(410, `too old resource version: ${this.version}`)));
    this.#isEnding = true;
    const timer = setTimeout(() => this.output.destroy(), LINGER_MS).unref();
    this.output.once('close', () => clearTimeout(timer));
    this.#flushSoon();
  }

  /** Comes before anything later is sent, so that versions keep their order. */
  #tellRepeats(): void {
    if (this.#repeats.size === 0) return;
    clearTimeout(this.#repeatTimer);
    this.#repeatTimer = undefined;
    for (const change of this.#repeats.values()) this.#tellNow(change);
    this.#repeats.clear();
  }

  #tellNow(change: Change): void {
    const [before, after] = [this.#sightOf(change.before), this.#sightOf(change.after)];
    if (before && (change.isDeletion || !after))
      this.#send(DELETED, after?.chunks ?? farewellOf(change, before));
    else if (after && !change.isDeletion) this.#send(before ? MODIFIED : ADDED, after.chunks);
    else return;
    this.version = change.version;
  }

  #sightOf(item: Item | undefined): Sight | undefined {
    const sight = item?.seenBy(this.group);
    return sight && isSelected(sight, this.options.selection) ? sight : undefined;
  }

  #owed(send: () => void): void {
    this.#allowance = Infinity;
    send();
    this.#allowance = this.#backlog + MAX_BACKLOG_BYTES;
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
    if (this.#backlog <= this.#allowance) {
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
    const start = this.#written;
    let size = 0;
    while (this.#written < this.#queue.length && size < BYTES_PER_WRITE)
      size += this.#queue[this.#written++]?.length ?? 0;
    const hasRoom =
      size === 0 || this.output.write(Buffer.concat(this.#queue.slice(start, this.#written), size));
    this.#backlog -= size;
    this.#allowance = Math.min(this.#allowance, this.#backlog + MAX_BACKLOG_BYTES);
    if (this.#written * 2 >= this.#queue.length)
      [this.#queue, this.#written] = [this.#queue.slice(this.#written), 0];
    if (!hasRoom) this.output.once('drain', () => setImmediate(this.#flush));
    else if (this.#backlog > 0) setImmediate(this.#flush);
    else if (this.#isEnding) this.output.end();
    else this.#isFlushing = false;
  };
}

/** As from an API server: an object that leaves a watch is DELETED as it was last seen, at the new version. */
function farewellOf(change: Change, before: Sight): Chunks {
  const stamped = (): Chunks => {
    const object = parseJson(Buffer.concat(before.chunks).toString()) as ApiObject;
    return jsonChunks(withMetadata(object, { resourceVersion: String(change.version) }));
  };
  const differsByGroup = change.before?.audience[0] === EVERYONE;
  return differsByGroup ? stamped() : (change.farewell ??= stamped());
}
