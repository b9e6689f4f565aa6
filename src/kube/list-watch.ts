import { setImmediate } from 'node:timers/promises';
import type { Readable } from 'node:stream';
import { parseJson } from '../util/json.js';
import { backoffMs, sleep } from '../util/waiting.js';
import type { Client, ListScope } from './client.js';
import { ApiError, hasCode } from './errors.js';
import { pathOf, type Resource } from './resources.js';
import type { EventType, WatchHandler, Subscription } from './source.js';
import type { KubeObject, List, Status } from './types.js';

type WatchEvent<T> = { type: EventType | 'BOOKMARK'; object: T } | { type: 'ERROR'; object: Status };

export interface ListWatchOptions extends ListScope {
  /** The server ends each watch after this long, so one that stays silent for longer is dead. Default 30. */
  watchSeconds?: number | undefined;
}

// A watch that ends sooner than this counts as a failure, or a proxy that closes at once would be hammered.
const MIN_WATCH_MS = 1000;

const CATCH_UP_SECONDS = 1;

// A watch that is catching up would otherwise block the event loop for megabytes of events.
const EVENTS_PER_TURN = 100;

function needsRelist(error: unknown): boolean {
  // A version from the future means that the server's storage was restored.
  const fromTheFuture =
    error instanceof ApiError &&
    error.status.details?.causes?.some((it) => it.reason === 'ResourceVersionTooLarge');
  return fromTheFuture === true || hasCode(error, 410);
}

/** A watch's complete lines, in batches as they arrive. A truncated last line is dropped. */
export async function* linesOf(stream: Readable): AsyncGenerator<string[]> {
  let unfinished = '';
  for await (const chunk of stream.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = unfinished + (lines[0] ?? '');
    unfinished = lines.pop() ?? '';
    yield lines;
  }
}

/** Like client-go's Reflector: keeps one handler up to date with one collection, through any failure, until it is stopped. */
export class ListWatch<T extends KubeObject> implements Subscription {
  /** True until the first list has succeeded or failed. */
  isLoading = true;
  #resourceVersion: string | undefined;
  #upToDateAt = -Infinity;
  #hasFailed = false;
  #interruption: AbortController | undefined;
  readonly #catchingUp = new Set<() => void>();

  constructor(
    private readonly client: Client,
    private readonly of: Resource<T>,
    private readonly handler: WatchHandler<T>,
    private readonly options: ListWatchOptions = {},
  ) {}

  ageMs(): number {
    return performance.now() - this.#upToDateAt;
  }

  /** The open watch may have gone silent, so a short new one replaces it. Its end shows that nothing is missing. */
  catchUp(): Promise<void> {
    return new Promise((resolve) => {
      this.#catchingUp.add(resolve);
      this.#interruption?.abort();
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    let failures = 0;
    while (!signal.aborted) {
      const isHealthy = await this.#listAndWatchOnce(signal);
      failures = isHealthy ? 0 : failures + 1;
      if (failures > 0) await sleep(backoffMs(failures - 1, 5000), signal);
    }
  }

  async #listAndWatchOnce(signal: AbortSignal): Promise<boolean> {
    let watchingSince = Infinity;
    try {
      if (this.#hasFailed && (await this.#wasRestored(signal))) this.#resourceVersion = undefined;
      this.#hasFailed = false;
      this.#resourceVersion ??= await this.#list(signal).finally(() => (this.isLoading = false));
      watchingSince = performance.now();
      await this.#watch(signal);
    } catch (error) {
      this.#hasFailed = true;
      if (needsRelist(error)) this.#resourceVersion = undefined;
      if (!signal.aborted) this.handler.failed?.(error);
    }
    return performance.now() - watchingSince >= MIN_WATCH_MS;
  }

  /** A server that was restored from a backup accepts a watch from a version that it has lost, and sends nothing. */
  async #wasRestored(signal: AbortSignal): Promise<boolean> {
    if (this.#resourceVersion === undefined) return false;
    const path = pathOf(this.of, { namespace: this.options.namespace });
    const { metadata } = await this.client.json<List<T>>({ path, query: { limit: 1 }, signal });
    return Number(metadata.resourceVersion) < Number(this.#resourceVersion);
  }

  async #list(signal: AbortSignal): Promise<string> {
    const { namespace, labelSelector, fieldSelector } = this.options;
    const selection = { namespace, labelSelector, fieldSelector };
    const waiting = [...this.#catchingUp];
    this.handler.listStarted();
    const version = await this.client.forEach(this.of, selection, (it) => this.handler.listed(it), signal);
    this.#upToDateAt = performance.now();
    this.handler.listEnded(version);
    this.#caughtUp(waiting);
    return version;
  }

  async #watch(signal: AbortSignal): Promise<void> {
    const { namespace, labelSelector, fieldSelector, watchSeconds = 30 } = this.options;
    const waiting = [...this.#catchingUp];
    const interruption = (this.#interruption = new AbortController());
    const interrupt = (): void => interruption.abort();
    signal.throwIfAborted();
    signal.addEventListener('abort', interrupt);
    try {
      const response = await this.client.open({
        path: pathOf(this.of, { namespace }),
        query: {
          watch: true,
          allowWatchBookmarks: true,
          resourceVersion: this.#resourceVersion,
          timeoutSeconds: waiting.length > 0 ? CATCH_UP_SECONDS : watchSeconds,
          labelSelector,
          fieldSelector,
        },
        idleTimeoutMs: watchSeconds * 1250,
        signal: interruption.signal,
      });
      await this.#dispatchAll(response);
      this.#caughtUp(waiting);
    } catch (error) {
      if (!interruption.signal.aborted) throw error;
    } finally {
      signal.removeEventListener('abort', interrupt);
    }
  }

  async #dispatchAll(response: Readable): Promise<void> {
    let eventsThisTurn = 0;
    for await (const lines of linesOf(response)) {
      for (const line of lines) {
        this.#dispatch(parseJson(line) as WatchEvent<T>);
        if (++eventsThisTurn === EVENTS_PER_TURN) eventsThisTurn = await setImmediate(0);
      }
    }
    this.#upToDateAt = performance.now();
  }

  #caughtUp(waiting: (() => void)[]): void {
    for (const resolve of waiting) {
      this.#catchingUp.delete(resolve);
      resolve();
    }
  }

  #dispatch(event: WatchEvent<T>): void {
    if (event.type === 'ERROR') {
      throw new ApiError(event.object.code ?? 500, event.object.message ?? 'the watch failed', event.object);
    }
    const { resourceVersion = '' } = event.object.metadata;
    if (event.type === 'BOOKMARK') this.handler.bookmark?.(resourceVersion);
    else this.handler.changed(event.type, event.object);
    this.#resourceVersion = resourceVersion;
    this.#upToDateAt = performance.now();
  }
}
