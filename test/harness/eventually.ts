import { setTimeout as sleep } from 'node:timers/promises';
import { inspect, isDeepStrictEqual } from 'node:util';

/** Polls until `check` returns something truthy, and returns that. A throw counts as "not yet". */
export async function eventually<T>(
  what: string,
  check: () => T | Promise<T>,
  seconds = 90,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + seconds * 1000;
  for (let wait = 20; ; wait = Math.min(wait * 1.5, 500)) {
    let last: unknown;
    try {
      last = await check();
      if (last) return last as NonNullable<T>;
    } catch (error) {
      last = (error as Error).message;
    }
    if (Date.now() > deadline)
      throw new Error(`Gave up waiting for ${what} after ${seconds} s: ${String(last)}`);
    await sleep(wait);
  }
}

/** Polls until `read` gives `expected`, then asserts it, so that a timeout shows the difference. */
export async function settlesTo(t: { deepEqual }, read: () => unknown, expected: unknown, seconds = 90) {
  let actual: unknown;
  const matches = async () => isDeepStrictEqual((actual = await read()), expected);
  await eventually(inspect(expected), matches, seconds).catch((error) => (actual ??= error));
  t.deepEqual(actual, expected);
}
