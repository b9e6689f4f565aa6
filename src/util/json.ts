// The API has 64-bit integers, which JSON.parse rounds. They are rare, so the exact parser and
// writer, several times slower, run only for text that may hold one.
import { randomUUID } from 'node:crypto';
import * as lossless from 'lossless-json';

type Span = [start: number, end: number];

const MAY_HOLD_LONG_INTEGER = /[:,[\s-]\d{16}/;
// 2^53 has 16 digits and 2^64 has 20. Anything longer is a float to an API server too.
const LONG_INTEGER = /^-?\d{16,20}$/;
const NUMBER = /[\d.eE+-]+/y;

/** The position of the quote that closes the string which opens at `start`. */
function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let before = end - 1;
    while (text[before] === '\\') before--;
    if ((end - before) % 2 === 1) return end;
  }
  return text.length;
}

/** One pass that builds nothing: it counts the values, and finds the integers that JSON.parse would round. */
export function scanJson(text: string): { values: number; longIntegers: Span[] } {
  const longIntegers: Span[] = [];
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text.charAt(at);
    if (char === '"') at = endOfString(text, at);
    else if (char === ',' || char === '{' || char === '[') values++;
    else if (char === '-' || (char >= '0' && char <= '9')) {
      NUMBER.lastIndex = at;
      NUMBER.test(text);
      const end = NUMBER.lastIndex;
      if (end - at >= 16 && isLongInteger(text.slice(at, end))) longIntegers.push([at, end]);
      at = end - 1;
    }
  }
  return { values, longIntegers };
}

function isLongInteger(digits: string): boolean {
  return LONG_INTEGER.test(digits) && !Number.isSafeInteger(Number(digits));
}

// Each long integer crosses JSON.parse as a marked string. A parser written in JavaScript would
// take some 30 bytes of memory for each byte of a long string.
export function withExactIntegers(text: string, rounded: unknown): unknown {
  const marker = randomUUID();
  let marked = '';
  let done = 0;
  for (const [start, end] of scanJson(text).longIntegers) {
    marked += `${text.slice(done, start)}"${marker}${text.slice(start, end)}"`;
    done = end;
  }
  if (done === 0) return rounded;
  return JSON.parse(marked + text.slice(done), (_key, value: unknown) =>
    typeof value === 'string' && value.startsWith(marker) ? BigInt(value.slice(marker.length)) : value,
  );
}

/** Like JSON.parse, but a 64-bit integer past 2^53 becomes a bigint. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  return MAY_HOLD_LONG_INTEGER.test(text) ? withExactIntegers(text, value) : value;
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
