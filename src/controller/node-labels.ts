// Gives each node the labels of the groups that it belongs to.
import { groupsInLabels, nodeLabelOf } from '../api/names.js';
import { ignoreNotFound } from '../kube/client.js';
import { isTerminating } from '../kube/objects.js';
import { NODES } from '../kube/resources.js';
import type { WorkQueue } from '../kube/work-queue.js';
import type { ReconcileContext } from './context.js';
import { hasChanged, metadataAndSpec } from './handlers.js';
import type { HostCache } from './host-cache.js';
import { DONE, splitHostKey, type Reconciler, type ReconcileResult } from './reconciler.js';

/** The nodes whose label for the group has yet to be added or removed. */
export function mislabelledNodes({ membership }: HostCache, group: string): string[] {
  const [members, labelled] = [membership.nodesOf(group), membership.labelledFor(group)];
  return [
    ...[...members].filter((it) => !labelled.has(it)),
    ...[...labelled].filter((it) => !members.has(it)),
  ];
}

/** Leaves the labels of groups that are deleted or not ours, because a retained workload still needs them. */
async function reconcileNode(ctx: ReconcileContext, key: string): Promise<ReconcileResult> {
  const { host, name } = splitHostKey(key);
  const cache = ctx.hostCacheOf(host);
  const node = cache?.nodes.get(name);
  if (!node || cache?.syncState !== 'synced') return DONE;
  const [wanted, actual] = [cache.membership.groupsOf(name), new Set(groupsInLabels(node.labels))];
  const wrong = [...wanted, ...actual].filter((it) => {
    const group = ctx.groupOn(host, it);
    return wanted.has(it) !== actual.has(it) && ctx.serves(group) && !isTerminating(group);
  });
  if (wrong.length === 0) return DONE;
  const labels = Object.fromEntries(wrong.map((it) => [nodeLabelOf(it), wanted.has(it) ? 'true' : null]));
  await ignoreNotFound(cache.host.client.patch(NODES, { name }, { metadata: { labels } }));
  return DONE;
}

function enqueueMislabelled(queue: WorkQueue, cache: HostCache, group: string): void {
  for (const node of mislabelledNodes(cache, group)) queue.add(`${cache.host.name}/${node}`);
}

/** The key is `<host>/<node>`. */
export function nodeLabelReconciler(ctx: ReconcileContext): Reconciler {
  return {
    reconcile: (key) => reconcileNode(ctx, key),
    hostOf: (key) => splitHostKey(key).host,
    watch(queue) {
      ctx.fleet.groups.onChange((previous, current, name) => {
        if (!hasChanged(previous, current, metadataAndSpec)) return;
        for (const group of [previous, current]) {
          const cache = group && ctx.hostCacheOf(group.spec.cluster);
          if (cache) enqueueMislabelled(queue, cache, name);
        }
      }, ctx.signal);
    },
    watchHost(queue, cache) {
      const { name: host } = cache.host;
      cache.on('membership', (node) => queue.add(`${host}/${node}`));
      cache.on('node', (_previous, _current, node) => queue.add(`${host}/${node}`));
      cache.on('syncState', () => {
        for (const { metadata } of ctx.groupsOfHost(host)) enqueueMislabelled(queue, cache, metadata.name);
      });
    },
  };
}
