// Finds the retained copies of all the returning groups on a host. It restores their shares before their Clusters are
// created. Otherwise the scheduler would give every replica to the first group that turns Ready.
import uniqBy from 'lodash/uniqBy.js';
import { MANAGED_LABEL } from '../../kube/karmada/works.js';
import { keyOf, NAMESPACES } from '../../kube/resources.js';
import { groupBy } from '../../util/collections.js';
import type { ReconcileContext } from '../context.js';
import { listCopies, type HostCopy } from '../copies.js';
import { DONE, type FollowUp, type Reconciler, type ReconcileResult } from '../reconciler.js';
import { mayHaveRetainedCopies, predatesCluster, type RetainedState } from './returning-groups.js';
import { bindingOfCopies, restoreShares } from './shares.js';

const typeKeyOf = ({ apiVersion, kind }: { apiVersion: string; kind: string }): string =>
  `${apiVersion} ${kind}`;

async function findRetained(ctx: ReconcileContext, host: string): Promise<HostCopy[]> {
  const bound = ctx.bindings.values().map(({ spec }) => spec.resource);
  // Deleting a namespace would delete everything in it, so namespaces are never treated as retained copies.
  const types = uniqBy(bound, typeKeyOf).filter(({ kind }) => kind !== NAMESPACES.kind);
  const found: HostCopy[][] = [];
  for (const type of types) found.push(await listCopies(ctx, host, type, `${MANAGED_LABEL}=true`));
  return found
    .flat()
    .filter(({ origin, createdAt }) => origin.binding && predatesCluster(ctx, host, origin.group, createdAt));
}

function replaceCopiesOfHost({ copies }: RetainedState, host: string, found: Map<string, HostCopy[]>): void {
  for (const key of [...copies.keys()])
    for (const copy of [...copies.get(key)]) if (copy.host === host) copies.delete(key, copy);
  for (const [key, ofBinding] of found) for (const copy of ofBinding) copies.add(key, copy);
}

async function scanHost(
  ctx: ReconcileContext,
  retained: RetainedState,
  host: string,
): Promise<ReconcileResult> {
  const returning = ctx.groupsOfHost(host).filter((group) => mayHaveRetainedCopies(ctx, group));
  if (returning.length === 0 || ctx.hostCacheOf(host)?.syncState !== 'synced') return DONE;
  const found = groupBy(await findRetained(ctx, host), ({ origin }) => keyOf(origin.binding ?? { name: '' }));
  replaceCopiesOfHost(retained, host, found);
  const followUps: FollowUp[] = [];
  for (const [key, copies] of found) {
    const binding = bindingOfCopies(ctx, copies);
    followUps.push({ queue: 'retained', key });
    // One binding that cannot be written must not block the groups. The follow-up tries it again.
    if (binding) await restoreShares(ctx, binding, copies).catch(() => false);
  }
  for (const { metadata } of returning) {
    retained.scannedGroups.add(metadata.name);
    followUps.push({ queue: 'group', key: metadata.name });
  }
  return { followUps };
}

/** The key is a host's name. The group reconciler also asks for a scan before it creates a returning group's Cluster. */
export function hostScanReconciler(ctx: ReconcileContext, retained: RetainedState): Reconciler {
  return {
    reconcile: (host) => scanHost(ctx, retained, host),
    hostOf: (host) => host,
    watch(queue) {
      // A scan lists only the kinds that have a binding. After a restore, groups can return before their workloads.
      const boundTypes = new Set<string>();
      ctx.bindings.onChange((_previous, current) => {
        if (!current || boundTypes.has(typeKeyOf(current.spec.resource))) return;
        boundTypes.add(typeKeyOf(current.spec.resource));
        for (const group of ctx.fleet.groups.values()) if (ctx.serves(group)) queue.add(group.spec.cluster);
      });
      const forgetIfDeleted = (_previous: unknown, current: unknown, name: string): void => {
        if (!current) retained.scannedGroups.delete(name);
      };
      ctx.fleet.clusters.onChange(forgetIfDeleted, ctx.signal);
      ctx.fleet.groups.onChange(forgetIfDeleted, ctx.signal);
    },
    watchHost(queue, cache) {
      cache.on('syncState', () => queue.add(cache.host.name));
    },
  };
}
