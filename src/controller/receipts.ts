// Resolves each receipt (see api/receipts.ts): either Karmada has seen the copy, or the Work is gone and the copy
// must be deleted too.
import { GROUP_LABEL, HOST_LABEL } from '../api/labels.js';
import { NODE_GROUPS, type NodeGroup } from '../api/node-group.js';
import { parseReceipt, type Receipt } from '../api/receipts.js';
import { sharedClaimsOf } from '../api/shared-claims.js';
import { Informer, withoutManagedFields } from '../kube/informer.js';
import { hasSeenCopy, workIdOf, workNamespaceOf, workOfCopy, WORKS } from '../kube/karmada/works.js';
import { LEASES, type Lease } from '../kube/leader-election.js';
import { isTerminating } from '../kube/objects.js';
import { CLUSTERS, keyOf, resource } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { ObjectMeta } from '../kube/types.js';
import type { ReconcileContext } from './context.js';
import { hostClientOf, removeCopy, removeSharedClaim } from './copies.js';
import { recordEvent } from './events.js';
import { DONE, type Reconciler } from './reconciler.js';

interface CachedReceipt {
  receipt: Receipt;
  lease: ObjectMeta;
  /** From performance.now(). */
  cachedAt: number;
}

/** Karmada has seen nearly every copy after this time, so one check is usually enough. */
const FIRST_CHECK_MS = 2000;
const MAX_CHECK_INTERVAL_MS = 30_000;
// Karmada's watch reconnects within a minute after the gateway is back.
const REPEAT_SEEN_MS = 90_000;

/** Uses fresh reads, made after the Work was found missing. A group that is being deleted follows its deletionPolicy. */
async function isGroupStillActive(
  { karmada }: ReconcileContext,
  { group: name, clusterUid }: Receipt,
): Promise<boolean> {
  const [group, cluster] = await Promise.all([
    karmada.find(NODE_GROUPS, { name }),
    karmada.find(CLUSTERS, { name }),
  ]);
  return group !== undefined && cluster?.metadata.uid === clusterUid && ![group, cluster].some(isTerminating);
}

/** Does what Karmada's DELETE would have done. */
async function removeOrphan(ctx: ReconcileContext, group: NodeGroup, receipt: Receipt): Promise<void> {
  const { apiVersion, plural, ...address } = receipt.copy;
  const client = hostClientOf(ctx, group.spec.cluster);
  const copyResource = resource(apiVersion, '', plural);
  const copy = await client.find(copyResource, address);
  if (!copy || isTerminating(copy)) return;

  const claim = sharedClaimsOf(copy.metadata)?.claims.find((it) => it.group === receipt.group);
  // A later Work may have adopted the copy. A Work that preserves its copy has removed its labels and annotations.
  const work = workOfCopy(receipt.group, claim ?? copy.metadata);
  if (work?.id !== receipt.work.id || work.name !== receipt.work.name) return;
  if (claim) await removeSharedClaim(client, copyResource, copy, receipt.group);
  else if (!(await removeCopy(ctx, group, copyResource, copy))) return;
  const message = `removed ${copy.kind ?? plural} ${keyOf(address)}, whose Work went before Karmada had seen it`;
  await recordEvent(ctx, group, { type: 'Normal', reason: 'OrphanRemoved', message });
}

/** Returns false if it is too early to tell. */
async function resolveReceipt(
  ctx: ReconcileContext,
  { receipt, lease, cachedAt }: CachedReceipt,
): Promise<boolean> {
  const group = ctx.fleet.groups.get(receipt.group);
  // The receipt belongs to another installation, or is about to be deleted with its Cluster.
  if (!ctx.serves(group)) return false;
  const address = { namespace: workNamespaceOf(receipt.group), name: receipt.work.name };
  const work = await ctx.karmada.find(WORKS, address);
  if (work && workIdOf(work.metadata) === receipt.work.id)
    return receipt.isRepeat
      ? performance.now() - cachedAt > REPEAT_SEEN_MS && !isTerminating(work)
      : hasSeenCopy(work);
  // If the receipt is gone too, Karmada has lost both, as in a restore from a backup.
  const hasReceipt = (await ctx.karmada.find(LEASES, lease))?.metadata.uid === lease.uid;
  if (hasReceipt && (await isGroupStillActive(ctx, receipt))) await removeOrphan(ctx, group, receipt);
  return true;
}

function toCachedReceipt(lease: Lease): CachedReceipt | undefined {
  const receipt = parseReceipt(lease);
  return receipt && { receipt, lease: withoutManagedFields(lease).metadata, cachedAt: performance.now() };
}

/** The key is the name of a receipt's Lease. */
export function receiptReconciler(ctx: ReconcileContext): Reconciler {
  const { namespace } = ctx.settings;
  const receipts = new Informer(ctx.fleet.karmadaSource, LEASES, {
    namespace,
    labelSelector: GROUP_LABEL,
    transform: toCachedReceipt,
    signal: ctx.signal,
  });
  return {
    async reconcile(name) {
      const cached = receipts.get(name, namespace);
      if (!cached) return DONE;
      if (!(await resolveReceipt(ctx, cached)))
        return { requeueAfterMs: Math.min(2 * (performance.now() - cached.cachedAt), MAX_CHECK_INTERVAL_MS) };
      await ctx.karmada.removeUnchanged(LEASES, cached.lease);
      return DONE;
    },
    hostOf: (name) => labelOf(receipts.get(name, namespace)?.lease.labels, HOST_LABEL),
    watch(queue) {
      receipts.onChange((_previous, current) => {
        if (current) queue.addAfter(current.lease.name, FIRST_CHECK_MS);
      });
    },
  };
}
