import { isDeepStrictEqual } from 'node:util';
import { NODE_GROUPS, type NodeGroup, type NodeGroupStatus } from '../api/node-group.js';
import { conditionOf, mergeConditions, type ConditionUpdate } from '../kube/conditions.js';
import { formatQuantity, parseQuantity } from '../kube/quantity.js';
import { isBytes } from '../kube/well-known.js';
import { record, type Happening } from './events.js';
import type { OverridesOutcome } from './group-overrides.js';
import type { HostView } from './host-view.js';
import type { Term } from './term.js';

/** Pods come and go all the time. A change of room alone is written this often at most... */
const ROOM_INTERVAL_MS = 5000;
/** ...and, over all groups, once in this time. */
const ROOM_SPACING_MS = 50;
const UNALARMING = ['Ready', 'Valid', 'Starting', 'Terminating'];

type Room = Pick<NodeGroupStatus, 'allocatable' | 'free' | 'strayPods'>;

function quantities(amounts: Record<string, number>): Record<string, string> {
  const quantity = (name: string, amount: number): string => {
    const { nanos } = parseQuantity(`${Math.round(amount)}${name === 'cpu' ? 'm' : ''}`);
    // Whole mebibytes can be read at a glance; an exact count of bytes cannot.
    const rounded = isBytes(name) ? nanos - (nanos % parseQuantity('1Mi').nanos) : nanos;
    return formatQuantity({ nanos: rounded, notation: isBytes(name) ? 'binary' : 'decimal' });
  };
  const all = Object.entries({ cpu: 0, memory: 0, ...amounts });
  return Object.fromEntries(all.map(([name, amount]) => [name, quantity(name, amount)]));
}

/** Only what is known now, so that the last known figures stay. */
function roomOf(term: Term, { metadata: { name }, spec }: NodeGroup): Room {
  const view = term.viewOf(spec.cluster);
  if (view?.reach !== 'current') return {};
  const [summary, strayPods] = [term.settings.summaryOf(spec.cluster, name), view.strayPodsOf(name)];
  return {
    ...(summary && { allocatable: quantities(summary.allocatable), free: quantities(summary.free) }),
    ...(strayPods !== undefined && { strayPods }),
  };
}

export function isRoomDue(term: Term, group: NodeGroup): boolean {
  const intervalMs = Math.max(ROOM_INTERVAL_MS, term.fleet.groups.size * ROOM_SPACING_MS);
  const sinceMs = performance.now() - (term.statusWrittenAt.get(group.metadata.name) ?? -Infinity);
  const isRested = sinceMs >= intervalMs || !group.status?.free;
  return isRested && !isDeepStrictEqual({ ...group.status }, { ...group.status, ...roomOf(term, group) });
}

export function ready(status: ConditionUpdate['status'], reason: string, message: string): ConditionUpdate {
  return { type: 'Ready', status, reason, message };
}

export function hostUnreachable({ host, failure }: HostView): ConditionUpdate {
  return ready('Unknown', 'HostUnreachable', `the host ${host.name} cannot be read: ${failure}`);
}

export interface Findings {
  ready?: ConditionUpdate;
  overrides?: OverridesOutcome | undefined;
  counts?: { nodes: number; readyNodes: number } | undefined;
}

function happenings({ status }: NodeGroup, { ready, overrides, counts }: Findings): Happening[] {
  const found: Happening[] = [];
  if (counts && status?.nodes !== undefined && status.nodes !== counts.nodes)
    found.push({
      type: 'Normal',
      reason: 'NodesChanged',
      message: `the number of nodes went from ${status.nodes} to ${counts.nodes}`,
    });
  for (const verdict of [overrides?.verdict, ready]) {
    if (!verdict) continue;
    const { type, reason, message } = verdict;
    // That a new group is starting, and has valid overrides, is no news.
    const before = conditionOf({ status }, type)?.reason ?? (type === 'Ready' ? 'Starting' : 'Valid');
    if (reason === before) continue;
    found.push({
      type: UNALARMING.includes(reason) ? 'Normal' : 'Warning',
      reason: type === 'Ready' ? reason : `Overrides${reason}`,
      message,
    });
  }
  return found;
}

/** Writes the findings over the last status, if that changes anything. Returns the group as it is then. */
export async function writeStatus(term: Term, group: NodeGroup, findings: Findings): Promise<NodeGroup> {
  const { overrides, counts } = findings;
  const { blockedKinds: blockedBefore = [], ...before } = group.status ?? {};
  const blockedKinds = overrides?.blockedKinds ?? blockedBefore;
  const { generation: observedGeneration } = group.metadata;
  const verdicts = [findings.ready, overrides?.verdict].flatMap((it) =>
    it ? { ...it, observedGeneration } : [],
  );
  const status = {
    ...before,
    ...counts,
    ...(blockedKinds.length > 0 && { blockedKinds }),
    observedGeneration,
    conditions: mergeConditions(before.conditions, verdicts),
  };
  if (isDeepStrictEqual(status, group.status) && !(term.serves(group) && isRoomDue(term, group)))
    return group;
  const room = term.serves(group) ? roomOf(term, group) : {};
  const written = await term.karmada.update(
    NODE_GROUPS,
    { ...group, status: { ...status, ...room } },
    'status',
  );
  term.statusWrittenAt.set(group.metadata.name, performance.now());
  for (const happening of happenings(group, findings)) await record(term, group, happening);
  return written;
}
