import { setFlagsFromString } from 'node:v8';

/** Fits the garbage collector to a large cache whose entries are replaced one by one. See docs/benchmarks.md. */
const FLAGS = [
  // The first list keeps all that it allocates, so V8 would put every later list's garbage straight
  // into the old generation, and double its size.
  '--no-allocation-site-pretenuring',
  // Replaced entries leave small gaps. Sweeping on demand reuses them; sweeping ahead takes new pages.
  '--no-concurrent-sweeping',
  // By default, garbage may grow to several times the live heap before it is collected.
  '--heap-growing-percent=20',
];

/** Call before the server's code loads. NODE_OPTIONS does not accept these flags. */
export function setV8Flags(): void {
  setFlagsFromString(FLAGS.join(' '));
}
