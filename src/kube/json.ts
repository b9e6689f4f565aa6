// The API has 64-bit integers, which JSON.parse rounds. They are rare, so the exact parser and
// writer, several times slower, run only for text that may hold one.
import * as lossless from 'lossless-json';

const MAY_HOLD_LONG_INTEGER = /[:,[\s-]\d{16}/;

function parseNumber(digits: string): number | bigint {
  const value = Number(digits);
  return Number.isSafeInteger(value) || !lossless.isInteger(digits) ? value : BigInt(digits);
}

/** Like JSON.parse, but an integer past 2^53 becomes a bigint. */
export function parseJson(text: string): unknown {
  if (!MAY_HOLD_LONG_INTEGER.test(text)) return JSON.parse(text);
  return lossless.parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
}

/** Like JSON.stringify, but a bigint is written as its digits. */
export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    return lossless.stringify(value) ?? 'null';
  }
}
