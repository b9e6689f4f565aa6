const MAX_ENTRIES = 4096;

/** Remembers answers for a short time, and lets callers that ask at once share one. A failure is not kept. */
export class BriefCache<T> {
  #entries = new Map<string, { answer: Promise<T>; until: number }>();
  #sweepAt = 0;

  constructor(
    private readonly lifetimeMs: number,
    private readonly isWorthKeeping: (value: T) => boolean = () => true,
  ) {}

  get(key: string, load: () => Promise<T>): Promise<T> {
    const now = performance.now();
    const known = this.#entries.get(key);
    if (known && known.until > now) return known.answer;
    if (this.#entries.size >= MAX_ENTRIES) this.clear();
    if (now > this.#sweepAt) this.#sweep(now);
    const entry = { answer: load(), until: now + this.lifetimeMs };
    const forget = (): boolean => this.#entries.get(key) === entry && this.#entries.delete(key);
    entry.answer.then((value) => this.isWorthKeeping(value) || forget(), forget);
    this.#entries.set(key, entry);
    return entry.answer;
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }

  clear(): void {
    this.#entries.clear();
  }

  #sweep(now: number): void {
    for (const [key, { until }] of this.#entries) if (until <= now) this.#entries.delete(key);
    this.#sweepAt = now + this.lifetimeMs;
  }
}
