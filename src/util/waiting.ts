import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';

/** Waits, but no longer than until the signal aborts. Returns false if it has. */
export function sleep(ms: number, signal?: AbortSignal): Promise<boolean> {
  return setTimeout(ms, true, { signal }).catch(() => false);
}

/** Doubles from 100 ms to `maxMs`, with jitter so that many callers do not return together. */
export function backoffMs(failures: number, maxMs = 10_000): number {
  return Math.min(maxMs, 100 * 2 ** failures) * (0.5 + Math.random() / 2);
}

/** Tries until the work succeeds or the signal aborts. */
export async function retryWithBackoff(
  work: () => Promise<unknown>,
  onFailure: (error: unknown) => void,
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      await work();
      return;
    } catch (error) {
      onFailure(error);
      await sleep(backoffMs(failures), signal);
    }
  }
}

/** Gives the work a signal that aborts after `ms`. Unlike AbortSignal.timeout, it leaves no timer behind. */
export async function withTimeout<T>(ms: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const timeout = new AbortController();
  const timer = globalThis.setTimeout(() => timeout.abort(), ms);
  try {
    return await work(timeout.signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Resolves when the signal aborts, at once if it already has. */
export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}
