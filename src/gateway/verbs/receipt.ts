// Records in Karmada that a Work has a copy on the host, so that a copy that outlives its Work can be found.
import { receiptLeaseFor } from '../../api/receipts.js';
import { hasSeenCopy, workIdOf, workNamespaceOf, workOfCopy, WORKS } from '../../kube/karmada/works.js';
import { LEASES } from '../../kube/leader-election.js';
import type { ApiObject } from '../../kube/objects.js';
import { authorize } from '../request/authorize.js';
import { callKarmada } from '../request/call-karmada.js';
import { forObject, type ResourceRequest } from '../request/context.js';
import { checkSegment } from '../wire/request-info.js';

/** Call this before creating a Work's copy, so that a crash cannot leave a copy without a receipt. */
export async function writeReceipt(request: ResourceRequest, { metadata }: ApiObject): Promise<void> {
  const { target, view, fleet, info, karmadaNamespace } = request;
  const { group } = view;
  const work = workOfCopy(group, metadata);
  const clusterUid = fleet.clusters.get(group)?.metadata.uid;
  if (!work || !metadata.name || !clusterUid || info.query.has('dryRun')) return;

  const { namespace, name = '' } = forObject(request, checkSegment(metadata.name)).address;
  const copy = { apiVersion: target.apiVersion, plural: target.plural, namespace, name };
  const address = { namespace: workNamespaceOf(group), name: checkSegment(work.name) };
  await authorize(request);
  await callKarmada(request, `cannot record a new object of the group ${group}`, async (karmada, signal) => {
    const stored = await karmada.find(WORKS, address, signal);
    // An object restored from a backup can name a Work that no longer exists. Karmada must not delete such an object.
    if (!stored || workIdOf(stored.metadata) !== work.id) return;
    if (stored.spec.preserveResourcesOnDeletion) return;
    const receipt = { group, clusterUid, work, copy, isRepeat: hasSeenCopy(stored) };
    const lease = receiptLeaseFor(receipt, request.group, stored.metadata.uid ?? '', karmadaNamespace);
    await karmada.apply(LEASES, lease, signal);
  });
}
