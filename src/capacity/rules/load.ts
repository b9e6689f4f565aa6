// Loads operators' rule files.
import { pathToFileURL } from 'node:url';
import { messageOf } from '../../util/errors.js';
import { BUILT_IN_RULES } from './built-in.js';
import type { PlacementRule } from './rule.js';

async function loadRule(file: string): Promise<PlacementRule> {
  const loaded = (await import(pathToFileURL(file).href).catch((cause: unknown) => {
    throw new Error(`${file}: ${messageOf(cause).split('\n')[0] ?? ''}`, { cause });
  })) as { default?: Partial<PlacementRule> };
  const rule = loaded.default;
  if (typeof rule?.name !== 'string' || typeof rule.apply !== 'function')
    throw new Error(`${file}: the default export must be a rule: { name, apply(replica, fit, host) }`);
  // Its declared result is void, but a file can return anything.
  const { name, apply } = rule as { name: string; apply: (...args: unknown[]) => unknown };
  return {
    name,
    apply(...args) {
      try {
        const result = apply.apply(rule, args);
        if (!(result instanceof Promise)) return;
        result.catch(() => undefined);
        throw new Error('apply must not be async');
      } catch (cause) {
        throw new Error(`the rule ${name} failed: ${messageOf(cause)}`, { cause });
      }
    },
  };
}

/** The built-in rules, then those in an operator's files. */
export async function loadRules(files: readonly string[]): Promise<PlacementRule[]> {
  return [...BUILT_IN_RULES, ...(await Promise.all(files.map(loadRule)))];
}
