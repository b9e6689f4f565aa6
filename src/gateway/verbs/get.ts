import type { HostResponse } from '../host/caller.js';
import { callHost } from '../request/call-host.js';
import type { ResourceRequest } from '../request/context.js';
import { includeRowObjects } from '../translate/tables.js';

export function handleGet(request: ResourceRequest): Promise<HostResponse> {
  const query = new URLSearchParams(request.info.query);
  if (request.wantsTableOrMetadata) includeRowObjects(query, request.view);
  return callHost(request, undefined, { method: 'GET', query, headers: { accept: request.accept } });
}
