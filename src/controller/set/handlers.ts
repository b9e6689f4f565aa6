// The events that enqueue a set.
import { SET_LABEL } from '../../api/labels.js';
import type { NodeGroupSet } from '../../api/node-group-set.js';
import { parentsOf, selectedLabelValues } from '../../groups/set-groups.js';
import { conditionOf } from '../../kube/conditions.js';
import { labelOf } from '../../kube/selectors.js';
import type { WorkQueue } from '../../kube/work-queue.js';
import type { ReconcileContext } from '../context.js';
import { hasChanged, metadataAndSpec, onHostChange } from '../handlers.js';
import type { HostCache } from '../host-cache.js';

// One reconcile covers all of a set's groups, so it waits for a burst of their changes to end.
const DELAY_MS = 300;
const DELAY_MS_PER_GROUP = 2;

function enqueueSoon({ fleet }: ReconcileContext, queue: WorkQueue, set: string): void {
  queue.addAfter(set, DELAY_MS + fleet.groups.size * DELAY_MS_PER_GROUP);
}

function setsOfHost({ fleet }: ReconcileContext, host: string): NodeGroupSet[] {
  return [...fleet.sets.values()].filter(({ spec }) => spec.cluster === host);
}

function enqueueSetsOfHost(ctx: ReconcileContext, queue: WorkQueue, host: string): void {
  for (const { metadata } of setsOfHost(ctx, host)) queue.add(metadata.name);
}

export function watchSets(ctx: ReconcileContext, queue: WorkQueue): void {
  const { fleet, signal } = ctx;
  const enqueueSetsBlockedBy = (reason: string): void => {
    for (const set of fleet.sets.values())
      if (conditionOf(set, 'Ready')?.reason === reason) enqueueSoon(ctx, queue, set.metadata.name);
  };
  fleet.sets.onChange((previous, current, name) => {
    if (hasChanged(previous, current, (it) => it.metadata.generation)) queue.add(name);
    else enqueueSoon(ctx, queue, name);
  }, signal);
  fleet.storedGroups.onChange((previous, current) => {
    if (!hasChanged(previous, current, (it) => [metadataAndSpec(it), conditionOf(it, 'Ready')?.status]))
      return;
    for (const group of [previous, current]) {
      const set = labelOf(group?.metadata.labels, SET_LABEL);
      if (set !== undefined) enqueueSoon(ctx, queue, set);
    }
  }, signal);
  fleet.groups.onChange((previous, current) => {
    if (hasChanged(previous, current, metadataAndSpec))
      enqueueSetsBlockedBy(current ? 'WithinUnresolved' : 'NameClash');
  }, signal);
  fleet.clusters.onChange((_previous, current) => {
    if (!current) enqueueSetsBlockedBy('NameClash');
  }, signal);
  onHostChange(ctx, (host) => enqueueSetsOfHost(ctx, queue, host));
}

export function watchNodesOfSets(ctx: ReconcileContext, queue: WorkQueue, cache: HostCache): void {
  const { name: host } = cache.host;
  cache.on('membership', (_node, group) => {
    for (const set of setsOfHost(ctx, host))
      if (parentsOf(set).includes(group)) enqueueSoon(ctx, queue, set.metadata.name);
  });
  cache.on('node', (previous, current) => {
    for (const set of setsOfHost(ctx, host))
      if (hasChanged(previous, current, (node) => selectedLabelValues(set, [node])))
        enqueueSoon(ctx, queue, set.metadata.name);
  });
  cache.on('syncState', () => enqueueSetsOfHost(ctx, queue, host));
}
