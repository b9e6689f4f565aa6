import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 10;

/** Cuts one long computation into slices, so that requests are served in between. */
export class TimeSlicer {
  #sliceEnd = performance.now() + SLICE_MS;

  async yieldIfDue(): Promise<void> {
    if (performance.now() < this.#sliceEnd) return;
    await nextTurn();
    this.#sliceEnd = performance.now() + SLICE_MS;
  }

  async filter<T>(items: readonly T[], test: (item: T) => boolean): Promise<T[]> {
    const passed: T[] = [];
    for (const item of items) {
      // Checked here too, since an await for each item would cost more than most tests.
      if (performance.now() >= this.#sliceEnd) await this.yieldIfDue();
      if (test(item)) passed.push(item);
    }
    return passed;
  }
}
