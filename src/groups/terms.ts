import { changeText, changeTree, EACH } from '../kube/tree.js';
import { NAME_LABEL } from '../kube/well-known.js';

/** Renames the namespaces that a pod affinity term or a NetworkPolicy's peer names. */
export function withNamespacesRenamed<T>(term: T, rename: (namespace: string) => string): T {
  // The pods that a selector means by kube-system, such as DNS, are the host's.
  const renameSelected = (name: string): string => (name === 'kube-system' ? name : rename(name));
  const listed = changeText(term, ['namespaces', EACH], rename);
  const matched = changeText(listed, ['namespaceSelector', 'matchLabels', NAME_LABEL], renameSelected);
  return changeTree(matched, ['namespaceSelector', 'matchExpressions', EACH], (expression) =>
    expression.key === NAME_LABEL ? changeText(expression, ['values', EACH], renameSelected) : expression,
  );
}
