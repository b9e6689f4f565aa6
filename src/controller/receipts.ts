// Settles each receipt: either Karmada has seen the copy, or its Work has gone and the copy must follow.
import { HOST_LABEL } from '../api/labels.js';
import { NODE_GROUPS, type NodeGroup } from '../api/node-group.js';
import type { Receipt } from '../api/receipts.js';
import { sharedClaimsOf } from '../api/shared-claims.js';
import { hasSeenCopy, workIdOf, workNamespaceOf, workOfCopy, WORKS } from '../kube/karmada/works.js';
import { LEASES } from '../kube/leader-election.js';
import { isTerminating } from '../kube/objects.js';
import { CLUSTERS, keyOf, resource } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import { hostClientOf, removeCopy } from './copies.js';
import { record } from './events.js';
import { dropClaim } from './sweep.js';
import type { KnownReceipt, Term } from './term.js';

/** Nearly every copy has been seen by then, so one look settles it. */
export const FIRST_LOOK_MS = 2000;
const LONGEST_GAP_MS = 30_000;
// Karmada's watch comes back within a minute of the gateway.
const REPEAT_SEEN_MS = 90_000;

/** By fresh reads, made after the Work was found gone: a group that is leaving decides by its deletionPolicy. */
async function isStaying({ karmada }: Term, { group: name, clusterUid }: Receipt): Promise<boolean> {
  const [group, cluster] = await Promise.all([
    karmada.find(NODE_GROUPS, { name }),
    karmada.find(CLUSTERS, { name }),
  ]);
  return group !== undefined && cluster?.metadata.uid === clusterUid && ![group, cluster].some(isTerminating);
}

/** Does what Karmada's DELETE would have done. */
async function removeOrphan(term: Term, group: NodeGroup, receipt: Receipt): Promise<void> {
  const { apiVersion, plural, ...address } = receipt.copy;
  const client = hostClientOf(term, group.spec.cluster);
  const of = resource(apiVersion, '', plural);
  const copy = await client.find(of, address);
  if (!copy || isTerminating(copy)) return;

  const claim = sharedClaimsOf(copy.metadata)?.claims.find((it) => it.group === receipt.group);
  // A later Work may have taken it over. One that preserves its copy has taken these marks off.
  const work = workOfCopy(receipt.group, claim ?? copy.metadata);
  if (work?.id !== receipt.work.id || work.name !== receipt.work.name) return;
  if (claim) await dropClaim(client, of, copy, receipt.group);
  else if (!(await removeCopy(term, group, of, copy))) return;
  const message = `removed ${copy.kind ?? plural} ${keyOf(address)}, whose Work went before Karmada had seen it`;
  await record(term, group, { type: 'Normal', reason: 'OrphanRemoved', message });
}

export function hostOfReceipt({ receipts, settings }: Term, name: string): string | undefined {
  return labelOf(receipts.get(name, settings.namespace)?.lease.labels, HOST_LABEL);
}

/** Returns false if it is too early to tell. */
async function settle(term: Term, { receipt, lease, knownSince }: KnownReceipt): Promise<boolean> {
  const group = term.fleet.groups.get(receipt.group);
  // Another installation's, or about to go with its Cluster.
  if (!term.serves(group)) return false;
  const address = { namespace: workNamespaceOf(receipt.group), name: receipt.work.name };
  const work = await term.karmada.find(WORKS, address);
  if (work && workIdOf(work.metadata) === receipt.work.id)
    return receipt.isRepeat
      ? performance.now() - knownSince > REPEAT_SEEN_MS && !isTerminating(work)
      : hasSeenCopy(work);
  // If the receipt has gone too, Karmada has lost them both, as in a restore from a backup.
  const isWitnessed = (await term.karmada.find(LEASES, lease))?.metadata.uid === lease.uid;
  if (isWitnessed && (await isStaying(term, receipt))) await removeOrphan(term, group, receipt);
  return true;
}

/** The key is the name of a receipt's Lease. */
export async function reconcileReceipt(term: Term, name: string): Promise<void> {
  const known = term.receipts.get(name, term.settings.namespace);
  if (!known) return;
  if (await settle(term, known)) await term.karmada.removeUnchanged(LEASES, known.lease);
  else
    term.queues.receipt.addAfter(name, Math.min(2 * (performance.now() - known.knownSince), LONGEST_GAP_MS));
}
