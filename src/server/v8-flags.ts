// Fits the garbage collector to a large cache whose entries are replaced one by one. See docs/benchmarks.md.
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const LARGE_HEAP_BYTES = 192 * 2 ** 20;
const HEAP_CHECK_MS = 2000;

/** Call before the server's code loads. NODE_OPTIONS does not accept these flags. */
export function setV8Flags(): void {
  // The first list keeps all that it allocates, so V8 would put every later list's garbage straight
  // into the old generation, and double its size.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Replaced entries leave small gaps. Sweeping on demand reuses them; sweeping ahead takes new pages.
  setFlagsFromString('--no-concurrent-sweeping');
  // By default, garbage may grow to several times the live heap. This flag waits until the heap is large,
  // because on a small one the extra collections make each estimate cost half as much again.
  const check = setInterval(() => {
    if (getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return;
    setFlagsFromString('--heap-growing-percent=20');
    clearInterval(check);
  }, HEAP_CHECK_MS).unref();
}
