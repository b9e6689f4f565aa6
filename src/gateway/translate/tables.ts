// Translates the rows of a Table, which is what `kubectl get` prints.
import { nodeLabelOf } from '../../api/names.js';
import type { ApiObject } from '../../kube/objects.js';
import { asArray, type JsonObject } from '../../util/json-path.js';
import { plainNamespaceOf, ROLE_BINDINGS_NAME, textToGroup, VOLUMES_NAME, type View } from './view.js';

export interface Row extends JsonObject {
  object: ApiObject;
}

// Matches a role, a service account's namespace, or an object's namespace in a cell. The user chose any other name.
const REFERENCE = /(?<=ClusterRole\/|system:serviceaccounts?:)[a-z0-9-]+|(?<=^|[ ,])[a-z0-9-]+(?=\/)/g;

function cellToGroup(cell: string, view: View, hostNamespace: string | undefined): string {
  const pin = `${nodeLabelOf(view.group)}=true`;
  if (view.scope !== 'namespaced' || view.resource === ROLE_BINDINGS_NAME)
    return cell.replace(REFERENCE, (name) => plainNamespaceOf(view, name));
  if (!cell.includes(pin)) return textToGroup(view, cell, hostNamespace);
  return (
    cell
      .split(',')
      .filter((term) => term !== pin)
      .join(',') || '<none>'
  );
}

/** Translates a Table's row. It includes as much of the translated object as `includeObject` asks for. */
export function rowToGroup(
  row: Row,
  projected: ApiObject,
  view: View,
  includeObject: string | null,
): JsonObject {
  const { namespace, name } = row.object.metadata;
  const cells = asArray(row.cells).map((cell) => {
    if (cell === name) return projected.metadata.name;
    return typeof cell === 'string' ? cellToGroup(cell, view, namespace) : cell;
  });
  if (includeObject === 'None') return { ...row, cells, object: null };
  const partial = {
    kind: 'PartialObjectMetadata',
    apiVersion: 'meta.k8s.io/v1',
    metadata: projected.metadata,
  };
  return { ...row, cells, object: includeObject === 'Object' ? projected : partial };
}

/** Makes the host include enough of the object in each row to show its owner. */
export function includeRowObjects(query: URLSearchParams, view: View): void {
  if (view.resource === VOLUMES_NAME) query.set('includeObject', 'Object');
  else if (query.get('includeObject') === 'None') query.delete('includeObject');
}
