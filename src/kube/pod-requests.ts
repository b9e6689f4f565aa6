import { addQuantities, parseQuantity, type Quantity, type QuantityText } from './quantity.js';
import type { Container, PodSpec } from './types.js';

export type Quantities = Map<string, Quantity>;

export function parseQuantities(list: Record<string, QuantityText> | undefined): Quantities {
  return new Map(Object.entries(list ?? {}).map(([name, text]) => [name, parseQuantity(text)]));
}

function addTo(total: Quantities, more: Quantities): Quantities {
  for (const [name, quantity] of more) {
    const known = total.get(name);
    total.set(name, known ? addQuantities(known, quantity) : quantity);
  }
  return total;
}

function raiseTo(peak: Quantities, other: Quantities): Quantities {
  for (const [name, quantity] of other) {
    const known = peak.get(name);
    if (!known || quantity.nanos > known.nanos) peak.set(name, quantity);
  }
  return peak;
}

/** The most that a pod's containers hold at once. A sidecar runs beside all that start after it. */
export function peakOverContainers(spec: PodSpec, heldBy: (container: Container) => Quantities): Quantities {
  const running: Quantities = new Map();
  const startingUp: Quantities = new Map();
  for (const init of spec.initContainers ?? []) {
    if (init.restartPolicy === 'Always') addTo(running, heldBy(init));
    else raiseTo(startingUp, addTo(heldBy(init), running));
  }
  for (const container of spec.containers) addTo(running, heldBy(container));
  return raiseTo(running, startingUp);
}

/** What a pod, or a pod made from this template, requests. A limit stands in for a missing request. */
export function podRequests(spec: PodSpec): Quantities {
  const total = peakOverContainers(spec, ({ resources }) =>
    parseQuantities({ ...resources?.limits, ...resources?.requests }),
  );
  for (const [name, limit] of parseQuantities(spec.resources?.limits)) {
    // Huge pages cannot be overcommitted, so there the pod's limit wins over its containers' sum.
    if (!total.has(name) || name.startsWith('hugepages-')) total.set(name, limit);
  }
  for (const [name, request] of parseQuantities(spec.resources?.requests)) total.set(name, request);
  return addTo(total, parseQuantities(spec.overhead));
}
