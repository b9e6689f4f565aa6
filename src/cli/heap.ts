import { setFlagsFromString } from 'node:v8';

/** Fits V8's collector to a large cache whose entries are replaced one by one. The scale and soak benchmarks show both. */
export function tuneHeap(): void {
  // A first list keeps all that it allocates, from which V8 concludes that those lines of code always
  // will. Each later list would then pile its garbage into the old generation, and double its size.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Replaced entries leave small holes, and a collection closes only a few megabytes of them. At the
  // default pace they open faster than that.
  setFlagsFromString('--heap-growing-percent=10');
}
