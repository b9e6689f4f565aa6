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
