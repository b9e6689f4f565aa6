// Sending a request to the host, and reading its object there.
import { ignoreNotFound } from '../../kube/client.js';
import type { ApiObject } from '../../kube/objects.js';
import { pathOf, type Address } from '../../kube/resources.js';
import type { HostRequest, HostResponse } from '../host/caller.js';
import type { Payload } from '../wire/bodies.js';
import { withParameter } from '../wire/query.js';
import type { ResourceRequest } from './context.js';

export function hostPathOf(request: ResourceRequest, address: Address = request.address): string {
  const { apiVersion, plural } = request.target;
  return pathOf({ apiVersion, plural, kind: '' }, address);
}

/** Sends the request to the host with the caller's credentials. `overrides` replace its method, path or query. */
export function callHost(
  request: ResourceRequest,
  payload?: Payload,
  overrides: Partial<HostRequest> = {},
): Promise<HostResponse> {
  const { method = request.incoming.method, query = request.info.query } = overrides;
  // Warn is the default. Sending it explicitly shows the host's ownership policy that an update came through a group.
  const needsOption = (method === 'PUT' || method === 'PATCH') && !query.has('fieldValidation');
  const options = needsOption ? withParameter(query, 'fieldValidation', 'Warn') : query;
  return request.caller.send({ path: hostPathOf(request), payload, ...overrides, method, query: options });
}

/** Reads the host's object with the gateway's credentials, since a caller may write what it may not read. */
export function readCurrent(request: ResourceRequest): Promise<ApiObject | undefined> {
  const path = hostPathOf(request, { ...request.address, subresource: undefined });
  return ignoreNotFound(request.hostState.host.client.json<ApiObject>({ path }));
}
