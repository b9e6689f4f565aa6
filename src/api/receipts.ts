// Karmada deletes only a copy that its watch has shown it. If the Work goes first, as it can while that watch
// reconnects, the copy would stay for ever. So each copy has a receipt in Karmada until it has been seen.
// Receipts are stored, so their form can never change.
import { z } from 'zod';
import type { Lease } from '../kube/leader-election.js';
import { labelOf } from '../kube/selectors.js';
import { RECEIPT_ANNOTATION } from './labels.js';
import { labelsOfGroup, type NodeGroup } from './node-group.js';

const receipt = z.object({
  group: z.string(),
  /** A group that is made again has a new Cluster, and keeps what the former one left. */
  clusterUid: z.string(),
  work: z.object({ name: z.string(), id: z.string() }),
  /** In the host's names. */
  copy: z.object({
    apiVersion: z.string(),
    plural: z.string(),
    namespace: z.string().optional(),
    name: z.string(),
  }),
  /** The Work has had an earlier copy, so its status does not tell whether this one has been seen. */
  isRepeat: z.boolean(),
});

export type Receipt = z.infer<typeof receipt>;

/** One Lease for each Work, however often Karmada tries. It goes with the Cluster at the latest. */
export function leaseFor(content: Receipt, group: NodeGroup, workUid: string, namespace: string): Lease {
  const owner = { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', name: content.group };
  return {
    metadata: {
      namespace,
      name: `edgegroups.receipt.${workUid}`,
      labels: labelsOfGroup(group),
      annotations: { [RECEIPT_ANNOTATION]: JSON.stringify(content) },
      ownerReferences: [{ ...owner, uid: content.clusterUid }],
    },
  };
}

/** Undefined for any other Lease, and for one that has been damaged. */
export function receiptIn({ metadata }: Lease): Receipt | undefined {
  try {
    return receipt.parse(JSON.parse(labelOf(metadata.annotations, RECEIPT_ANNOTATION) ?? ''));
  } catch {
    return undefined;
  }
}
