// Reads and changes query parameters.
import { badRequest } from '../errors.js';

/** Reads a boolean query parameter as an API server does. */
export function booleanIn(query: URLSearchParams, key: string): boolean {
  return !['0', 'false'].includes(query.get(key)?.toLowerCase() ?? 'false');
}

export function numberIn(query: URLSearchParams, key: string): number | undefined {
  const text = query.get(key);
  if (!text) return undefined;
  if (!/^\d{1,19}$/.test(text)) throw badRequest(`${key} must be a whole number, not "${text}"`);
  return Number(text);
}

export function withParameter(query: URLSearchParams, key: string, value: string): URLSearchParams {
  const changed = new URLSearchParams(query);
  changed.set(key, value);
  return changed;
}

export function asDryRun(query: URLSearchParams): URLSearchParams {
  return withParameter(query, 'dryRun', 'All');
}

const UNITS_MS: Record<string, number> = {
  h: 3_600_000,
  m: 60_000,
  s: 1000,
  ms: 1,
  us: 1e-3,
  µs: 1e-3,
  ns: 1e-6,
};
const DURATION_PART = /(\d+(?:\.\d*)?)(h|ms|m|s|us|µs|ns)/gy;

/** Parses a Go duration, such as `1m30s`. Returns undefined for any other text, which the host then validates. */
export function durationMsIn(query: URLSearchParams, key: string): number | undefined {
  const text = query.get(key);
  if (!text) return undefined;
  const parts = [...text.matchAll(DURATION_PART)];
  if (parts.map(([part]) => part).join('') !== text) return undefined;
  return parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNITS_MS[unit] ?? 0), 0);
}
