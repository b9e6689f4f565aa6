import type { Logger } from 'pino';
import type { Client } from './client.js';
import { hasCode, messageOf } from './errors.js';
import { ListWatch } from './list-watch.js';
import { pathOf, type Resource } from './resources.js';
import type { Sink, Source, SubscribeOptions, Subscription } from './source.js';
import type { KubeObject } from './types.js';

interface Feed {
  of: Resource;
  sinks: Set<Sink<KubeObject>>;
  watch: ListWatch<KubeObject>;
  stop: AbortController;
}

/**
 * An API server as a Source. Sinks that subscribe to one collection in the same turn of the event loop
 * share a watch, so each event is fetched and parsed once. A later one needs a list, and gets its own.
 */
export class LiveSource implements Source {
  readonly #starting = new Map<string, Feed>();
  readonly #feeds = new Set<Feed>();

  constructor(
    private readonly client: Client,
    private readonly log: Logger,
  ) {}

  subscribe<T extends KubeObject>(of: Resource<T>, sink: Sink<T>, options: SubscribeOptions): Subscription {
    const key = JSON.stringify([pathOf(of, options), options.labelSelector, options.fieldSelector]);
    const feed = this.#starting.get(key) ?? this.#start(key, of, options);
    const leave = (): void => {
      feed.sinks.delete(sink);
      if (feed.sinks.size > 0) return;
      feed.stop.abort();
      this.#feeds.delete(feed);
      if (this.#starting.get(key) === feed) this.#starting.delete(key);
    };
    feed.sinks.add(sink);
    if (options.signal.aborted) leave();
    else options.signal.addEventListener('abort', leave, { once: true });
    return feed.watch;
  }

  /** Each running watch, for metrics. */
  watches(): { of: Resource; ageMs: number }[] {
    return [...this.#feeds].map(({ of, watch }) => ({ of, ageMs: watch.ageMs() }));
  }

  /** Whether a first list is still under way. One that has failed no longer counts. */
  isLoading(): boolean {
    return [...this.#feeds].some(({ watch }) => watch.isLoading);
  }

  #start(key: string, of: Resource, options: SubscribeOptions): Feed {
    const sinks = new Set<Sink<KubeObject>>();
    const watch = new ListWatch(
      this.client,
      of,
      fanOut(sinks, this.log.child({ resource: of.plural })),
      options,
    );
    const feed = { of, sinks, watch, stop: new AbortController() };
    this.#starting.set(key, feed);
    this.#feeds.add(feed);
    setImmediate(() => {
      if (this.#starting.get(key) === feed) this.#starting.delete(key);
      void watch.run(feed.stop.signal);
    });
    return feed;
  }
}

function fanOut<T>(sinks: Set<Sink<T>>, log: Logger): Sink<T> {
  const each = (tell: (sink: Sink<T>) => void): void => {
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
