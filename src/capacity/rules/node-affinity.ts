import type { Requirement } from '../../kube/selectors.js';
import type { PodSpec } from '../../kube/types.js';
import { valuesMeeting, type Column } from '../index/nodes.js';
import type { NodeSelector } from '../index/policies.js';
import { Fit } from '../solver/fit.js';
import type { Rule } from './rule.js';

type Term = NodeSelector['nodeSelectorTerms'][number];

function keepMeeting(fit: Fit, reason: string, column: Column<string>, requirement: Requirement): void {
  fit.keepPassing(reason, column.ids, valuesMeeting(column, requirement));
}

function keepTerm(fit: Fit, reason: string, { matchExpressions = [], matchFields = [] }: Term): void {
  // Unlike a label selector, an empty term matches nothing.
  if (matchExpressions.length + matchFields.length === 0) fit.limitNodes(reason, () => 0);
  for (const it of matchExpressions) keepMeeting(fit, reason, fit.set.label(it.key), it);
  for (const it of matchFields) keepMeeting(fit, reason, fit.set.names(), it);
}

/** Keeps the nodes that match any of the selector's terms. */
export function keepSelected(fit: Fit, reason: string, { nodeSelectorTerms: terms }: NodeSelector): void {
  if (terms.length === 1 && terms[0]) {
    keepTerm(fit, reason, terms[0]);
    return;
  }
  const matches = new Int32Array(fit.room.length);
  for (const term of terms) {
    const one = new Fit(fit.set);
    keepTerm(one, reason, term);
    for (let i = 0; i < matches.length; i++) matches[i] = (matches[i] ?? 0) | ((one.room[i] ?? 0) & 1);
  }
  fit.keepPassing(reason, matches, Uint8Array.of(0, 1));
}

export function keepWanted(fit: Fit, { nodeSelector, affinity, nodeName }: PodSpec): void {
  for (const key in nodeSelector) {
    const value = nodeSelector[key] ?? '';
    keepMeeting(fit, `not labelled ${key}=${value}`, fit.set.label(key), {
      key,
      operator: 'In',
      values: [value],
    });
  }
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  if (required) keepSelected(fit, 'node affinity not met', required);
  if (nodeName) fit.limitNodes(`not ${nodeName}`, ({ name }) => (name === nodeName ? Infinity : 0));
}

export const nodeAffinity: Rule = {
  name: 'node-affinity',
  apply: ({ spec }, fit) => keepWanted(fit, spec),
};
