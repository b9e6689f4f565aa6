import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const LARGE_HEAP_BYTES = 320 * 2 ** 20;
const CHECK_MS = 10_000;

/** Fits V8's collector to a large cache whose entries are replaced one by one. See the scale and soak benchmarks. */
export function tuneHeap(): void {
  // A first list keeps all that it allocates, from which V8 concludes that those lines of code always
  // will. Each later list would then pile its garbage into the old generation, and double its size.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Replaced entries leave small holes, and a collection closes only a few megabytes of them, so a large
  // heap must be collected more often. On a small one that would only make each call dearer.
  const check = setInterval(() => {
    if (getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return;
    setFlagsFromString('--heap-growing-percent=10');
    clearInterval(check);
  }, CHECK_MS).unref();
}
