// Affinity terms and spread constraints: how one pod selects others.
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

interface PodSelectingTerm {
  labelSelector?: LabelSelector | undefined;
  matchLabelKeys?: string[] | undefined;
  mismatchLabelKeys?: string[] | undefined;
}

/** The label requirements of a term, given its own pod's labels. Undefined if the term selects no pod. */
export function requirementsOfTerm(term: PodSelectingTerm, ownLabels: Labels): Requirement[] | undefined {
  if (!term.labelSelector) return undefined;
  const compared = (operator: string, keys: string[] = NONE): Requirement[] =>
    keys.flatMap((key) => {
      const value = labelOf(ownLabels, key);
      return value === undefined ? [] : { key, operator, values: [value] };
    });
  return [
    ...requirementsOf(term.labelSelector),
    ...compared('In', term.matchLabelKeys),
    ...compared('NotIn', term.mismatchLabelKeys),
  ];
}

/** The namespaces that a term lists. With neither a list nor a selector, a term means its own pod's namespace. */
export function namespacesOfTerm(
  { namespaces, namespaceSelector }: AffinityTerm,
  ownNamespace: string,
): string[] {
  if (namespaces?.length) return namespaces;
  return namespaceSelector ? NONE : [ownNamespace];
}
