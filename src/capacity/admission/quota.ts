// ResourceQuotas limit the pods that are created, wherever they would run.
import { parseAmount } from '../../kube/quantity.js';
import { meets } from '../../kube/selectors.js';
import type { PodSpec } from '../../kube/types.js';
import { parseAmounts, type Amounts } from '../index/amounts.js';
import type { HostIndex } from '../index/host-index.js';
import type { Quota } from '../index/listers.js';
import { requiredAffinity, requiredAntiAffinity } from '../index/terms.js';
import { containersOf, totalOf } from './limit-ranges.js';
import type { Replica, ReplicaBatch } from './replica.js';

type QuotaSubject = Pick<Replica, 'spec' | 'demand' | 'fromRequestOnly'>;

function hasCrossNamespaceAffinity(spec: PodSpec): boolean {
  const preferred = [spec.affinity?.podAffinity, spec.affinity?.podAntiAffinity].flatMap(
    (side) => side?.preferredDuringSchedulingIgnoredDuringExecution?.map((it) => it.podAffinityTerm) ?? [],
  );
  return [...requiredAffinity(spec), ...requiredAntiAffinity(spec), ...preferred].some(
    (term) => term.namespaceSelector ?? term.namespaces?.length,
  );
}

function isInScope({ spec }: QuotaSubject, { scopes }: Quota, host: HostIndex): boolean {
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
        return meets(spec.priorityClassName || host.listers.defaultPriorityClass, {
          key: '',
          operator,
          values,
        });
      case 'CrossNamespacePodAffinity':
        return hasCrossNamespaceAffinity(spec);
      default:
        return false;
    }
  });
}

/** The resource that a quota's entry is about: `limits.cpu` and `cpu` are both about cpu. */
function resourceOf(entry: string): string {
  return entry === 'count/pods' ? 'pods' : entry.replace(/^(requests|limits)\./, '');
}

function limitsOf({ spec, demand, fromRequestOnly }: QuotaSubject): Amounts {
  // Karmada's request carries no limits, but a limit is at least the requested amount.
  if (fromRequestOnly) return demand;
  const limits = totalOf(spec, 'limits');
  for (const [name, overhead] of parseAmounts(spec.overhead)) {
    const limit = limits.get(name);
    if (limit) limits.set(name, limit + overhead);
  }
  return limits;
}

function chargeOf(pod: QuotaSubject, entry: string): number {
  const name = resourceOf(entry);
  // Quotas count an extended resource only under `requests.`.
  if (name.includes('/') && !entry.startsWith('requests.')) return 0;
  if (!entry.startsWith('limits.')) return pod.demand.get(name) ?? 0;
  return name.startsWith('hugepages-') ? 0 : (limitsOf(pod).get(name) ?? 0);
}

/** Where CPU or memory has a quota, each container must set it. */
function omitsRequiredResource({ spec, fromRequestOnly }: QuotaSubject, entry: string): boolean {
  const name = resourceOf(entry);
  const hasPodResources = spec.resources?.requests ?? spec.resources?.limits;
  if (fromRequestOnly || hasPodResources || (name !== 'cpu' && name !== 'memory')) return false;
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
  for (const { usage } of host.workloads.podsIn(quota.namespace)) {
    if (isInScope(usage, quota, host)) used += chargeOf(usage, entry);
  }
  return used;
}

/** How many copies of `wanted` the quotas admit after the assumed pods. All of `wanted` is in one namespace. */
export function roomInQuotas(
  host: HostIndex,
  wanted: ReplicaBatch[],
  assumedPods: ReplicaBatch[],
): { max: number; reason: string } {
  let tightest = { max: Infinity, reason: '' };
  for (const quota of host.listers.quotas.get(wanted[0]?.replica.namespace ?? '')) {
    const covered = (batches: ReplicaBatch[]): ReplicaBatch[] =>
      batches.filter(
        ({ replica }) => replica.namespace === quota.namespace && isInScope(replica, quota, host),
      );
    const [ours, others] = [covered(wanted), covered(assumedPods)];
    for (const [entry, hard] of Object.entries(quota.hard)) {
      if (ours.some(({ replica }) => omitsRequiredResource(replica, entry)))
        return { max: 0, reason: `quota ${quota.name}: every container must set ${entry}` };
      const sum = (batches: ReplicaBatch[]): number =>
        batches.reduce((total, { replica, count }) => total + chargeOf(replica, entry) * count, 0);
      const each = sum(ours);
      if (each === 0) continue;
      const left = parseAmount(resourceOf(entry), hard) - usedOf(quota, entry, host) - sum(others);
      const max = Math.max(0, Math.floor(left / each));
      if (max < tightest.max) tightest = { max, reason: `quota ${quota.name}: no more ${entry}` };
    }
  }
  return tightest;
}
