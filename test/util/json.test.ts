import test from 'ava';
import fc from 'fast-check';
import { ApiError } from '../../src/kube/errors.js';
import { parseUntrustedJson } from '../../src/kube/request-json.js';
import { parseJson, stringifyJson } from '../../src/util/json.js';

const LIMITS = { maxDepth: 20, maxValues: 1000 };
const parsers = [parseJson, (text: string) => parseUntrustedJson(text, LIMITS)];

test('64-bit integers survive beside any other JSON', (t) => {
  const long = fc.bigInt(2n ** 53n, 2n ** 63n - 1n).chain((it) => fc.constantFrom(it, -it));
  const tricky = fc.string({ unit: fc.constantFrom('\\', '"', ':9007199254740993', '[', '__proto__') });
  const holds = fc.property(long, tricky, (integer, text) => {
    const value = {
      [text]: text,
      list: [integer, 0.12345678901234568, 1e300, 9007199254740991, text, integer],
    };
    for (const parse of parsers) t.deepEqual(parse(stringifyJson(value)), value);
  });
  fc.assert(holds, { seed: 8 });
});

test('a key named __proto__ stays a key', (t) => {
  const text = '{"__proto__":{"isLosslessNumber":true,"a":9007199254740993}}';
  for (const parse of parsers) t.is(stringifyJson(parse(text)), text);
});

test('the limits hold exactly, and brackets in a string do not count', (t) => {
  const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
  const zeros = (count: number) => JSON.stringify(Array(count).fill(0));
  for (const text of [nested(20), zeros(1000), JSON.stringify('\\"[,'.repeat(2000))])
    t.notThrows(() => parseUntrustedJson(text, LIMITS));
  t.throws(() => parseUntrustedJson(nested(21), LIMITS), { code: 400, message: /deeper than 20/ });
  t.throws(() => parseUntrustedJson(zeros(1001), LIMITS), { code: 413, message: /more than 1000 values/ });
});

test('any text is refused exactly when JSON.parse refuses it', (t) => {
  const piece = fc.constantFrom(...'[]{},:"\\-.e0 ', '9007199254740993', '"a"', 'null');
  const holds = fc.property(fc.string({ unit: piece, maxLength: 8 }), (text) => {
    const failure = (parse) => {
      try {
        parse(text);
      } catch (error) {
        return error;
      }
    };
    t.is(failure(parsers[1]) instanceof ApiError, failure(JSON.parse) !== undefined, text);
  });
  fc.assert(holds, { seed: 8, numRuns: 5000 });
});
