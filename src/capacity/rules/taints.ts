import { tolerates } from '../../kube/taints.js';
import type { PodSpec, Taint } from '../../kube/types.js';
import type { Fit } from '../fit/fit.js';
import { CORDONED, NOT_READY, UNREACHABLE } from '../index/nodes.js';
import type { PlacementRule } from './rule.js';

/** Admission gives every pod a toleration for these two taints. */
function isToleratedByAll({ key, effect }: Taint): boolean {
  return effect === 'NoExecute' && (key === NOT_READY || key === UNREACHABLE);
}

function reasonFor({ key, value, effect }: Taint): string {
  if (key === CORDONED) return 'cordoned';
  if (key === NOT_READY || key === UNREACHABLE) return 'not Ready';
  return `taint ${key}${value ? `=${value}` : ''}:${effect}`;
}

export function filterByTaints(fit: Fit, { tolerations = [] }: PodSpec): void {
  const { ids, values } = fit.set.taints;
  if (values.length === 1) return;
  const untolerated = values.map((all) =>
    all?.find((taint) => !isToleratedByAll(taint) && !tolerations.some((it) => tolerates(it, taint))),
  );
  fit.filterByColumn(
    (id) => reasonFor(untolerated[id] as Taint),
    ids,
    fit.set.taints.passing((_, id) => !untolerated[id]),
  );
}

export const taints: PlacementRule = {
  name: 'taints',
  apply: ({ spec }, fit) => filterByTaints(fit, spec),
};
