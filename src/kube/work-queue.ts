import { backoffMs } from '../util/waiting.js';

export interface WorkQueueOptions {
  /** Never runs twice at once for one key. */
  work(key: string): Promise<void>;
  /** Called for each failure. The key is then retried with exponential backoff. */
  onFailure(key: string, error: unknown): void;
  /** Keys of one lane share a few workers, so that a lane that hangs cannot occupy all the workers. */
  laneOf(key: string): string;
  workersPerLane: number;
  workers: number;
  signal: AbortSignal;
}

interface Lane {
  waiting: Set<string>;
  activeWorkers: number;
}

// A key that was added while it was running waits this long, so that the caches can catch up with that run's writes.
const RERUN_DELAY_MS = 50;

/** A queue of keys. A key that is added many times while it waits is processed once. */
export class WorkQueue {
  readonly #lanes = new Map<string, Lane>();
  readonly #waiting = new Set<string>();
  readonly #running = new Set<string>();
  readonly #addedWhileRunning = new Set<string>();
  readonly #failures = new Map<string, number>();
  readonly #timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  #isStartScheduled = false;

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
    const lane = this.#lanes.get(name) ?? { waiting: new Set(), activeWorkers: 0 };
    this.#lanes.set(name, lane);
    lane.waiting.add(key);
    this.#waiting.add(key);
    this.#scheduleStart();
  }

  /** Adds the key in `ms` milliseconds, unless it is already scheduled for an earlier time. */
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

  // Starts one key per turn of the event loop, so that work without I/O cannot delay requests.
  #scheduleStart(): void {
    if (this.#isStartScheduled) return;
    this.#isStartScheduled = true;
    setImmediate(() => {
      this.#isStartScheduled = false;
      if (!this.options.signal.aborted && this.#running.size < this.options.workers) this.#startNext();
    });
  }

  #startNext(): void {
    for (const [name, lane] of this.#lanes) {
      const [key] = lane.waiting;
      if (key === undefined || lane.activeWorkers >= this.options.workersPerLane) continue;
      // Move the lane to the end, so that lanes are served round-robin.
      this.#lanes.delete(name);
      this.#lanes.set(name, lane);
      lane.waiting.delete(key);
      lane.activeWorkers++;
      void this.#run(key).finally(() => {
        if (--lane.activeWorkers === 0 && lane.waiting.size === 0) this.#lanes.delete(name);
        this.#scheduleStart();
      });
      this.#scheduleStart();
      return;
    }
  }

  async #run(key: string): Promise<void> {
    this.#waiting.delete(key);
    this.#running.add(key);
    try {
      await this.options.work(key);
      this.#failures.delete(key);
      if (this.#addedWhileRunning.has(key)) this.addAfter(key, RERUN_DELAY_MS);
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
