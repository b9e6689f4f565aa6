import type { Requirement } from './selectors.js';

const KEY = String.raw`([\w./-]+)`;
const VALUE = String.raw`([\w.-]*)`;
const PRESENCE = new RegExp(String.raw`^(!?)\s*${KEY}$`);
const COMPARISON = new RegExp(String.raw`^${KEY}\s*(==|=|!=|>|<)\s*${VALUE}$`);
const SET = new RegExp(String.raw`^${KEY}\s+(in|notin)\s*\(([\w.,\s-]*)\)$`);
// A term runs to the next comma outside brackets.
const TERM = /(?:[^,(]|\([^)]*\)?)+/g;
const OPERATORS: Record<string, string> = { '=': 'In', '==': 'In', '!=': 'NotIn', '>': 'Gt', '<': 'Lt' };

function parseSetTerm(term: string): Requirement {
  const [, key, word, list = ''] = SET.exec(term) ?? [];
  if (!key) throw new Error(`"${term}" is not a label selector such as tier=store or "site in (a,b)"`);
  return { key, operator: word === 'in' ? 'In' : 'NotIn', values: list.split(',').map((it) => it.trim()) };
}

function parseTerm(term: string): Requirement {
  const [, not, present] = PRESENCE.exec(term) ?? [];
  if (present) return { key: present, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, compared, sign = '', value = ''] = COMPARISON.exec(term) ?? [];
  return compared ? { key: compared, operator: OPERATORS[sign] ?? '', values: [value] } : parseSetTerm(term);
}

/** Reads a label selector as kubectl's -l takes it. The empty one matches everything. */
export function parseLabelSelector(text: string): Requirement[] {
  if (text.trim() === '') return [];
  const terms: string[] = text.match(TERM) ?? [];
  if (terms.join(',') !== text) throw new Error(`the label selector "${text}" has a stray comma`);
  return terms.map((term) => parseTerm(term.trim()));
}

const SIGNS: Record<string, string> = { Gt: '>', Lt: '<' };

function formatTerm({ key, operator, values = [] }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  if (values.length === 1) return key + (SIGNS[operator] ?? (operator === 'In' ? '=' : '!=')) + values.join();
  return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
}

/** The inverse of parseLabelSelector. */
export function formatLabelSelector(requirements: readonly Requirement[]): string {
  return requirements.map(formatTerm).join(',');
}

export interface FieldTerm {
  field: string;
  equal: boolean;
  value: string;
}

// A term runs to the next comma that no backslash escapes.
const FIELD_TERM = /(?:[^,\\]|\\.?)+/gs;
const FIELD_COMPARISON = /^([^=!\\]+)(!=|==|=)((?:[^=\\]|\\[\\,=])*)$/s;

/** Reads a field selector as kubectl's --field-selector takes it. */
export function parseFieldSelector(text: string): FieldTerm[] {
  return Array.from(text.match(FIELD_TERM) ?? [], (term) => {
    const [, field, sign, value = ''] = FIELD_COMPARISON.exec(term) ?? [];
    if (!field) throw new Error(`"${term}" is not a field selector such as status.phase=Running`);
    return { field, equal: sign !== '!=', value: value.replace(/\\(.)/g, '$1') };
  });
}

/** The inverse of parseFieldSelector. */
export function formatFieldSelector(terms: readonly FieldTerm[]): string {
  return terms
    .map(({ field, equal, value }) => field + (equal ? '=' : '!=') + value.replace(/[\\,=]/g, '\\$&'))
    .join(',');
}

/** The field selector for one name. */
export function nameSelector(name: string): string {
  return formatFieldSelector([{ field: 'metadata.name', equal: true, value: name }]);
}
