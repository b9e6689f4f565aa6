import chunk from 'lodash/chunk.js';

/** Like Promise.all over a map, but with at most `size` under way. */
export async function mapInBatches<T, R>(items: T[], work: (item: T) => Promise<R>, size = 32): Promise<R[]> {
  const results: R[] = [];
  for (const batch of chunk(items, size)) results.push(...(await Promise.all(batch.map(work))));
  return results;
}
