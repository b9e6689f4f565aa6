import type { Condition } from '../kube/types.js';

/** A condition without its time. */
export type Verdict = Omit<Condition, 'lastTransitionTime'>;

export function conditionOf(
  object: { status?: { conditions?: Condition[] } } | undefined,
  type: string,
): Condition | undefined {
  return object?.status?.conditions?.find((condition) => condition.type === type);
}

/** The conditions with this verdict among them. Its time moves only if its status does. */
export function withVerdict(conditions: Condition[] = [], verdict: Verdict): Condition[] {
  const known = conditions.find(({ type }) => type === verdict.type);
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const next = {
    ...verdict,
    lastTransitionTime: known?.status === verdict.status ? known.lastTransitionTime : now,
  };
  return known ? conditions.map((it) => (it === known ? next : it)) : [...conditions, next];
}

const MOST_NAMED = 5;

/** The first few of many, for a message. */
export function firstFew(items: readonly string[], separator = ', '): string {
  const rest = items.length > MOST_NAMED ? [`and ${items.length - MOST_NAMED} more`] : [];
  return [...items.slice(0, MOST_NAMED), ...rest].join(separator);
}
