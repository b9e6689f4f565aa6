import type { Requirement } from './selectors.js';

const KEY = String.raw`([\w./-]+)`;
const VALUE = String.raw`([\w.-]*)`;
const PRESENCE = new RegExp(String.raw`^(!?)\s*${KEY}$`);
const COMPARISON = new RegExp(String.raw`^${KEY}\s*(==|=|!=|>|<)\s*${VALUE}$`);
const SET = new RegExp(String.raw`^${KEY}\s+(in|notin)\s*\(([\w.,\s-]*)\)$`);
// A term runs to the next comma outside brackets.
const TERM = /(?:[^,(]|\([^)]*\)?)+/g;
const OPERATORS: Record<string, string> = { '=': 'In', '==': 'In', '!=': 'NotIn', '>': 'Gt', '<': 'Lt' };

function parseTerm(term: string): Requirement {
  const [, not, present] = PRESENCE.exec(term) ?? [];
  if (present) return { key: present, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, compared, sign = '', value = ''] = COMPARISON.exec(term) ?? [];
  if (compared) return { key: compared, operator: OPERATORS[sign] ?? '', values: [value] };
  const [, key, word, list = ''] = SET.exec(term) ?? [];
  if (key)
    return { key, operator: word === 'in' ? 'In' : 'NotIn', values: list.split(',').map((it) => it.trim()) };
  throw new Error(`"${term}" is not a label selector such as tier=store or "site in (a,b)"`);
}

/** Reads a label selector as kubectl's -l takes it. The empty one matches everything. */
export function parseLabelSelector(text: string): Requirement[] {
  if (text.trim() === '') return [];
  const terms: string[] = text.match(TERM) ?? [];
  if (terms.join(',') !== text) throw new Error(`the label selector "${text}" has a stray comma`);
  return terms.map((term) => parseTerm(term.trim()));
}
