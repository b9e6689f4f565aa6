// Parses a request's label and field selectors, and translates them for the host.
import { GROUP_LABEL } from '../../api/labels.js';
import { hostNamespaceOf, nodeLabelOf } from '../../api/names.js';
import {
  formatFieldSelector,
  formatLabelSelector,
  parseFieldSelector,
  parseLabelSelector,
  type FieldTerm,
} from '../../kube/selector-text.js';
import type { Requirement } from '../../kube/selectors.js';
import { NAME_LABEL } from '../../kube/well-known.js';
import { messageOf } from '../../util/errors.js';
import { badRequest } from '../errors.js';
import { CLUSTER_ROLE_BINDINGS_NAME, hostNameOf, type View } from './view.js';

export interface Selection {
  /** With the group's names. */
  labels: Requirement[];
  /** With the host's names. */
  fields: FieldTerm[];
}

const NAMESPACE_FIELDS = new Set(['metadata.namespace', 'involvedObject.namespace', 'regarding.namespace']);

function fieldToHost(term: FieldTerm, view: View): FieldTerm {
  if (term.value === '') return term;
  if (NAMESPACE_FIELDS.has(term.field)) return { ...term, value: hostNamespaceOf(view.group, term.value) };
  return term.field === 'metadata.name' ? { ...term, value: hostNameOf(view, term.value) } : term;
}

export function selectionOf(query: URLSearchParams, view: View): Selection {
  try {
    return {
      labels: parseLabelSelector(query.get('labelSelector') ?? ''),
      fields: parseFieldSelector(query.get('fieldSelector') ?? '').map((term) => fieldToHost(term, view)),
    };
  } catch (error) {
    throw badRequest(messageOf(error));
  }
}

/** The one name that a selection is limited to, which RBAC treats like a name in the path. */
export function selectedName({ fields }: Selection): string | undefined {
  return fields.find(({ field, equal }) => field === 'metadata.name' && equal)?.value;
}

/** The label requirements that select the group's own objects, for the resources that have such a label. */
function ownershipOf({ group, resource }: View): Requirement[] {
  if (resource === 'nodes') return [{ key: nodeLabelOf(group), operator: 'In', values: ['true'] }];
  const isLabelled = resource === 'namespaces' || resource === CLUSTER_ROLE_BINDINGS_NAME;
  return isLabelled ? [{ key: GROUP_LABEL, operator: 'In', values: [group] }] : [];
}

/**
 * Whether a requirement must be matched after translation. The host cannot see the labels inside a claim, and it does
 * see the group label, which is hidden from the group.
 */
export function needsProjection({ key }: Requirement, { scope }: View): boolean {
  return scope === 'shared' || (key === GROUP_LABEL && (scope === 'namespace' || scope === 'renamed'));
}

/** A copy of a query, with the selectors that the host must get. */
export function withHostSelection(
  query: URLSearchParams,
  { labels, fields }: Selection,
  view: View,
): URLSearchParams {
  const labelToHost = (requirement: Requirement): Requirement =>
    view.scope === 'namespace' && requirement.key === NAME_LABEL
      ? { ...requirement, values: requirement.values?.map((name) => name && hostNameOf(view, name)) }
      : requirement;
  const forHost = [
    ...labels.filter((it) => !needsProjection(it, view)).map(labelToHost),
    ...ownershipOf(view),
  ];
  const result = new URLSearchParams(query);
  for (const [key, text] of [
    ['labelSelector', formatLabelSelector(forHost)],
    ['fieldSelector', formatFieldSelector(fields)],
  ] as const) {
    if (text) result.set(key, text);
    else result.delete(key);
  }
  return result;
}
