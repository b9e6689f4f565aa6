import { isDeepStrictEqual } from 'node:util';
import { SetMap } from '../util/set-map.js';
import { keyOf } from './resources.js';

/** `previous` is undefined for a new object, and `current` for one that is gone. */
export type ChangeListener<Cached> = (
  previous: Cached | undefined,
  current: Cached | undefined,
  key: string,
) => void;

/** Objects by namespace and name, with listeners for their changes. */
export abstract class Store<Cached> {
  /** True once it is complete. Until then, an absent object may still exist. */
  synced = false;
  /** Resolves when `synced` turns true, which is never if its source ends first. */
  readonly whenSynced: Promise<void>;
  readonly #objects = new Map<string, Cached>();
  readonly #listeners = new Set<ChangeListener<Cached>>();
  #resolveSynced?: () => void;

  constructor() {
    this.whenSynced = new Promise((resolve) => (this.#resolveSynced = resolve));
  }

  get size(): number {
    return this.#objects.size;
  }

  get(name: string, namespace?: string): Cached | undefined {
    return this.#objects.get(keyOf({ namespace, name }));
  }

  keys(): IterableIterator<string> {
    return this.#objects.keys();
  }

  values(): IterableIterator<Cached> {
    return this.#objects.values();
  }

  /** Calls the listener for each object that is there now, then for each change to a cached field. */
  onChange(listener: ChangeListener<Cached>, signal?: AbortSignal): void {
    if (signal?.aborted) return;
    for (const [key, current] of this.#objects) listener(undefined, current, key);
    this.#listeners.add(listener);
    signal?.addEventListener('abort', () => this.#listeners.delete(listener), { once: true });
  }

  protected markSynced(): void {
    this.synced = true;
    this.#resolveSynced?.();
  }

  protected set(key: string, current: Cached | undefined): void {
    const previous = this.#objects.get(key);
    if (isDeepStrictEqual(previous, current)) return;
    if (current === undefined) this.#objects.delete(key);
    else this.#objects.set(key, current);
    for (const listener of this.#listeners) listener(previous, current, key);
  }
}

/** Indexes a store's objects by a key, and returns the look-up. */
export function indexBy<Cached>(
  store: Store<Cached>,
  keyIn: (object: Cached) => string | undefined,
  signal?: AbortSignal,
): (key: string) => Cached[] {
  const objects = new SetMap<Cached>();
  store.onChange((previous, current) => {
    if (previous) objects.delete(keyIn(previous) ?? '', previous);
    if (current) objects.add(keyIn(current) ?? '', current);
  }, signal);
  return (key) => [...objects.get(key)];
}
