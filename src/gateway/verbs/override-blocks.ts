// While a group's overrides are invalid, it rejects new objects and changed templates of the kinds that they apply to.
import { forbidden } from '../errors.js';
import type { ResourceRequest } from '../request/context.js';

/** Why writes of the request's kind are blocked. Undefined if they are not. */
export async function blockReasonFor(request: ResourceRequest): Promise<string | undefined> {
  const { group, hostState, target } = request;
  const { blockedKinds, conditions } = group.status ?? {};
  if (!blockedKinds?.length || target.subresource !== undefined) return undefined;
  const { kind } = await hostState.discovery.resourceOf(target);
  const apiGroupOf = (apiVersion: string): string => apiVersion.split('/').at(-2) ?? '';
  if (!blockedKinds.some((it) => it.kind === kind && apiGroupOf(it.apiVersion) === target.apiGroup))
    return undefined;
  return conditions?.find(({ type, status }) => type === 'OverridesValid' && status === 'False')?.message;
}

export async function rejectIfBlocked(request: ResourceRequest): Promise<void> {
  const block = await blockReasonFor(request);
  if (block !== undefined) throw forbidden(block);
}
