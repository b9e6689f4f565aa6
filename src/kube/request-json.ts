// Parses the JSON of a request, within limits, and refuses it with the API's status codes.
import { messageOf } from '../util/errors.js';
import { scanJson, withExactIntegers } from '../util/json.js';
import { ApiError } from './errors.js';

export interface JsonLimits {
  /** Levels of objects and arrays. */
  maxDepth: number;
  /** Values at all levels together. Memory use depends on these: `{}` costs 3 bytes to send and 60 to hold. */
  maxValues: number;
}

/** Refuses nesting past `maxDepth`, and says whether any number may have been rounded. */
function checkDepth(value: unknown, maxDepth: number, depth = 1): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== 'object' || value === null) return false;
  if (depth > maxDepth) throw new ApiError(400, `the JSON is nested deeper than ${maxDepth} levels`);
  let found = false;
  if (Array.isArray(value))
    for (const child of value) found = checkDepth(child, maxDepth, depth + 1) || found;
  else for (const key in value) found = checkDepth(value[key as keyof object], maxDepth, depth + 1) || found;
  return found;
}

/** parseJson for a caller's text. Throws an ApiError, 400 or 413, and does so before building anything too large. */
export function parseUntrustedJson(text: string, { maxDepth, maxValues }: JsonLimits): unknown {
  if (text.length > maxValues && scanJson(text).values > maxValues)
    throw new ApiError(413, `the JSON holds more than ${maxValues} values`);
  let value: unknown;
  try {
    // V8's parser does not recurse, so depth can wait until the cheaper check on its result.
    value = JSON.parse(text);
  } catch (error) {
    throw new ApiError(400, `the body is not JSON: ${messageOf(error)}`);
  }
  return checkDepth(value, maxDepth) ? withExactIntegers(text, value) : value;
}
