// Translates the host's response into the group's names.

import type { ApiObject } from '../../kube/objects.js';
import type { Status } from '../../kube/types.js';
import { isJsonObject, parsePath, updateStringAt } from '../../util/json-path.js';
import { notFound } from '../errors.js';
import type { HostResponse } from '../host/caller.js';
import { toGroup } from '../translate/objects.js';
import { rowToGroup, type Row } from '../translate/tables.js';
import { textToGroup } from '../translate/view.js';
import { sendJson } from '../wire/responses.js';
import type { ResourceRequest } from './context.js';

const STATUS_MESSAGES = ['message', 'details.causes.*.message'].map(parsePath);

/** Like `toGroup`, but throws a 404 if the object is absent or the group does not see it. */
export function toGroupOrThrow({ view, target }: ResourceRequest, object: ApiObject | undefined): ApiObject {
  const projected = object && toGroup(object, view);
  if (!projected) throw notFound(target);
  return projected;
}

export function statusToGroup({ view, address, target }: ResourceRequest, status: Status): Status {
  const rename = (text: string): string => textToGroup(view, text, address.namespace);
  const { name = '', kind = '' } = status.details ?? {};
  const isRenamed = view.scope === 'renamed' || /^namespaces?$/i.test(kind);
  // The user chose any other object's name, even if it looks prefixed. So its first quotation in a message is kept.
  const renameAroundName = (text: string): string => {
    const [before = '', ...after] = isRenamed ? [text] : text.split(`"${name}"`);
    return after.length > 0 ? `${rename(before)}"${name}"${rename(after.join(`"${name}"`))}` : rename(text);
  };
  const plainName = name === address.name ? target.name : rename(name);
  const named = isRenamed ? updateStringAt(status, ['details', 'name'], () => plainName ?? name) : status;
  return STATUS_MESSAGES.reduce((result, path) => updateStringAt(result, path, renameAroundName), named);
}

function tableToGroup(request: ResourceRequest, table: ApiObject & { rows?: Row[] }): unknown {
  const includeObject = request.info.query.get('includeObject');
  const rows = (table.rows ?? []).map((row) =>
    rowToGroup(row, toGroupOrThrow(request, row.object), request.view, includeObject),
  );
  return { ...table, rows };
}

/** Translates the body of a response about one object. */
export function bodyToGroup(request: ResourceRequest, body: ApiObject): unknown {
  const { view, target, info, wantsTableOrMetadata } = request;
  if (body.kind === 'Status' && body.apiVersion === 'v1') return statusToGroup(request, body);
  if (body.kind === 'Table' && info.verb === 'get' && wantsTableOrMetadata)
    return tableToGroup(request, body);
  // A Scale lacks the annotation that says which groups see a shared object. `checkTarget` has checked that.
  const isSharedScale = view.scope === 'shared' && target.subresource === 'scale';
  return isSharedScale || !isJsonObject(body.metadata) ? body : toGroupOrThrow(request, body);
}

/** Sends a translated body, with the status code and the warnings of the host's response. */
export function respond(
  { view, address, response }: ResourceRequest,
  { code, warnings }: HostResponse,
  body: unknown,
): void {
  const warning = warnings.map((text) => textToGroup(view, text, address.namespace));
  sendJson(response, code, body, warning.length > 0 ? { warning } : {});
}
