import { tolerates } from '../../kube/taints.js';
import type { PodSpec, Taint } from '../../kube/types.js';
import { CORDONED, NOT_READY, UNREACHABLE } from '../index/nodes.js';
import type { Fit } from '../solver/fit.js';
import type { Rule } from './rule.js';

/** Admission lets every pod stay for a while on a node that has fallen silent. */
function isToleratedByAll({ key, effect }: Taint): boolean {
  return effect === 'NoExecute' && (key === NOT_READY || key === UNREACHABLE);
}

function reasonFor({ key, value, effect }: Taint): string {
  if (key === CORDONED) return 'cordoned';
  if (key === NOT_READY || key === UNREACHABLE) return 'not Ready';
  return `taint ${key}${value ? `=${value}` : ''}:${effect}`;
}

export function keepTolerated(fit: Fit, { tolerations = [] }: PodSpec): void {
  const { ids, values } = fit.set.taints;
  if (values.length === 1) return;
  const obstacles = values.map((all) =>
    all?.find((taint) => !isToleratedByAll(taint) && !tolerations.some((it) => tolerates(it, taint))),
  );
  fit.keepPassing(
    (id) => reasonFor(obstacles[id] as Taint),
    ids,
    fit.set.taints.passing((_, id) => !obstacles[id]),
  );
}

export const taints: Rule = {
  name: 'taints',
  apply: ({ spec }, fit) => keepTolerated(fit, spec),
};
