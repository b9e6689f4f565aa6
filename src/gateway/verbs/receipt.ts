import { leaseFor } from '../../api/receipts.js';
import { hasSeenCopy, workIdOf, workNamespaceOf, workOfCopy, WORKS } from '../../kube/karmada/works.js';
import { LEASES } from '../../kube/leader-election.js';
import type { ApiObject } from '../../kube/objects.js';
import type { Exchange } from '../exchange.js';
import { checkSegment } from '../wire/call.js';
import { askKarmada } from './karmada.js';

/** Must come before a Work's copy is created, so that no crash leaves a copy without a receipt. */
export async function leaveReceipt(exchange: Exchange, { metadata }: ApiObject): Promise<void> {
  const { visit, target, view } = exchange;
  const { group } = view;
  const work = workOfCopy(group, metadata);
  const clusterUid = visit.fleet.clusters.get(group)?.metadata.uid;
  if (!work || !metadata.name || !clusterUid || visit.call.query.has('dryRun')) return;

  const { namespace, name = '' } = exchange.about(checkSegment(metadata.name)).address;
  const copy = { apiVersion: target.apiVersion, plural: target.plural, namespace, name };
  const address = { namespace: workNamespaceOf(group), name: checkSegment(work.name) };
  await exchange.authorize();
  await askKarmada(exchange, `cannot record a new object of the group ${group}`, async (karmada, signal) => {
    const stored = await karmada.find(WORKS, address, signal);
    // An object from a backup can name a Work that is long gone, and is not Karmada's to delete.
    if (!stored || workIdOf(stored.metadata) !== work.id) return;
    if (stored.spec.preserveResourcesOnDeletion) return;
    const receipt = { group, clusterUid, work, copy, isRepeat: hasSeenCopy(stored) };
    const lease = leaseFor(receipt, visit.group, stored.metadata.uid ?? '', visit.karmadaNamespace);
    await karmada.apply(LEASES, lease, signal);
  });
}
