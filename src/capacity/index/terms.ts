// How one pod names others: affinity terms and spread constraints.
import { labelOf, requirementsOf, type Requirement } from '../../kube/selectors.js';
import type { Labels, LabelSelector, PodSpec } from '../../kube/types.js';

type Affinity = NonNullable<PodSpec['affinity']>;
export type AffinityTerm = NonNullable<
  NonNullable<Affinity['podAffinity']>['requiredDuringSchedulingIgnoredDuringExecution']
>[number];
export type SpreadConstraint = NonNullable<PodSpec['topologySpreadConstraints']>[number];

const NONE: never[] = [];

export function requiredAffinity({ affinity }: PodSpec): AffinityTerm[] {
  return affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? NONE;
}

export function requiredAntiAffinity({ affinity }: PodSpec): AffinityTerm[] {
  return affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? NONE;
}

export function requiredSpread({ topologySpreadConstraints: all }: PodSpec): SpreadConstraint[] {
  return all?.filter((it) => it.whenUnsatisfiable !== 'ScheduleAnyway') ?? NONE;
}

interface Selecting {
  labelSelector?: LabelSelector | undefined;
  matchLabelKeys?: string[] | undefined;
  mismatchLabelKeys?: string[] | undefined;
}

/** What a term of a pod with these labels asks of other pods' labels. Undefined if it selects none. */
export function requirementsOfTerm(term: Selecting, own: Labels): Requirement[] | undefined {
  if (!term.labelSelector) return undefined;
  const compared = (operator: string, keys: string[] = NONE): Requirement[] =>
    keys.flatMap((key) => {
      const value = labelOf(own, key);
      return value === undefined ? [] : { key, operator, values: [value] };
    });
  return [
    ...requirementsOf(term.labelSelector),
    ...compared('In', term.matchLabelKeys),
    ...compared('NotIn', term.mismatchLabelKeys),
  ];
}

/** The namespaces that a term names outright. With neither a list nor a selector, that is its pod's own. */
export function namespacesOfTerm({ namespaces, namespaceSelector }: AffinityTerm, own: string): string[] {
  if (namespaces?.length) return namespaces;
  return namespaceSelector ? NONE : [own];
}
