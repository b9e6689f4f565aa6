// The host decides what a caller may do. It authorises each request that is sent to it with the caller's credentials,
// so an access review is needed only when the gateway responds or acts by itself.
import { hostNamespaceOf } from '../../api/names.js';
import type { AccessReviewSpec } from '../host/access-reviewer.js';
import { renameAccount } from '../translate/references.js';
import type { ResourceRequest } from './context.js';

function accessReviewFor(
  { target, view, address, info: { verb } }: ResourceRequest,
  name = address.name,
): AccessReviewSpec {
  const { apiGroup, apiVersion, plural, subresource } = target;
  return {
    resourceAttributes: {
      verb,
      group: apiGroup,
      version: apiVersion.split('/').at(-1),
      resource: plural,
      subresource,
      namespace: view.scope === 'namespace' ? address.name : address.namespace,
      // RBAC ignores the name of an object that is being created.
      name: verb === 'create' && subresource === undefined ? undefined : name,
    },
  };
}

/** Throws a 403 unless the host allows the request. Call it before using a cache or the gateway's own credentials. */
export function authorize(request: ResourceRequest, name?: string): Promise<void> {
  const { hostState, caller, info } = request;
  const { resource, subresource, namespace } = request.target;
  const what = subresource ? `${resource}/${subresource}` : resource;
  const where = namespace ? `in the namespace "${namespace}"` : 'at the cluster scope';
  return hostState.access.require(caller, accessReviewFor(request, name), `${info.verb} ${what} ${where}`);
}

/** If the request impersonates a service account: the same request as the group's account of that name. */
export function asGroupServiceAccount(request: ResourceRequest): ResourceRequest | undefined {
  const { caller, view } = request;
  const [user = ''] = caller.identity['impersonate-user'] ?? [];
  const userInGroup = renameAccount(user, (namespace) => hostNamespaceOf(view.group, namespace));
  return userInGroup === user ? undefined : { ...request, caller: caller.impersonating(userInGroup) };
}

/**
 * Karmada impersonates its own service accounts by name. A binding on the host grants rights to that very name, while a
 * binding made through the group grants them to the account in the group's namespace. This picks the one that is allowed.
 */
export async function withAllowedIdentity(request: ResourceRequest): Promise<ResourceRequest> {
  const isAllowed = (it: ResourceRequest): Promise<boolean> =>
    it.hostState.access.allows(it.caller, accessReviewFor(it));
  const inGroup = asGroupServiceAccount(request);
  if (!inGroup || (await isAllowed(request))) return request;
  return (await isAllowed(inGroup).catch(() => false)) ? inGroup : request;
}
