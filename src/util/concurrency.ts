import pLimit from 'p-limit';

/** Like Promise.all over a map, but with at most `concurrency` in flight. After a failure, nothing more starts. */
export async function mapConcurrently<T, R>(
  items: T[],
  work: (item: T) => Promise<R>,
  concurrency = 32,
): Promise<R[]> {
  const limit = pLimit(concurrency);
  return limit.map(items, work).finally(() => limit.clearQueue());
}
