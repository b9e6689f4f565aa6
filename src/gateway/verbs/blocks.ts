// While a group's overrides have no right answer, it takes no new content of the kinds that they are for.
import type { NodeGroup } from '../../api/node-group.js';
import type { Exchange } from '../exchange.js';
import { Refusal } from '../refusals.js';

/** Why new objects and changed templates of a kind are refused, if they are. */
function blockOf({ status }: NodeGroup, apiGroup: string, kind: string | undefined): string | undefined {
  const condition = status?.conditions?.find(
    ({ type, status }) => type === 'OverridesValid' && status === 'False',
  );
  const isBlocked = status?.blockedKinds?.some(
    (it) => it.kind === kind && (it.apiVersion.split('/').at(-2) ?? '') === apiGroup,
  );
  return isBlocked ? condition?.message : undefined;
}

export async function blockFor({ visit: { group, site }, target }: Exchange): Promise<string | undefined> {
  if (!group.status?.blockedKinds?.length || target.subresource !== undefined) return undefined;
  return blockOf(group, target.apiGroup, (await site.discovery.resourceOf(target)).kind);
}

export async function refuseIfBlocked(exchange: Exchange): Promise<void> {
  const block = await blockFor(exchange);
  if (block !== undefined) throw new Refusal(403, block);
}
