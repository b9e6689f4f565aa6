const GAP_MS = 5;
// Within the time that a replica has for draining.
const LONGEST_MS = 8000;

/**
 * When to send away each of many watchers. All at once, their handshakes and lists would come back
 * together, and hold up the hooks for seconds.
 */
export function staggerMs(index: number, count: number): number {
  return index * Math.min(GAP_MS, LONGEST_MS / count);
}
