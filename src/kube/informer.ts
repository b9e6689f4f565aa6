import { setImmediate } from 'node:timers/promises';
import { keyOf, type Resource } from './resources.js';
import type { Source, SubscribeOptions, Subscription } from './source.js';
import { Store } from './store.js';
import type { KubeObject } from './types.js';

export interface InformerOptions<T, Kept> extends SubscribeOptions {
  /** The part of an object to remember, or undefined to treat it as absent. */
  transform: (object: T) => Kept | undefined;
}

/** The usual `keep` for objects that are wanted whole. */
export function withoutManagedFields<T extends KubeObject>(object: T): T {
  const { managedFields, ...metadata } = object.metadata;
  return { ...object, metadata };
}

const CHECKS_PER_TURN = 5000;

/** The current state of a collection, cut down to the fields that its user needs. */
export class Informer<Kept, T extends KubeObject = KubeObject> extends Store<Kept> {
  readonly #subscription: Subscription;
  /** The keys heard of since a new list began, until those that it lacks have been dropped. */
  #told: Set<string> | undefined;

  constructor(source: Source, of: Resource<T>, { transform: keep, ...options }: InformerOptions<T, Kept>) {
    super();
    const tell = (object: T, isDeleted = false): void => {
      const key = keyOf(object.metadata);
      this.#told?.add(key);
      this.set(key, isDeleted ? undefined : keep(object));
    };
    this.#subscription = source.subscribe(
      of,
      {
        listStarted: () => (this.#told = this.size > 0 ? new Set() : undefined),
        listed: (object) => tell(object),
        listEnded: () => {
          void this.#forgetUntold();
          this.markSynced();
        },
        changed: (type, object) => tell(object, type === 'DELETED'),
      },
      options,
    );
  }

  ageMs(): number {
    return this.#subscription.ageMs();
  }

  /** Settles once every change up to this call is in. */
  catchUp(): Promise<void> {
    return this.#subscription.catchUp();
  }

  /** Drops what a new list lacks, over as many turns as it takes. */
  async #forgetUntold(): Promise<void> {
    const told = this.#told;
    if (!told) return;
    let checked = 0;
    for (const key of this.keys()) {
      if (!told.has(key)) this.set(key, undefined);
      if (++checked % CHECKS_PER_TURN === 0) await setImmediate();
      if (this.#told !== told) return;
    }
    this.#told = undefined;
  }
}
