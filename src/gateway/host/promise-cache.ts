import { LRUCache } from 'lru-cache';

const MAX_ENTRIES = 4096;

/** Caches results for a short time. Concurrent callers share one load, and a failure is not cached. */
export class PromiseCache<T> {
  readonly #entries: LRUCache<string, Promise<T>>;

  constructor(
    ttlMs: number,
    private readonly shouldCache: (value: T) => boolean = () => true,
  ) {
    this.#entries = new LRUCache({ max: MAX_ENTRIES, ttl: ttlMs, ttlAutopurge: true });
  }

  get(key: string, load: () => Promise<T>): Promise<T> {
    const cached = this.#entries.get(key);
    if (cached) return cached;
    const result = load();
    const evict = (): boolean => this.#entries.peek(key) === result && this.#entries.delete(key);
    result.then((value) => this.shouldCache(value) || evict(), evict);
    this.#entries.set(key, result);
    return result;
  }

  delete(key: string): void {
    this.#entries.delete(key);
  }

  clear(): void {
    this.#entries.clear();
  }
}
