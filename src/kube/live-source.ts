import type { Logger } from 'pino';
import { messageOf } from '../util/errors.js';
import type { Client } from './client.js';
import { hasCode } from './errors.js';
import { ListWatch } from './list-watch.js';
import { pathOf, type Resource } from './resources.js';
import type { WatchHandler, Source, SubscribeOptions, Subscription } from './source.js';
import type { KubeObject } from './types.js';

interface SharedWatch {
  of: Resource;
  handlers: Set<WatchHandler<KubeObject>>;
  listWatch: ListWatch<KubeObject>;
  stop: AbortController;
}

/**
 * An API server as a Source. Nothing is read before `start`, and everything that subscribes to one collection until then
 * shares a watch, so each event is fetched and parsed once. A later subscriber needs a list, and so gets its own watch.
 */
export class LiveSource implements Source {
  /** By collection. Undefined once started. */
  #notStarted: Map<string, SharedWatch> | undefined = new Map();
  readonly #watches = new Set<SharedWatch>();

  constructor(
    private readonly client: Client,
    private readonly log: Logger,
  ) {}

  subscribe<T extends KubeObject>(
    of: Resource<T>,
    handler: WatchHandler<T>,
    options: SubscribeOptions,
  ): Subscription {
    const key = JSON.stringify([pathOf(of, options), options.labelSelector, options.fieldSelector]);
    const watch = this.#notStarted?.get(key) ?? this.#createWatch(of, options);
    const unsubscribe = (): void => {
      watch.handlers.delete(handler);
      if (watch.handlers.size > 0) return;
      watch.stop.abort();
      this.#watches.delete(watch);
      this.#notStarted?.delete(key);
    };
    watch.handlers.add(handler);
    this.#notStarted?.set(key, watch);
    if (options.signal.aborted) unsubscribe();
    else options.signal.addEventListener('abort', unsubscribe, { once: true });
    if (!this.#notStarted) void watch.listWatch.run(watch.stop.signal);
    return watch.listWatch;
  }

  start(): this {
    const watches = [...(this.#notStarted?.values() ?? [])];
    this.#notStarted = undefined;
    for (const { listWatch, stop } of watches) void listWatch.run(stop.signal);
    return this;
  }

  /** Each running watch, for metrics. */
  watches(): { of: Resource; ageMs: number }[] {
    return [...this.#watches].map(({ of, listWatch }) => ({ of, ageMs: listWatch.ageMs() }));
  }

  /** Whether a first list is still under way. One that has failed no longer counts. */
  isLoading(): boolean {
    return [...this.#watches].some(({ listWatch }) => listWatch.isLoading);
  }

  #createWatch(of: Resource, options: SubscribeOptions): SharedWatch {
    const handlers = new Set<WatchHandler<KubeObject>>();
    const listWatch = new ListWatch(
      this.client,
      of,
      fanOut(handlers, this.log.child({ resource: of.plural })),
      options,
    );
    const watch = { of, handlers, listWatch, stop: new AbortController() };
    this.#watches.add(watch);
    return watch;
  }
}

function fanOut<T>(handlers: Set<WatchHandler<T>>, log: Logger): WatchHandler<T> {
  const each = (call: (handler: WatchHandler<T>) => void): void => {
    for (const handler of handlers) {
      // A handler that throws on one object must not stall the watch for the others.
      try {
        call(handler);
      } catch (error) {
        log.error({ error: messageOf(error) }, 'could not process an object');
      }
    }
  };
  return {
    listStarted: () => each((handler) => handler.listStarted()),
    listed: (object) => each((handler) => handler.listed(object)),
    listEnded: (resourceVersion) => each((handler) => handler.listEnded(resourceVersion)),
    changed: (type, object) => each((handler) => handler.changed(type, object)),
    bookmark: (resourceVersion) => each((handler) => handler.bookmark?.(resourceVersion)),
    failed: (error) => {
      log[hasCode(error, 410) ? 'info' : 'warn']({ error: messageOf(error) }, 'watch interrupted; retrying');
      each((handler) => handler.failed?.(error));
    },
  };
}
