// What a namespace's LimitRanges add to a pod, and when they reject it.
import { parseQuantities, peakOverContainers } from '../../kube/pod-requests.js';
import { parseAmount } from '../../kube/quantity.js';
import type { Container, PodSpec } from '../../kube/types.js';
import { amountsOf, parseAmounts, type Amounts } from '../index/amounts.js';
import type { LimitRangeItem } from '../index/listers.js';

type ResourceList = Record<string, string>;
type Side = 'requests' | 'limits';

/** Any of several LimitRanges may be applied first. The largest default gives the lowest estimate. */
function largest(lists: ResourceList[]): ResourceList {
  const entries = lists.flatMap((list) => Object.entries(list));
  return Object.fromEntries(entries.sort((a, b) => parseAmount(...a) - parseAmount(...b)));
}

export function withDefaults(spec: PodSpec, items: LimitRangeItem[]): PodSpec {
  const forContainers = items.filter((it) => it.type === 'Container');
  // An API server has filled these in already, but a file may not have.
  const limits = largest(forContainers.map((it) => ({ ...it.max, ...it.default })));
  const requests = largest(
    forContainers.map((it) => ({ ...it.min, ...it.max, ...it.default, ...it.defaultRequest })),
  );
  const fill = ({ resources: own, ...container }: Container): Container => ({
    ...container,
    resources: {
      limits: { ...limits, ...own?.limits },
      requests: { ...requests, ...own?.limits, ...own?.requests },
    },
  });
  return { ...spec, containers: spec.containers.map(fill), initContainers: spec.initContainers?.map(fill) };
}

export function containersOf(spec: PodSpec): Container[] {
  return [...(spec.initContainers ?? []), ...spec.containers];
}

/** A pod's requests or limits as written, without overhead. Pod-level values replace the containers' sum. */
export function totalOf(spec: PodSpec, side: Side): Amounts {
  const total = amountsOf(peakOverContainers(spec, ({ resources }) => parseQuantities(resources?.[side])));
  return new Map([...total, ...parseAmounts(spec.resources?.[side])]);
}

function violationOf(item: LimitRangeItem, requests: Amounts, limits: Amounts): string | undefined {
  for (const [name, min] of parseAmounts(item.min))
    if (Math.min(requests.get(name) ?? -1, limits.get(name) ?? Infinity) < min) return `too little ${name}`;
  for (const [name, max] of parseAmounts(item.max))
    if (Math.max(limits.get(name) ?? Infinity, requests.get(name) ?? 0) > max) return `too much ${name}`;
  return ratioViolationOf(item, requests, limits);
}

function ratioViolationOf(item: LimitRangeItem, requests: Amounts, limits: Amounts): string | undefined {
  for (const [name, ratio] of Object.entries(item.maxLimitRequestRatio ?? {})) {
    const [request = 0, limit = 0] = [requests.get(name), limits.get(name)];
    // The ratio is parsed as CPU is, in thousandths.
    if (request === 0 || limit === 0 || limit * 1000 > request * parseAmount('cpu', ratio))
      return `${name} limit too far above the request`;
  }
  return undefined;
}

/** Defaults can put a request above its limit, or a container above its pod. */
function conflictOfDefaults(spec: PodSpec, containers: [Amounts, Amounts][]): string | undefined {
  const podLimits = parseAmounts(spec.resources?.limits);
  for (const [requests, limits] of containers) {
    for (const [name, limit] of limits) {
      if ((requests.get(name) ?? 0) > limit || limit > (podLimits.get(name) ?? Infinity))
        return `the LimitRange's default ${name} limit makes the pod invalid`;
    }
  }
  const containerRequests = totalOf({ ...spec, resources: undefined }, 'requests');
  const podRequests = [...parseAmounts(spec.resources?.requests)];
  const exceeded = podRequests.find(([name, request]) => (containerRequests.get(name) ?? 0) > request);
  return exceeded && `the LimitRange's default ${exceeded[0]} request makes the pod invalid`;
}

/** Why the API server would reject a pod to which the defaults have been applied. */
export function limitRangeViolation(spec: PodSpec, items: LimitRangeItem[]): string | undefined {
  const containers = containersOf(spec).map(({ resources }): [Amounts, Amounts] => [
    parseAmounts(resources?.requests),
    parseAmounts(resources?.limits),
  ]);
  const conflict = conflictOfDefaults(spec, containers);
  if (conflict) return conflict;
  const pod: [Amounts, Amounts] = [totalOf(spec, 'requests'), totalOf(spec, 'limits')];
  for (const item of items) {
    const subjects = item.type === 'Pod' ? [pod] : item.type === 'Container' ? containers : [];
    const violation = subjects.map((it) => violationOf(item, ...it)).find(Boolean);
    if (violation) return `a LimitRange refuses the ${item.type.toLowerCase()}: ${violation}`;
  }
  return undefined;
}
