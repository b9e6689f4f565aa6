import { GROUP_LABEL } from '../../api/labels.js';
import { labelOf } from '../../kube/selectors.js';
import { indexBy } from '../../kube/store.js';
import type { KubeObject } from '../../kube/types.js';
import { originOfPolicy, type OverridePolicy } from '../../overrides/policies.js';
import type { ReconcileContext } from '../context.js';

/** The shared context, with the state that only the group reconciler uses. */
export interface GroupContext extends ReconcileContext {
  policiesOfGroup: (group: string) => OverridePolicy[];
  /** The policies, of any group, that come from this group's overrides. */
  policiesFrom: (source: string) => OverridePolicy[];
  /** By group, from performance.now(). */
  statusWrittenAt: Map<string, number>;
  policiesWrittenAt: Map<string, number>;
  /** The returning groups whose retained copies the host scan has found. */
  scannedGroups: ReadonlySet<string>;
}

export function groupLabelOf({ metadata }: KubeObject): string | undefined {
  return labelOf(metadata.labels, GROUP_LABEL);
}

export function createGroupContext(ctx: ReconcileContext, scannedGroups: ReadonlySet<string>): GroupContext {
  return {
    ...ctx,
    policiesOfGroup: indexBy(ctx.policies, groupLabelOf, ctx.signal),
    policiesFrom: indexBy(ctx.policies, (policy) => originOfPolicy(policy).source, ctx.signal),
    statusWrittenAt: new Map(),
    policiesWrittenAt: new Map(),
    scannedGroups,
  };
}

export function gatewayUrlOf({ settings }: ReconcileContext, group: string): string {
  return `https://${settings.advertiseHost}:${settings.gatewayPort}/groups/${group}`;
}
