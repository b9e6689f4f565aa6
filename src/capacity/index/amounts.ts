// Resource quantities as plain numbers.
import { podRequests, type Quantities } from '../../kube/pod-requests.js';
import { amountOf, parseAmount, type QuantityText } from '../../kube/quantity.js';
import type { PodSpec } from '../../kube/types.js';

/** By resource name: millicores of CPU, and whole units of all else. */
export type Amounts = Map<string, number>;

export function amountsOf(quantities: Quantities): Amounts {
  const amounts: Amounts = new Map();
  for (const [name, quantity] of quantities) amounts.set(name, amountOf(name, quantity));
  return amounts;
}

export function parseAmounts(list: Record<string, QuantityText> | undefined): Amounts {
  const amounts: Amounts = new Map();
  for (const [name, text] of Object.entries(list ?? {})) amounts.set(name, parseAmount(name, text));
  return amounts;
}

/** What a pod uses on its node: its requests, and one of the node's `pods`. */
export function demandOf(spec: PodSpec): Amounts {
  const [only] = spec.containers;
  // One container needs no sum, so the slower exact arithmetic can be skipped.
  const isSimple = spec.containers.length === 1 && !spec.initContainers && !spec.resources && !spec.overhead;
  const demand = isSimple
    ? parseAmounts({ ...only?.resources?.limits, ...only?.resources?.requests })
    : amountsOf(podRequests(spec));
  for (const [name, amount] of demand) if (amount <= 0) demand.delete(name);
  return demand.set('pods', 1);
}
