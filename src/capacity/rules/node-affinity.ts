import type { Requirement } from '../../kube/selectors.js';
import type { PodSpec } from '../../kube/types.js';
import { Fit } from '../fit/fit.js';
import { intAt } from '../index/arrays.js';
import type { NodeSelector } from '../index/listers.js';
import { valuesMeeting, type Column } from '../index/nodes.js';
import type { PlacementRule } from './rule.js';

type Term = NodeSelector['nodeSelectorTerms'][number];

function filterByRequirement(
  fit: Fit,
  reason: string,
  column: Column<string>,
  requirement: Requirement,
): void {
  fit.filterByColumn(reason, column.ids, valuesMeeting(column, requirement));
}

function filterByTerm(fit: Fit, reason: string, { matchExpressions = [], matchFields = [] }: Term): void {
  // Unlike a label selector, an empty term matches nothing.
  if (matchExpressions.length + matchFields.length === 0) fit.limitNodes(reason, () => 0);
  for (const it of matchExpressions) filterByRequirement(fit, reason, fit.set.label(it.key), it);
  for (const it of matchFields) filterByRequirement(fit, reason, fit.set.names(), it);
}

/** Keeps the nodes that match any of the selector's terms. */
export function filterByNodeSelector(
  fit: Fit,
  reason: string,
  { nodeSelectorTerms: terms }: NodeSelector,
): void {
  if (terms.length === 1 && terms[0]) {
    filterByTerm(fit, reason, terms[0]);
    return;
  }
  const matches = new Int32Array(fit.room.length);
  for (const term of terms) {
    const one = new Fit(fit.set);
    filterByTerm(one, reason, term);
    for (let i = 0; i < matches.length; i++) if (intAt(one.room, i) > 0) matches[i] = 1;
  }
  fit.filterByColumn(reason, matches, Uint8Array.of(0, 1));
}

export function filterByNodeAffinity(fit: Fit, { nodeSelector = {}, affinity, nodeName }: PodSpec): void {
  for (const [key, value] of Object.entries(nodeSelector)) {
    const column = fit.set.label(key);
    fit.filterByColumn(`not labelled ${key}=${value}`, column.ids, column.listing([value], true));
  }
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  if (required) filterByNodeSelector(fit, 'node affinity not met', required);
  if (nodeName) fit.limitNodes(`not ${nodeName}`, ({ name }) => (name === nodeName ? Infinity : 0));
}

export const nodeAffinity: PlacementRule = {
  name: 'node-affinity',
  apply: ({ spec }, fit) => filterByNodeAffinity(fit, spec),
};
