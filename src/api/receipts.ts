// Karmada deletes an object from a member only if its watch has seen that copy. If the Work is deleted first, as can
// happen while the watch reconnects, the copy is never deleted. So a receipt, stored in a Lease, records each copy
// until Karmada has seen it.
// Receipts are stored, so their format cannot change.
import { z } from 'zod';
import type { Lease } from '../kube/leader-election.js';
import { labelOf } from '../kube/selectors.js';
import { RECEIPT_ANNOTATION } from './labels.js';
import { labelsOfGroup, type NodeGroup } from './node-group.js';

const receiptSchema = z.object({
  group: z.string(),
  /** A recreated group has a new Cluster, and keeps the copies of the earlier one. */
  clusterUid: z.string(),
  work: z.object({ name: z.string(), id: z.string() }),
  /** The copy's namespace and name on the host. */
  copy: z.object({
    apiVersion: z.string(),
    plural: z.string(),
    namespace: z.string().optional(),
    name: z.string(),
  }),
  /** The Work has had an earlier copy, so its status does not tell whether this one has been seen. */
  isRepeat: z.boolean(),
});

export type Receipt = z.infer<typeof receiptSchema>;

/** One Lease for each Work, however often Karmada retries. The Cluster owns it, so it is deleted with the Cluster. */
export function receiptLeaseFor(
  receipt: Receipt,
  group: NodeGroup,
  workUid: string,
  namespace: string,
): Lease {
  const owner = { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', name: receipt.group };
  return {
    metadata: {
      namespace,
      name: `edgegroups.receipt.${workUid}`,
      labels: labelsOfGroup(group),
      annotations: { [RECEIPT_ANNOTATION]: JSON.stringify(receipt) },
      ownerReferences: [{ ...owner, uid: receipt.clusterUid }],
    },
  };
}

/** Undefined if the Lease is not a receipt, or its annotation is invalid. */
export function parseReceipt({ metadata }: Lease): Receipt | undefined {
  try {
    return receiptSchema.parse(JSON.parse(labelOf(metadata.annotations, RECEIPT_ANNOTATION) ?? ''));
  } catch {
    return undefined;
  }
}
