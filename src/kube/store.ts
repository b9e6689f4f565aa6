import { isDeepStrictEqual } from 'node:util';
import { SetMap } from '../util/set-map.js';
import { keyOf } from './resources.js';

/** `previous` is undefined for a new object, and `current` for one that is gone. */
export type ChangeListener<Kept> = (
  previous: Kept | undefined,
  current: Kept | undefined,
  key: string,
) => void;

/** Objects by namespace and name, with listeners for their changes. */
export abstract class Store<Kept> {
  /** True once it is complete. Until then, an absent object may still exist. */
  synced = false;
  /** Settles when `synced` turns true, which is never if its source ends first. */
  readonly whenSynced: Promise<void>;
  readonly #kept = new Map<string, Kept>();
  readonly #listeners = new Set<ChangeListener<Kept>>();
  #announceSynced?: () => void;

  constructor() {
    this.whenSynced = new Promise((resolve) => (this.#announceSynced = resolve));
  }

  get size(): number {
    return this.#kept.size;
  }

  get(name: string, namespace?: string): Kept | undefined {
    return this.#kept.get(keyOf({ namespace, name }));
  }

  keys(): IterableIterator<string> {
    return this.#kept.keys();
  }

  values(): IterableIterator<Kept> {
    return this.#kept.values();
  }

  /** Tells the listener of each object that is there now, then of each change to a kept field. */
  onChange(listener: ChangeListener<Kept>, signal?: AbortSignal): void {
    if (signal?.aborted) return;
    for (const [key, current] of this.#kept) listener(undefined, current, key);
    this.#listeners.add(listener);
    signal?.addEventListener('abort', () => this.#listeners.delete(listener), { once: true });
  }

  protected markSynced(): void {
    this.synced = true;
    this.#announceSynced?.();
  }

  protected set(key: string, current: Kept | undefined): void {
    const previous = this.#kept.get(key);
    if (isDeepStrictEqual(previous, current)) return;
    if (current === undefined) this.#kept.delete(key);
    else this.#kept.set(key, current);
    for (const listener of this.#listeners) listener(previous, current, key);
  }
}

/** Keeps a store's objects sorted by a key of each, and returns the look-up. */
export function indexBy<Kept>(
  store: Store<Kept>,
  keyIn: (object: Kept) => string | undefined,
  signal?: AbortSignal,
): (key: string) => Kept[] {
  const objects = new SetMap<Kept>();
  store.onChange((previous, current) => {
    if (previous) objects.delete(keyIn(previous) ?? '', previous);
    if (current) objects.add(keyIn(current) ?? '', current);
  }, signal);
  return (key) => [...objects.get(key)];
}
