import { backoffMs } from '../util/waiting.js';

export interface WorkQueueOptions {
  /** Never runs twice at once for one key. */
  work(key: string): Promise<void>;
  /** Told of each failure. The key is then tried again, ever more slowly. */
  onFailure(key: string, error: unknown): void;
  /** Keys of one lane share a few workers, so that a lane that hangs leaves the rest to the others. */
  laneOf(key: string): string;
  workersPerLane: number;
  workers: number;
  signal: AbortSignal;
}

interface Lane {
  waiting: Set<string>;
  busy: number;
}

// A key that changed while it was worked on waits this long, for watches to bring in what that work wrote.
const REPEAT_MS = 50;

/** Keys to work on. A key that is added many times before its turn is worked on once. */
export class WorkQueue {
  readonly #lanes = new Map<string, Lane>();
  readonly #waiting = new Set<string>();
  readonly #running = new Set<string>();
  readonly #addedWhileRunning = new Set<string>();
  readonly #failures = new Map<string, number>();
  readonly #timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  #isTurnDue = false;

  constructor(private readonly options: WorkQueueOptions) {
    options.signal.addEventListener('abort', () => this.#timers.forEach(({ timer }) => clearTimeout(timer)));
  }

  get depth(): number {
    return this.#waiting.size;
  }

  add(key: string): void {
    if (this.#running.has(key)) this.#addedWhileRunning.add(key);
    if (this.#running.has(key) || this.#waiting.has(key)) return;
    const name = this.options.laneOf(key);
    const lane = this.#lanes.get(name) ?? { waiting: new Set(), busy: 0 };
    this.#lanes.set(name, lane);
    lane.waiting.add(key);
    this.#waiting.add(key);
    this.#takeTurn();
  }

  /** Adds the key in `ms` milliseconds, or at an earlier time that is already set for it. */
  addAfter(key: string, ms: number): void {
    const at = performance.now() + ms;
    const earlier = this.#timers.get(key);
    if (this.options.signal.aborted || (earlier && earlier.at <= at)) return;
    clearTimeout(earlier?.timer);
    const timer = setTimeout(() => {
      this.#timers.delete(key);
      this.add(key);
    }, ms);
    this.#timers.set(key, { at, timer });
  }

  // One start per turn of the event loop: work that never waits must not hold up requests.
  #takeTurn(): void {
    if (this.#isTurnDue) return;
    this.#isTurnDue = true;
    setImmediate(() => {
      this.#isTurnDue = false;
      if (!this.options.signal.aborted && this.#running.size < this.options.workers) this.#startNext();
    });
  }

  #startNext(): void {
    for (const [name, lane] of this.#lanes) {
      const [key] = lane.waiting;
      if (key === undefined || lane.busy >= this.options.workersPerLane) continue;
      // To the back, so that lanes take turns.
      this.#lanes.delete(name);
      this.#lanes.set(name, lane);
      lane.waiting.delete(key);
      lane.busy++;
      void this.#run(key).finally(() => {
        if (--lane.busy === 0 && lane.waiting.size === 0) this.#lanes.delete(name);
        this.#takeTurn();
      });
      this.#takeTurn();
      return;
    }
  }

  async #run(key: string): Promise<void> {
    this.#waiting.delete(key);
    this.#running.add(key);
    try {
      await this.options.work(key);
      this.#failures.delete(key);
      if (this.#addedWhileRunning.has(key)) this.addAfter(key, REPEAT_MS);
    } catch (error) {
      const failures = this.#failures.get(key) ?? 0;
      this.#failures.set(key, failures + 1);
      this.addAfter(key, backoffMs(failures));
      if (!this.options.signal.aborted) this.options.onFailure(key, error);
    } finally {
      this.#running.delete(key);
      this.#addedWhileRunning.delete(key);
    }
  }
}
