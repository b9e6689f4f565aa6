// Whether the namespace or node that a request names is the group's.
import { groupInName, hostNamespaceOf } from '../../api/names.js';
import type { Metadata } from '../../kube/objects.js';
import type { Exchange } from '../exchange.js';
import { Refusal } from '../refusals.js';
import { NODE_METRICS } from '../view/view.js';

/** Every cluster has these. */
export const STANDARD_NAMESPACES: ReadonlySet<string> = new Set([
  'default',
  'kube-system',
  'kube-public',
  'kube-node-lease',
]);

/** Karmada takes these for granted, and never sends them. */
export function isNeverSent(namespace: string): boolean {
  return namespace === 'default' || namespace.startsWith('kube-');
}

export function lookAlike(group: string, namespace: string): Refusal {
  const message = `the host has a namespace ${hostNamespaceOf(group, namespace)} that does not belong to the group ${group}`;
  return new Refusal(403, `${message}, and it is never taken over; remove it or choose another name`);
}

/** Whether the group has a namespace, by a fresh read if need be. With `makes`, an absent one is made. */
export async function hasNamespace(exchange: Exchange, namespace: string, makes = false): Promise<boolean> {
  const { site, group } = exchange.visit;
  const { name, deletionTimestamp } = group.metadata;
  if (site.namespaces.has(name, namespace)) return true;
  await exchange.authorize();
  const exists = await site.namespaces.refresh(hostNamespaceOf(name, namespace));
  if (!exists && makes && deletionTimestamp === undefined) await site.namespaces.create(name, namespace);
  const isOurs = site.namespaces.has(name, namespace);
  if (exists && !isOurs && exchange.visit.call.verb === 'create') throw lookAlike(name, namespace);
  return isOurs;
}

/** For an object of a list or a watch: the part of its ownership that it does not itself tell. */
export function isInGroup(
  { visit: { site }, view }: Exchange,
  { name = '', namespace = '' }: Metadata,
): boolean {
  if (view.resource === NODE_METRICS) return site.isKnownMember(view.group, name);
  if (view.scope !== 'namespaced') return true;
  return groupInName(namespace) === view.group && site.namespaces.plainNameOf(namespace) !== undefined;
}
