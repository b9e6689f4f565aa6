// Writes a NodeGroup's status.
import { isDeepStrictEqual } from 'node:util';
import { NODE_GROUPS, type NodeGroup, type NodeGroupStatus } from '../../api/node-group.js';
import { conditionOf, mergeConditions, type ConditionUpdate } from '../../kube/conditions.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import { isBytes } from '../../kube/well-known.js';
import { recordEvent, type EventSpec } from '../events.js';
import type { ReconcileResult } from '../reconciler.js';
import type { GroupContext } from './context.js';
import type { OverridesStatus } from './overrides.js';

// Pods come and go all the time, so writes that change only the capacity are limited. The interval for one group grows
// with the number of groups, which bounds the rate of writes over all of them.
const MIN_CAPACITY_INTERVAL_MS = 5000;
const CAPACITY_INTERVAL_MS_PER_GROUP = 50;
/** Any other reason gives a Warning. */
const NORMAL_REASONS = ['Ready', 'Valid', 'Starting', 'Terminating'];

type CapacityStatus = Pick<NodeGroupStatus, 'allocatable' | 'free' | 'strayPods'>;

function formatAmounts(amounts: Record<string, number>): Record<string, string> {
  const quantity = (name: string, amount: number): string => {
    const { nanos } = parseQuantity(`${Math.round(amount)}${name === 'cpu' ? 'm' : ''}`);
    // Whole mebibytes can be read at a glance; an exact count of bytes cannot.
    const rounded = isBytes(name) ? nanos - (nanos % parseQuantity('1Mi').nanos) : nanos;
    return formatQuantity({ nanos: rounded, notation: isBytes(name) ? 'binary' : 'decimal' });
  };
  const all = Object.entries({ cpu: 0, memory: 0, ...amounts });
  return Object.fromEntries(all.map(([name, amount]) => [name, quantity(name, amount)]));
}

/** Leaves out what is unknown at the moment, so that the status keeps the last known figures. */
function capacityOf(ctx: GroupContext, { metadata: { name }, spec }: NodeGroup): CapacityStatus {
  const cache = ctx.hostCacheOf(spec.cluster);
  if (cache?.syncState !== 'synced') return {};
  const [summary, strayPods] = [ctx.settings.summaryOf(spec.cluster, name), cache.strayPodsOf(name)];
  return {
    ...(summary && { allocatable: formatAmounts(summary.allocatable), free: formatAmounts(summary.free) }),
    ...(strayPods !== undefined && { strayPods }),
  };
}

/** Whether the capacity has changed, and the last status write was long enough ago. */
export function isCapacityDue(ctx: GroupContext, group: NodeGroup): boolean {
  const intervalMs = Math.max(
    MIN_CAPACITY_INTERVAL_MS,
    ctx.fleet.groups.size * CAPACITY_INTERVAL_MS_PER_GROUP,
  );
  const sinceMs = performance.now() - (ctx.statusWrittenAt.get(group.metadata.name) ?? -Infinity);
  const mayWrite = sinceMs >= intervalMs || !group.status?.free;
  return mayWrite && !isDeepStrictEqual({ ...group.status }, { ...group.status, ...capacityOf(ctx, group) });
}

/** A field that is left out keeps its last value. */
interface StatusUpdate {
  ready: ConditionUpdate;
  overrides?: OverridesStatus | undefined;
  counts?: NodeCounts;
}

export interface NodeCounts {
  nodes: number;
  readyNodes: number;
}

export interface GroupResult extends ReconcileResult {
  /** Undefined if there is nothing to report yet. */
  status?: StatusUpdate | undefined;
}

function eventsForCounts({ status }: NodeGroup, counts: NodeCounts | undefined): EventSpec[] {
  if (!counts || status?.nodes === undefined || status.nodes === counts.nodes) return [];
  const message = `the number of nodes went from ${status.nodes} to ${counts.nodes}`;
  return [{ type: 'Normal', reason: 'NodesChanged', message }];
}

function eventsForCondition(group: NodeGroup, condition: ConditionUpdate | undefined): EventSpec[] {
  if (!condition) return [];
  const { type, reason, message } = condition;
  // A new group is expected to be starting and to have valid overrides, so neither gives an Event.
  const before = conditionOf(group, type)?.reason ?? (type === 'Ready' ? 'Starting' : 'Valid');
  if (reason === before) return [];
  const eventType = NORMAL_REASONS.includes(reason) ? 'Normal' : 'Warning';
  return [{ type: eventType, reason: type === 'Ready' ? reason : `Overrides${reason}`, message }];
}

function mergeStatus(group: NodeGroup, { ready, overrides, counts }: StatusUpdate): NodeGroupStatus {
  const { blockedKinds: blockedBefore = [], ...before } = group.status ?? {};
  const blockedKinds = overrides?.blockedKinds ?? blockedBefore;
  const { generation: observedGeneration } = group.metadata;
  const conditions = [ready, overrides?.condition].flatMap((it) => (it ? { ...it, observedGeneration } : []));
  return {
    ...before,
    ...counts,
    ...(blockedKinds.length > 0 && { blockedKinds }),
    observedGeneration,
    conditions: mergeConditions(before.conditions, conditions),
  };
}

/** Writes the status if it has changed, and records an Event for each notable change. */
export async function writeGroupStatus(
  ctx: GroupContext,
  group: NodeGroup,
  update: StatusUpdate,
): Promise<void> {
  const status = mergeStatus(group, update);
  if (isDeepStrictEqual(status, group.status) && !(ctx.serves(group) && isCapacityDue(ctx, group))) return;
  const capacity = ctx.serves(group) ? capacityOf(ctx, group) : {};
  await ctx.karmada.update(NODE_GROUPS, { ...group, status: { ...status, ...capacity } }, 'status');
  ctx.statusWrittenAt.set(group.metadata.name, performance.now());
  const events = [
    ...eventsForCounts(group, update.counts),
    ...eventsForCondition(group, update.overrides?.condition),
    ...eventsForCondition(group, update.ready),
  ];
  for (const event of events) await recordEvent(ctx, group, event);
}
