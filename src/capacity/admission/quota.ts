// ResourceQuotas limit the pods that are created, wherever they would run.
import { parseAmount } from '../../kube/quantity.js';
import { meets } from '../../kube/selectors.js';
import type { PodSpec } from '../../kube/types.js';
import { parseAmounts, type Amounts } from '../index/amounts.js';
import type { HostIndex } from '../index/host-index.js';
import type { Quota } from '../index/policies.js';
import { requiredAffinity, requiredAntiAffinity } from '../index/terms.js';
import type { Batch, Replica } from '../rules/rule.js';
import { containersOf, totalOf } from './limit-ranges.js';

type Charged = Pick<Replica, 'spec' | 'demand' | 'isSketch'>;

function looksAcrossNamespaces(spec: PodSpec): boolean {
  const preferred = [spec.affinity?.podAffinity, spec.affinity?.podAntiAffinity].flatMap(
    (side) => side?.preferredDuringSchedulingIgnoredDuringExecution?.map((it) => it.podAffinityTerm) ?? [],
  );
  return [...requiredAffinity(spec), ...requiredAntiAffinity(spec), ...preferred].some(
    (term) => term.namespaceSelector ?? term.namespaces?.length,
  );
}

function isInScope({ spec }: Charged, { scopes }: Quota, host: HostIndex): boolean {
  const isBestEffort = (): boolean =>
    !(['requests', 'limits'] as const).some((side) => {
      const total = totalOf(spec, side);
      return (total.get('cpu') ?? 0) + (total.get('memory') ?? 0) > 0;
    });
  return scopes.every(({ scopeName, operator, values }) => {
    switch (scopeName) {
      case 'Terminating':
      case 'NotTerminating':
        return (spec.activeDeadlineSeconds !== undefined) === (scopeName === 'Terminating');
      case 'BestEffort':
      case 'NotBestEffort':
        return isBestEffort() === (scopeName === 'BestEffort');
      case 'PriorityClass':
        return meets(spec.priorityClassName || host.policies.defaultPriorityClass, {
          key: '',
          operator,
          values,
        });
      case 'CrossNamespacePodAffinity':
        return looksAcrossNamespaces(spec);
      default:
        return false;
    }
  });
}

/** The resource that a quota's entry is about: `limits.cpu` and `cpu` are both about cpu. */
function resourceOf(entry: string): string {
  return entry === 'count/pods' ? 'pods' : entry.replace(/^(requests|limits)\./, '');
}

function limitsOf({ spec, demand, isSketch }: Charged): Amounts {
  // A limit that a request does not show is at least what is requested.
  if (isSketch) return demand;
  const limits = totalOf(spec, 'limits');
  for (const [name, overhead] of parseAmounts(spec.overhead)) {
    const limit = limits.get(name);
    if (limit) limits.set(name, limit + overhead);
  }
  return limits;
}

function chargeOf(pod: Charged, entry: string): number {
  const name = resourceOf(entry);
  // Quotas count an extended resource only under `requests.`.
  if (name.includes('/') && !entry.startsWith('requests.')) return 0;
  if (!entry.startsWith('limits.')) return pod.demand.get(name) ?? 0;
  return name.startsWith('hugepages-') ? 0 : (limitsOf(pod).get(name) ?? 0);
}

/** Where CPU or memory has a quota, each container must say how much it wants. */
function leavesOut({ spec, isSketch }: Charged, entry: string): boolean {
  const name = resourceOf(entry);
  if (
    isSketch ||
    (name !== 'cpu' && name !== 'memory') ||
    (spec.resources?.requests ?? spec.resources?.limits)
  )
    return false;
  return containersOf(spec).some(
    ({ resources }) =>
      resources?.limits?.[name] === undefined &&
      (entry.startsWith('limits.') || resources?.requests?.[name] === undefined),
  );
}

function usedOf(quota: Quota, entry: string, host: HostIndex): number {
  const counted = quota.used?.[entry];
  if (counted !== undefined) return parseAmount(resourceOf(entry), counted);
  let used = 0;
  for (const { footprint } of host.workloads.podsIn(quota.namespace)) {
    if (isInScope(footprint, quota, host)) used += chargeOf(footprint, entry);
  }
  return used;
}

/** How many times the quotas admit `wanted`, all in one namespace, after the pods that are `promised`. */
export function roomInQuotas(
  host: HostIndex,
  wanted: Batch[],
  promised: Batch[],
): { most: number; reason: string } {
  let least = { most: Infinity, reason: '' };
  for (const quota of host.policies.quotas.get(wanted[0]?.replica.namespace ?? '')) {
    const covered = (batches: Batch[]): Batch[] =>
      batches.filter(
        ({ replica }) => replica.namespace === quota.namespace && isInScope(replica, quota, host),
      );
    const [ours, others] = [covered(wanted), covered(promised)];
    for (const [entry, hard] of Object.entries(quota.hard)) {
      if (ours.some(({ replica }) => leavesOut(replica, entry)))
        return { most: 0, reason: `quota ${quota.name}: every container must set ${entry}` };
      const sum = (batches: Batch[]): number =>
        batches.reduce((total, { replica, count }) => total + chargeOf(replica, entry) * count, 0);
      const each = sum(ours);
      if (each === 0) continue;
      const left = parseAmount(resourceOf(entry), hard) - usedOf(quota, entry, host) - sum(others);
      const most = Math.max(0, Math.floor(left / each));
      if (most < least.most) least = { most, reason: `quota ${quota.name}: no more ${entry}` };
    }
  }
  return least;
}
