import { nodeLabelOf } from '../../api/names.js';
import type { ApiObject } from '../../kube/objects.js';
import { asArray, type JsonObject } from '../../util/json-path.js';
import { inPlainNames, plainNamespaceOf, ROLE_BINDINGS, VOLUMES, type View } from './view.js';

export interface Row extends JsonObject {
  object: ApiObject;
}

// How a cell names a role, an account's namespace, or an object's. Any other name in it is the user's own.
const REFERENCE = /(?<=ClusterRole\/|system:serviceaccounts?:)[a-z0-9-]+|(?<=^|[ ,])[a-z0-9-]+(?=\/)/g;

function cellToGroup(cell: string, view: View, hostNamespace: string | undefined): string {
  const pin = `${nodeLabelOf(view.group)}=true`;
  if (view.scope !== 'namespaced' || view.resource === ROLE_BINDINGS)
    return cell.replace(REFERENCE, (name) => plainNamespaceOf(view, name));
  if (!cell.includes(pin)) return inPlainNames(view, cell, hostNamespace);
  return (
    cell
      .split(',')
      .filter((term) => term !== pin)
      .join(',') || '<none>'
  );
}

/** A Table's row, given the group's sight of its object, with as much of that as `includeObject` asks for. */
export function rowToGroup(row: Row, seen: ApiObject, view: View, includeObject: string | null): JsonObject {
  const { namespace, name } = row.object.metadata;
  const cells = asArray(row.cells).map((cell) => {
    if (cell === name) return seen.metadata.name;
    return typeof cell === 'string' ? cellToGroup(cell, view, namespace) : cell;
  });
  if (includeObject === 'None') return { ...row, cells, object: null };
  const partial = { kind: 'PartialObjectMetadata', apiVersion: 'meta.k8s.io/v1', metadata: seen.metadata };
  return { ...row, cells, object: includeObject === 'Object' ? seen : partial };
}

/** Makes the host put enough of the object into each row to tell whose it is. */
export function askForRowObjects(query: URLSearchParams, view: View): void {
  if (view.resource === VOLUMES) query.set('includeObject', 'Object');
  else if (query.get('includeObject') === 'None') query.delete('includeObject');
}
