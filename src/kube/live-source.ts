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
  sinks: Set<WatchHandler<KubeObject>>;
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
    sink: WatchHandler<T>,
    options: SubscribeOptions,
  ): Subscription {
    const key = JSON.stringify([pathOf(of, options), options.labelSelector, options.fieldSelector]);
    const watch = this.#notStarted?.get(key) ?? this.#createWatch(of, options);
    const unsubscribe = (): void => {
      watch.sinks.delete(sink);
      if (watch.sinks.size > 0) return;
      watch.stop.abort();
      this.#watches.delete(watch);
      this.#notStarted?.delete(key);
    };
    watch.sinks.add(sink);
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
    const sinks = new Set<WatchHandler<KubeObject>>();
    const listWatch = new ListWatch(
      this.client,
      of,
      fanOut(sinks, this.log.child({ resource: of.plural })),
      options,
    );
    const watch = { of, sinks, listWatch, stop: new AbortController() };
    this.#watches.add(watch);
    return watch;
  }
}

function fanOut<T>(sinks: Set<WatchHandler<T>>, log: Logger): WatchHandler<T> {
  const each = (tell: (sink: WatchHandler<T>) => void): void => {
    for (const sink of sinks) {
      // One object that one sink cannot take must not stall the watch for all.
      try {
        tell(sink);
      } catch (error) {
        log.error({ error: messageOf(error) }, 'could not process an object');
      }
    }
  };
  return {
    listStarted: () => each((sink) => sink.listStarted()),
    listed: (object) => each((sink) => sink.listed(object)),
    listEnded: (resourceVersion) => each((sink) => sink.listEnded(resourceVersion)),
    changed: (type, object) => each((sink) => sink.changed(type, object)),
    bookmark: (resourceVersion) => each((sink) => sink.bookmark?.(resourceVersion)),
    failed: (error) => {
      log[hasCode(error, 410) ? 'info' : 'warn']({ error: messageOf(error) }, 'watch interrupted; retrying');
      each((sink) => sink.failed?.(error));
    },
  };
}
