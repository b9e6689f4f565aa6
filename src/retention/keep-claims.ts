// Under deletionPolicy Retain, a volume claim goes only when its own template or namespace is deleted in Karmada.
// Karmada deletes a copy for many other reasons, so the gateway and the controller come here before any deletion.
import { keptRecordOf, type KeptRecord } from '../api/kept-claims.js';
import { KEPT_KEY } from '../api/labels.js';
import { ownerOfNamespace } from '../api/names.js';
import { originOf, type Origin } from '../groups/origin.js';
import { ignoreNotFound, type Client } from '../kube/client.js';
import { resourceOfKind } from '../kube/discovery.js';
import { bindingsOf } from '../kube/karmada/bindings.js';
import { isTerminating } from '../kube/objects.js';
import { NAMESPACES, STATEFUL_SETS, VOLUME_CLAIMS, type Resource } from '../kube/resources.js';
import type { KubeObject, ObjectMeta } from '../kube/types.js';
import { asArray, valueAt } from '../util/json-path.js';

export interface Clients {
  karmada: Client;
  host: Client;
}

const READABLE_TEMPLATES: Resource[] = [VOLUME_CLAIMS, NAMESPACES, STATEFUL_SETS];
// An operator's resource, its StatefulSet and one to spare.
const MAX_OWNER_DEPTH = 3;

const isOfKind = ({ apiVersion, kind }: KubeObject, of: Resource): boolean =>
  apiVersion === of.apiVersion && kind === of.kind;

/** Of kinds that this service may not read in Karmada, the binding tells: it goes with its template. */
async function findTemplate(
  karmada: Client,
  copy: KubeObject,
  { binding }: Origin,
): Promise<KubeObject | undefined> {
  const of = READABLE_TEMPLATES.find((it) => isOfKind(copy, it));
  const plainName = ownerOfNamespace(copy.metadata)?.namespace;
  if (plainName !== undefined) return karmada.find(NAMESPACES, { name: plainName });
  if (!binding) return undefined;
  if (!of) return karmada.find(bindingsOf(binding), binding);
  // An override may have renamed the copy. Its binding is named `<template>-<kind>`.
  return karmada.find(of, { ...binding, name: binding.name.slice(0, -of.kind.length - 1) });
}

async function isOwnedBy(
  host: Client,
  { namespace, ownerReferences = [] }: ObjectMeta,
  uid: string | undefined,
  depth = 1,
): Promise<boolean> {
  for (const reference of ownerReferences) {
    if (reference.uid === uid) return true;
    // A pod's own claims are ephemeral volumes.
    if (depth === MAX_OWNER_DEPTH || reference.kind === 'Pod' || reference.kind === NAMESPACES.kind) continue;
    const of = await resourceOfKind(host, reference);
    const owner = of && (await host.find(of, { namespace, name: reference.name }));
    if (owner && (await isOwnedBy(host, owner.metadata, uid, depth + 1))) return true;
  }
  return false;
}

/** A StatefulSet's claims are named `<claim template>-<StatefulSet>-<ordinal>`. */
function isFromClaimTemplate(claim: ObjectMeta, workload: KubeObject): boolean {
  const templates = isOfKind(workload, STATEFUL_SETS)
    ? valueAt(workload, ['spec', 'volumeClaimTemplates'])
    : [];
  const stem = claim.name.replace(/-\d+$/, '');
  return asArray(templates).some(
    (it) => stem === `${String(valueAt(it, ['metadata', 'name']))}-${workload.metadata.name}`,
  );
}

/** The claims that were made on the host for a workload. */
async function claimsMadeFor(host: Client, workload: KubeObject): Promise<ObjectMeta[]> {
  const { namespace, uid } = workload.metadata;
  if (namespace === undefined || workload.kind === 'Pod') return [];
  const made: ObjectMeta[] = [];
  for (const { metadata } of await host.list(VOLUME_CLAIMS, { namespace, metadataOnly: true }))
    if (isFromClaimTemplate(metadata, workload) || (await isOwnedBy(host, metadata, uid)))
      made.push(metadata);
  return made;
}

/** The garbage collector spares an object while any of its owners is left, so the namespace becomes one. */
async function ownersThatKeep(
  host: Client,
  { namespace = '', ownerReferences = [] }: ObjectMeta,
): Promise<object | undefined> {
  if (ownerReferences.length === 0 || ownerReferences.some(({ kind }) => kind === NAMESPACES.kind))
    return undefined;
  const { name, uid } = (await host.get(NAMESPACES, { name: namespace })).metadata;
  return [...ownerReferences, { apiVersion: NAMESPACES.apiVersion, kind: NAMESPACES.kind, name, uid }];
}

async function markKept(host: Client, claim: ObjectMeta, workload?: string): Promise<void> {
  const record: KeptRecord = { since: keptRecordOf(claim)?.since ?? new Date().toISOString(), workload };
  const metadata = {
    resourceVersion: claim.resourceVersion,
    labels: { [KEPT_KEY]: 'true' },
    annotations: { [KEPT_KEY]: JSON.stringify(record) },
    ownerReferences: workload === undefined ? undefined : await ownersThatKeep(host, claim),
  };
  await ignoreNotFound(host.patch(VOLUME_CLAIMS, claim, { metadata }));
}

/** How a KeptRecord names a workload. */
export function workloadKeyOf(kind = '', name = ''): string {
  return `${kind}/${name}`;
}

/**
 * Keeps the claims that would go with a copy, unless its template has been deleted. Returns true if the copy itself
 * must stay: it is such a claim, or a namespace with claims in it.
 */
export async function keepClaimsOf({ karmada, host }: Clients, copy: KubeObject): Promise<boolean> {
  const { kind, metadata } = copy;
  const origin = originOf(metadata);
  const template = origin && (await findTemplate(karmada, copy, origin));
  if (!template || isTerminating(template) || isTerminating(copy)) return false;
  if (isOfKind(copy, NAMESPACES))
    return (await host.list(VOLUME_CLAIMS, { namespace: metadata.name, metadataOnly: true })).length > 0;
  if (isOfKind(copy, VOLUME_CLAIMS)) {
    await markKept(host, metadata);
    return true;
  }
  for (const claim of await claimsMadeFor(host, copy))
    await markKept(host, claim, workloadKeyOf(kind, metadata.name));
  return false;
}

/** Gives a kept claim back to its workload, which sets itself as the owner again if it wants to. */
export async function releaseClaim(host: Client, claim: { namespace: string; name: string }): Promise<void> {
  const metadata = { labels: { [KEPT_KEY]: null }, annotations: { [KEPT_KEY]: null }, ownerReferences: null };
  await ignoreNotFound(host.patch(VOLUME_CLAIMS, claim, { metadata }));
}
