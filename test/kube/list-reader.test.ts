import { Readable } from 'node:stream';
import test from 'ava';
import fc from 'fast-check';
import { readList } from '../../src/kube/list-reader.js';
import { parseJson, stringifyJson } from '../../src/util/json.js';

function* chunksOf(text: string, size: number) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

async function read(chunks: Iterable<Buffer>) {
  const entries = [];
  const head = await readList(Readable.from(chunks, { objectMode: false }), (it) => entries.push(it));
  return { head, entries };
}

const LARGE = { data: '北"\\]}'.repeat(600_000) };

test('a list reads the same whatever its size, its content and the chunks that it comes in', async (t) => {
  const item = fc.dictionary(fc.constantFrom('items', 'rows', 'a'), fc.jsonValue({ maxDepth: 2 }));
  const sizes = fc.integer({ min: 10_000, max: 3_000_000 });
  const property = fc.asyncProperty(
    fc.array(item),
    fc.boolean(),
    fc.constantFrom('items', 'rows'),
    sizes,
    async (small, isLarge, key, size) => {
      const entries = parseJson(JSON.stringify(isLarge ? [...small, LARGE, ...small] : small));
      const text = stringifyJson({ apiVersion: 'v1', [key]: entries, metadata: { continue: 'next' } });
      t.deepEqual(await read(chunksOf(text, size)), {
        head: { apiVersion: 'v1', metadata: { continue: 'next' } },
        entries,
      });
    },
  );
  await fc.assert(property, { seed: 12, numRuns: 20 });
});

test('a page that is longer than any string is read', async (t) => {
  const item = Buffer.from(`${JSON.stringify({ data: 'x'.repeat(6_000_000) })},`);
  let count = 0;
  const page = [Buffer.from('{"items":['), ...Array(100).fill(item), Buffer.from('{}],"kind":"List"}')];
  t.deepEqual(
    [await readList(Readable.from(page, { objectMode: false }), () => count++), count],
    [{ kind: 'List' }, 101],
  );
});

test('a list that is cut short is an error, and no shorter list', async (t) => {
  const text = JSON.stringify({ items: [LARGE, {}, {}] });
  await t.throwsAsync(read(chunksOf(text.slice(0, -5), 65_536)), { message: 'the list was cut short' });
});

test('64-bit integers stay exact in a large list', async (t) => {
  const { entries } = await read(
    chunksOf(`{"items":[${JSON.stringify(LARGE)},{"n":9007199254740993}]}`, 65_536),
  );
  t.deepEqual(entries[1], { n: 9007199254740993n });
});
