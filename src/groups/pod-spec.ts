// What a group does to a pod spec. The gateway sends the result to the host, and the estimator places it.
import { nodeLabelOf } from '../api/names.js';
import { pathOfSteps, type FieldStep } from '../kube/field-path.js';
import type { Toleration } from '../kube/types.js';
import { NAME_LABEL } from '../kube/well-known.js';
import { asArray, EACH, updateObjectAt, updateStringAt } from '../util/json-path.js';

const AFFINITY_SIDES: FieldStep[] = [
  ['podAffinity', 2],
  ['podAntiAffinity', 3],
];

/** The paths from a pod spec to its pod affinity terms. */
export const AFFINITY_TERMS = AFFINITY_SIDES.flatMap((side): FieldStep[][] => [
  [['affinity', 18], side, ['requiredDuringSchedulingIgnoredDuringExecution', 1, 'list']],
  [
    ['affinity', 18],
    side,
    ['preferredDuringSchedulingIgnoredDuringExecution', 2, 'list'],
    ['podAffinityTerm', 2],
  ],
]);
const AFFINITY_PATHS = AFFINITY_TERMS.map(pathOfSteps);

/** Appends a group's tolerations and, if its name is given, selects its nodes. */
export function pinPodSpec<T extends { nodeSelector?: unknown; tolerations?: unknown }>(
  spec: T,
  group: string | undefined,
  tolerations: readonly Toleration[] = [],
): T {
  if (group === undefined && tolerations.length === 0) return spec;
  return {
    ...spec,
    ...(group !== undefined && {
      nodeSelector: { ...(spec.nodeSelector as object), [nodeLabelOf(group)]: 'true' },
    }),
    ...(tolerations.length > 0 && { tolerations: [...asArray(spec.tolerations), ...tolerations] }),
  };
}

export function withAffinityNamespacesRenamed<T>(spec: T, rename: (namespace: string) => string): T {
  return AFFINITY_PATHS.reduce(
    (result, path) => updateObjectAt(result, path, (term) => withNamespacesRenamed(term, rename)),
    spec,
  );
}

/** Renames the namespaces that a pod affinity term or a NetworkPolicy's peer names. */
export function withNamespacesRenamed<T>(term: T, rename: (namespace: string) => string): T {
  // A selector for kube-system means the host's own pods, such as DNS, so that name is not changed.
  const renameSelected = (name: string): string => (name === 'kube-system' ? name : rename(name));
  const listed = updateStringAt(term, ['namespaces', EACH], rename);
  const matched = updateStringAt(listed, ['namespaceSelector', 'matchLabels', NAME_LABEL], renameSelected);
  return updateObjectAt(matched, ['namespaceSelector', 'matchExpressions', EACH], (expression) =>
    expression.key === NAME_LABEL ? updateStringAt(expression, ['values', EACH], renameSelected) : expression,
  );
}
