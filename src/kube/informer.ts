import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { keyOf, type Resource } from './resources.js';
import type { Source, SubscribeOptions, Subscription } from './source.js';
import type { KubeObject } from './types.js';

/** `previous` is undefined for a new object, and `current` for one that is gone. */
export type ChangeListener<Kept> = (
  previous: Kept | undefined,
  current: Kept | undefined,
  key: string,
) => void;

export interface InformerOptions<T, Kept> extends SubscribeOptions {
  /** The part of an object to remember, or undefined to treat it as absent. */
  keep: (object: T) => Kept | undefined;
}

/** The usual `keep` for objects that are wanted whole. */
export function withoutManagedFields<T extends KubeObject>(object: T): T {
  const { managedFields, ...metadata } = object.metadata;
  return { ...object, metadata };
}

const CHECKS_PER_TURN = 5000;

/** The current state of a collection, cut down to the fields that its user needs. */
export class Informer<Kept, T extends KubeObject = KubeObject> {
  /** True once the first list is complete. Until then, an absent object may still exist. */
  synced = false;
  /** Settles when `synced` turns true, which is never if the subscription ends first. */
  readonly whenSynced: Promise<void>;
  readonly #kept = new Map<string, Kept>();
  readonly #listeners = new Set<ChangeListener<Kept>>();
  readonly #subscription: Subscription;
  /** The keys heard of since a new list began, until those that it lacks have been dropped. */
  #told: Set<string> | undefined;

  constructor(source: Source, of: Resource<T>, { keep, ...options }: InformerOptions<T, Kept>) {
    let announceSynced: () => void;
    this.whenSynced = new Promise((resolve) => (announceSynced = resolve));
    const tell = (object: T, isDeleted = false): void => {
      const key = keyOf(object.metadata);
      this.#told?.add(key);
      this.#set(key, isDeleted ? undefined : keep(object));
    };
    this.#subscription = source.subscribe(
      of,
      {
        listStarted: () => (this.#told = this.#kept.size > 0 ? new Set() : undefined),
        listed: (object) => tell(object),
        listEnded: () => {
          void this.#forgetUntold();
          this.synced = true;
          announceSynced();
        },
        changed: (type, object) => tell(object, type === 'DELETED'),
      },
      options,
    );
  }

  get size(): number {
    return this.#kept.size;
  }

  get(name: string, namespace?: string): Kept | undefined {
    return this.#kept.get(keyOf({ namespace, name }));
  }

  values(): IterableIterator<Kept> {
    return this.#kept.values();
  }

  ageMs(): number {
    return this.#subscription.ageMs();
  }

  /** Tells the listener of each object that is there now, then of each change to a kept field. */
  onChange(listener: ChangeListener<Kept>, signal?: AbortSignal): void {
    if (signal?.aborted) return;
    for (const [key, current] of this.#kept) listener(undefined, current, key);
    this.#listeners.add(listener);
    signal?.addEventListener('abort', () => this.#listeners.delete(listener), { once: true });
  }

  /** Drops what a new list lacks, over as many turns as it takes. */
  async #forgetUntold(): Promise<void> {
    const told = this.#told;
    if (!told) return;
    let checked = 0;
    for (const key of this.#kept.keys()) {
      if (!told.has(key)) this.#set(key, undefined);
      if (++checked % CHECKS_PER_TURN === 0) await setImmediate();
      if (this.#told !== told) return;
    }
    this.#told = undefined;
  }

  #set(key: string, current: Kept | undefined): void {
    const previous = this.#kept.get(key);
    if (isDeepStrictEqual(previous, current)) return;
    if (current === undefined) this.#kept.delete(key);
    else this.#kept.set(key, current);
    for (const listener of this.#listeners) listener(previous, current, key);
  }
}
