import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const LARGE_HEAP_BYTES = 192 * 2 ** 20;
const CHECK_MS = 2000;

/** Fits V8's collector to a large cache whose entries are replaced one by one. See the scale and soak benchmarks. */
export function tuneHeap(): void {
  // A first list keeps all that it allocates, from which V8 concludes that those lines of code always
  // will. Each later list would then pile its garbage into the old generation, and double its size.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Replaced entries leave small holes. A collector that sweeps as it needs room fills them; one that
  // finds all pages swept takes the largest holes, and then new pages.
  setFlagsFromString('--no-concurrent-sweeping');
  // Garbage may grow to several times what is in use. On a small heap that is cheaper than collecting it.
  const check = setInterval(() => {
    if (getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return;
    setFlagsFromString('--heap-growing-percent=20');
    clearInterval(check);
  }, CHECK_MS).unref();
}
