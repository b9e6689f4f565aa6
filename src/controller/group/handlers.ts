// The events that enqueue a group.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { groupsInLabels } from '../../api/names.js';
import type { NodeGroupSet } from '../../api/node-group-set.js';
import type { NodeGroup } from '../../api/node-group.js';
import { labelValueOfGroup } from '../../groups/set-groups.js';
import { isTerminating } from '../../kube/objects.js';
import type { ChangeListener } from '../../kube/store.js';
import type { KubeObject } from '../../kube/types.js';
import type { WorkQueue } from '../../kube/work-queue.js';
import { hasHardOverride } from '../../overrides/resolve.js';
import { sleep } from '../../util/waiting.js';
import { hasChanged, metadataAndSpec, onEstimatorServiceChange, onHostChange } from '../handlers.js';
import type { HostCache } from '../host-cache.js';
import { groupLabelOf, type GroupContext } from './context.js';
import { isCapacityDue } from './status.js';

// Checking every group's capacity takes longer in a large fleet, so it is done less often there.
const CAPACITY_POLL_MS = 1000;
const CAPACITY_POLL_MS_PER_GROUP = 10;

function enqueueGroupsOfHost(ctx: GroupContext, queue: WorkQueue, host: string): void {
  for (const { metadata } of ctx.groupsOfHost(host)) queue.add(metadata.name);
}

function enqueueOwner(queue: WorkQueue, object: KubeObject | undefined): void {
  const group = object && groupLabelOf(object);
  if (group !== undefined) queue.add(group);
}

/** Enqueues a changed group, and the groups whose overrides can depend on it. */
function groupChangeHandler(ctx: GroupContext, queue: WorkQueue): ChangeListener<NodeGroup> {
  return (previous, current, name) => {
    queue.add(name);
    if (!hasChanged(previous, current, metadataAndSpec)) return;
    for (const group of [previous, current]) {
      const membership = group && ctx.hostCacheOf(group.spec.cluster)?.membership;
      if (!membership) continue;
      for (const descendant of membership.descendantsOf(name)) queue.add(descendant);
      if (!hasHardOverride(previous) && !hasHardOverride(current)) continue;
      for (const node of membership.nodesOf(name))
        for (const other of membership.groupsOf(node)) queue.add(other);
      // A group that has lost all its nodes still has the policies.
      for (const policy of ctx.policiesFrom(name)) enqueueOwner(queue, policy);
    }
  };
}

/** A terminating set's template no longer reaches its terminating groups, so they check it for a change to Retain. */
function enqueueTerminatingMembers({ fleet }: GroupContext, queue: WorkQueue, set: NodeGroupSet): void {
  for (const group of fleet.storedGroups.values())
    if (isTerminating(group) && labelValueOfGroup(set, group) !== undefined) queue.add(group.metadata.name);
}

/** There are far too many pod events to handle each one, so the capacity is polled. */
async function pollCapacity(ctx: GroupContext, queue: WorkQueue): Promise<void> {
  const { groups } = ctx.fleet;
  while (await sleep(CAPACITY_POLL_MS + groups.size * CAPACITY_POLL_MS_PER_GROUP, ctx.signal)) {
    for (const group of [...groups.values()]) {
      if (ctx.serves(group) && !isTerminating(group) && isCapacityDue(ctx, group))
        queue.add(group.metadata.name);
      await nextTurn();
    }
  }
}

export function watchGroups(ctx: GroupContext, queue: WorkQueue): void {
  const { fleet, settings, signal } = ctx;
  fleet.groups.onChange(groupChangeHandler(ctx, queue), signal);
  fleet.clusters.onChange((previous, current, name) => {
    if (hasChanged(previous, current, (it) => [metadataAndSpec(it), it.status])) queue.add(name);
  }, signal);
  fleet.sets.onChange((_previous, set) => {
    if (set && isTerminating(set)) enqueueTerminatingMembers(ctx, queue, set);
  }, signal);
  onHostChange(ctx, (host) => enqueueGroupsOfHost(ctx, queue, host));
  onEstimatorServiceChange(ctx, (cluster) => queue.add(cluster));
  ctx.policies.onChange((previous, current) => enqueueOwner(queue, current ?? previous));
  ctx.secrets.onChange((previous, current) => enqueueOwner(queue, current ?? previous));
  settings.ca.onChange(() => {
    for (const { metadata } of fleet.groups.values()) queue.add(metadata.name);
  }, signal);
  void pollCapacity(ctx, queue);
}

export function watchNodesOfGroups(ctx: GroupContext, queue: WorkQueue, cache: HostCache): void {
  // All of a node's groups, because the hard overrides that cover them may have changed.
  const enqueueGroupsOfNode = (node: string): void => {
    for (const group of cache.membership.groupsOf(node)) queue.add(group);
  };
  cache.on('membership', (node, group) => {
    queue.add(group);
    enqueueGroupsOfNode(node);
  });
  cache.on('node', (previous, _current, node) => {
    enqueueGroupsOfNode(node);
    // A group that this node has left may be waiting for its label to be removed.
    for (const group of groupsInLabels(previous?.labels)) queue.add(group);
  });
  cache.on('syncState', () => enqueueGroupsOfHost(ctx, queue, cache.host.name));
}
