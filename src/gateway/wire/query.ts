import { Refusal } from '../refusals.js';

/** A switch in a query, read as an API server reads it. */
export function isOn(query: URLSearchParams, key: string): boolean {
  return !['0', 'false'].includes(query.get(key)?.toLowerCase() ?? 'false');
}

export function numberIn(query: URLSearchParams, key: string): number | undefined {
  const text = query.get(key);
  if (!text) return undefined;
  if (!/^\d{1,19}$/.test(text)) throw new Refusal(400, `${key} must be a whole number, not "${text}"`);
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

/** A duration as Go writes it, such as `1m30s`. Undefined for any other text, which is left to the host to judge. */
export function durationMsIn(query: URLSearchParams, key: string): number | undefined {
  const text = query.get(key);
  if (!text) return undefined;
  const parts = [...text.matchAll(DURATION_PART)];
  if (parts.map(([part]) => part).join('') !== text) return undefined;
  return parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNITS_MS[unit] ?? 0), 0);
}
