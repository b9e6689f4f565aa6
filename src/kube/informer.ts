import { setImmediate } from 'node:timers/promises';
import { keyOf, type Resource } from './resources.js';
import type { Source, SubscribeOptions, Subscription } from './source.js';
import { Store } from './store.js';
import type { KubeObject } from './types.js';

export interface InformerOptions<T, Cached> extends SubscribeOptions {
  /** The part of an object to cache, or undefined to treat it as absent. */
  transform: (object: T) => Cached | undefined;
}

/** The usual `transform` for objects that are wanted whole. */
export function withoutManagedFields<T extends KubeObject>(object: T): T {
  const { managedFields, ...metadata } = object.metadata;
  return { ...object, metadata };
}

const CHECKS_PER_TURN = 5000;

/** The current state of a collection, cut down to the fields that its user needs. */
export class Informer<Cached, T extends KubeObject = KubeObject> extends Store<Cached> {
  readonly #subscription: Subscription;
  /** The keys seen since a relist began. Set until the objects that it lacks have been dropped. */
  #seenKeys: Set<string> | undefined;

  constructor(source: Source, of: Resource<T>, { transform, ...options }: InformerOptions<T, Cached>) {
    super();
    const store = (object: T, isDeleted = false): void => {
      const key = keyOf(object.metadata);
      this.#seenKeys?.add(key);
      this.set(key, isDeleted ? undefined : transform(object));
    };
    this.#subscription = source.subscribe(
      of,
      {
        listStarted: () => (this.#seenKeys = this.size > 0 ? new Set() : undefined),
        listed: (object) => store(object),
        listEnded: () => {
          void this.#dropUnseen();
          this.markSynced();
        },
        changed: (type, object) => store(object, type === 'DELETED'),
      },
      options,
    );
  }

  ageMs(): number {
    return this.#subscription.ageMs();
  }

  /** Resolves once the cache holds every change made before this call. */
  catchUp(): Promise<void> {
    return this.#subscription.catchUp();
  }

  /** Drops the objects that a relist lacks, yielding to the event loop as it goes. */
  async #dropUnseen(): Promise<void> {
    const seenKeys = this.#seenKeys;
    if (!seenKeys) return;
    let checked = 0;
    for (const key of this.keys()) {
      if (!seenKeys.has(key)) this.set(key, undefined);
      if (++checked % CHECKS_PER_TURN === 0) await setImmediate();
      if (this.#seenKeys !== seenKeys) return;
    }
    this.#seenKeys = undefined;
  }
}
