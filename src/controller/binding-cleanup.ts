// Deletes the Works and copies that Karmada leaves behind when a binding is deleted or loses a group. It acts only on
// changes that this leader has observed, because a missing binding may have been lost rather than deleted.
import type { NodeGroup } from '../api/node-group.js';
import { bindingsOf, idLabelOf, targetsOf, type Binding } from '../kube/karmada/bindings.js';
import { clusterOfWork, WORKS } from '../kube/karmada/works.js';
import { isTerminating } from '../kube/objects.js';
import { keyOf, NAMESPACES, VOLUME_CLAIMS } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { ReconcileContext } from './context.js';
import { listCopies, readIfUnmanaged, removeCopy, type HostCopy } from './copies.js';
import { recordEvent } from './events.js';
import { DONE, type Reconciler } from './reconciler.js';
import type { RetainedState } from './retained/returning-groups.js';

/** Karmada has finished its own cleanup after this time. */
const CLEANUP_DELAY_MS = 2000;
const WORK_RETRY_MS = 10_000;

function idOf({ metadata }: Binding): string {
  return labelOf(metadata.labels, idLabelOf(metadata)) ?? '';
}

const selectorOf = (binding: Binding): string => `${idLabelOf(binding.metadata)}=${idOf(binding)}`;

/** Karmada finds a binding's Works in its cache, so it can miss one that it has only just created. */
async function removeStrayWorks(ctx: ReconcileContext, last: Binding): Promise<void> {
  const { karmada, fleet } = ctx;
  const works = await karmada.list(WORKS, {
    labelSelector: selectorOf(last),
    metadataOnly: true,
    fromCache: true,
  });
  const live = works.filter(
    (work) => !isTerminating(work) && ctx.serves(fleet.groups.get(clusterOfWork(work))),
  );
  if (live.length === 0) return;
  const current = await karmada.find(bindingsOf(last.metadata), last.metadata);
  if (!current && !isTerminating(last)) return;
  const targets = current ? targetsOf(current) : new Set();
  for (const work of live) if (!targets.has(clusterOfWork(work))) await karmada.remove(WORKS, work.metadata);
}

/** Kept claims, kept namespaces and retained copies have no Work that would be deleted with the binding. */
async function copiesWithoutWork(
  ctx: ReconcileContext,
  retained: RetainedState,
  last: Binding,
): Promise<HostCopy[]> {
  const { resource } = last.spec;
  if (![VOLUME_CLAIMS.kind, NAMESPACES.kind].includes(resource.kind))
    return [...retained.copies.get(keyOf(last.metadata))];
  const hosts = new Set(
    [...ctx.fleet.groups.values()].filter((it) => ctx.serves(it)).map(({ spec }) => spec.cluster),
  );
  const reachable = [...hosts].filter((host) => ctx.hostCacheOf(host)?.syncState === 'synced');
  return (
    await Promise.all(reachable.map((host) => listCopies(ctx, host, resource, selectorOf(last))))
  ).flat();
}

/** The copy's group, unless it is leaving Karmada or has left. Such a group keeps all its copies. */
function activeGroupOfCopy(ctx: ReconcileContext, { host, origin }: HostCopy): NodeGroup | undefined {
  const { clusters } = ctx.fleet;
  const [group, cluster] = [ctx.groupOn(host, origin.group), clusters.get(origin.group)];
  const isActive = cluster !== undefined && ![group, cluster, clusters.get(host)].some(isTerminating);
  return ctx.serves(group) && isActive ? group : undefined;
}

/** Returns false if Karmada still has a Work for one of the copies. */
async function removeCopies(ctx: ReconcileContext, retained: RetainedState, last: Binding): Promise<boolean> {
  if (await ctx.karmada.find(bindingsOf(last.metadata), last.metadata)) return true;
  let isDone = true;
  for (const copy of await copiesWithoutWork(ctx, retained, last)) {
    const group = activeGroupOfCopy(ctx, copy);
    if (!group || copy.origin.templateUid !== last.spec.resource.uid) continue;
    const current = await readIfUnmanaged(ctx, copy);
    if (current === 'managed') isDone = false;
    if (typeof current !== 'object' || !(await removeCopy(ctx, group, copy.resource, current))) continue;
    const message = `removed the kept ${copy.resource.kind} ${keyOf(copy.address)}, whose template was deleted`;
    await recordEvent(ctx, group, { type: 'Normal', reason: 'RetainedCopyRemoved', message });
  }
  return isDone;
}

function hasLostGroup(ctx: ReconcileContext, previous: Binding, current: Binding): boolean {
  if (previous.metadata.generation === current.metadata.generation) return false;
  const targets = targetsOf(current);
  return [...targetsOf(previous)].some((name) => {
    const cluster = ctx.fleet.clusters.get(name);
    return !targets.has(name) && cluster && !isTerminating(cluster) && ctx.serves(ctx.fleet.groups.get(name));
  });
}

/** A real deletion waits for Karmada's finalizer. A binding that vanishes without that was lost with Karmada's storage. */
function wasDeleted(previous: Binding, current: Binding | undefined): boolean {
  return isTerminating(previous) && current?.metadata.uid !== previous.metadata.uid;
}

/** The key is a binding's permanent id. */
export function bindingCleanupReconciler(ctx: ReconcileContext, retained: RetainedState): Reconciler {
  /** By id: the last state of each binding before it was deleted or lost a group. */
  const changedBindings = new Map<string, Binding>();
  return {
    async reconcile(id) {
      const last = changedBindings.get(id);
      if (!last) return DONE;
      await removeStrayWorks(ctx, last);
      if (isTerminating(last) && !(await removeCopies(ctx, retained, last)))
        return { requeueAfterMs: WORK_RETRY_MS };
      if (changedBindings.get(id) === last) changedBindings.delete(id);
      return DONE;
    },
    watch(queue) {
      ctx.bindings.onChange((previous, current) => {
        if (!previous) return;
        if (!wasDeleted(previous, current) && !(current && hasLostGroup(ctx, previous, current))) return;
        changedBindings.set(idOf(previous), previous);
        queue.addAfter(idOf(previous), CLEANUP_DELAY_MS);
      });
    },
  };
}
