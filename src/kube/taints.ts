import { meets } from './selectors.js';
import type { Taint, Toleration } from './types.js';

export function tolerates({ key, operator, value = '', effect }: Toleration, taint: Taint): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  if (operator === 'Gt' || operator === 'Lt')
    return meets(taint.value, { key: '', operator, values: [value] });
  return operator === 'Exists' || ((!operator || operator === 'Equal') && value === (taint.value ?? ''));
}
