// Finding and removing the copies on a host that Karmada no longer has a Work for.
import type { NodeGroup } from '../api/node-group.js';
import { originOf, type Origin } from '../groups/origin.js';
import type { Client } from '../kube/client.js';
import { resourceOfKind } from '../kube/discovery.js';
import { workIdOf, workNamespaceOf, WORKS } from '../kube/karmada/works.js';
import { isTerminating } from '../kube/objects.js';
import type { Resource } from '../kube/resources.js';
import type { KubeObject } from '../kube/types.js';
import { keepClaimsOf } from '../retention/keep-claims.js';
import type { Term } from './term.js';

export interface Copy {
  host: string;
  of: Resource;
  /** In the host's names. */
  address: { namespace?: string | undefined; name: string };
  createdAt: string;
  origin: Origin;
}

export function hostClientOf(term: Term, host: string): Client {
  const client = term.viewOf(host)?.host.client;
  if (!client) throw new Error(`the host ${host} is not joined`);
  return client;
}

/** The groups' copies of one kind on a host. */
export async function copiesOn(
  term: Term,
  host: string,
  type: { apiVersion: string; kind: string },
  labelSelector: string,
): Promise<Copy[]> {
  const client = hostClientOf(term, host);
  const of = await resourceOfKind(client, type);
  const copies: Copy[] = [];
  if (!of) return copies;
  await client.forEach(of, { labelSelector, metadataOnly: true }, ({ metadata }) => {
    const { namespace, name, creationTimestamp: createdAt = '' } = metadata;
    const origin = originOf(metadata);
    if (origin) copies.push({ host, of, address: { namespace, name }, createdAt, origin });
  });
  return copies;
}

/**
 * The copy as it is now, if Karmada has no Work for it. The Work is read first: when one goes, Karmada has already
 * deleted its copy.
 */
export async function readUnmanaged(
  term: Term,
  { host, of, address, origin }: Copy,
): Promise<KubeObject | 'managed' | undefined> {
  if (await term.karmada.find(WORKS, { namespace: workNamespaceOf(origin.group), name: origin.work.name }))
    return 'managed';
  const copy = await hostClientOf(term, host).find(of, address);
  return copy && !isTerminating(copy) && workIdOf(copy.metadata) === origin.work.id ? copy : undefined;
}

/** Deletes a copy as the gateway would for Karmada. Returns false if it stays, for the sake of a volume claim. */
export async function removeCopy(
  term: Term,
  group: NodeGroup,
  of: Resource,
  copy: KubeObject,
): Promise<boolean> {
  const host = hostClientOf(term, group.spec.cluster);
  term.signal.throwIfAborted();
  if (group.spec.deletionPolicy !== 'Delete' && (await keepClaimsOf({ karmada: term.karmada, host }, copy)))
    return false;
  await host.removeUnchanged(of, copy.metadata);
  return true;
}
