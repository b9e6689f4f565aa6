const GAP_MS = 5;
// Shorter than the time that a replica has for draining.
const MAX_SPREAD_MS = 8000;

/**
 * The delay before ending one of many watches. If all ended at once, their clients would reconnect and list together,
 * and delay the interpreter webhooks for seconds.
 */
export function staggerMs(index: number, count: number): number {
  return index * Math.min(GAP_MS, MAX_SPREAD_MS / count);
}
