// Under deletionPolicy Retain, a volume claim is deleted only when its own template or namespace is deleted in Karmada.
// Karmada deletes a copy for many other reasons, so the gateway and the controller call this before any deletion.
import { keptRecordOf, type KeptRecord } from '../api/kept-claims.js';
import { KEPT_KEY } from '../api/labels.js';
import { ownerOfNamespace } from '../api/names.js';
import { copyOriginOf, type CopyOrigin } from '../groups/origin.js';
import { ignoreNotFound, type Client } from '../kube/client.js';
import { resourceOfKind } from '../kube/discovery.js';
import { bindingsOf } from '../kube/karmada/bindings.js';
import { isTerminating } from '../kube/objects.js';
import { NAMESPACES, STATEFUL_SETS, VOLUME_CLAIMS, type Resource } from '../kube/resources.js';
import type { KubeObject, ObjectMeta } from '../kube/types.js';
import { asArray, valueAt } from '../util/json-path.js';

interface Clients {
  karmada: Client;
  host: Client;
}

const READABLE_TEMPLATES: Resource[] = [VOLUME_CLAIMS, NAMESPACES, STATEFUL_SETS];
// Enough for a StatefulSet, the operator's resource that owns it, and one more level.
const MAX_OWNER_DEPTH = 3;

const isOfKind = ({ apiVersion, kind }: KubeObject, resource: Resource): boolean =>
  apiVersion === resource.apiVersion && kind === resource.kind;

/** For a kind that this service may not read in Karmada, returns the binding, which is deleted with its template. */
async function findTemplate(
  karmada: Client,
  copy: KubeObject,
  { binding }: CopyOrigin,
): Promise<KubeObject | undefined> {
  const resource = READABLE_TEMPLATES.find((it) => isOfKind(copy, it));
  const karmadaNamespace = ownerOfNamespace(copy.metadata)?.namespace;
  if (karmadaNamespace !== undefined) return karmada.find(NAMESPACES, { name: karmadaNamespace });
  if (!binding) return undefined;
  if (!resource) return karmada.find(bindingsOf(binding), binding);
  // An override may have renamed the copy. Its binding is named `<template>-<kind>`.
  return karmada.find(resource, { ...binding, name: binding.name.slice(0, -resource.kind.length - 1) });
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
    const resource = await resourceOfKind(host, reference);
    const owner = resource && (await host.find(resource, { namespace, name: reference.name }));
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

/** The claims that were created on the host for a workload. */
async function claimsCreatedFor(host: Client, workload: KubeObject): Promise<ObjectMeta[]> {
  const { namespace, uid } = workload.metadata;
  if (namespace === undefined || workload.kind === 'Pod') return [];
  const claims: ObjectMeta[] = [];
  for (const { metadata } of await host.list(VOLUME_CLAIMS, { namespace, metadataOnly: true }))
    if (isFromClaimTemplate(metadata, workload) || (await isOwnedBy(host, metadata, uid)))
      claims.push(metadata);
  return claims;
}

/** The garbage collector keeps an object while any of its owners exists, so this adds the namespace as an owner. */
async function ownersWithNamespace(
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
    ownerReferences: workload === undefined ? undefined : await ownersWithNamespace(host, claim),
  };
  await ignoreNotFound(host.patch(VOLUME_CLAIMS, claim, { metadata }));
}

/** How a KeptRecord names a workload. */
export function workloadKeyOf(kind = '', name = ''): string {
  return `${kind}/${name}`;
}

/**
 * Keeps the claims that would be deleted with a copy, unless its template has been deleted. Returns true if the copy
 * itself must stay, because it is such a claim or a namespace that holds claims.
 */
export async function keepClaimsOf({ karmada, host }: Clients, copy: KubeObject): Promise<boolean> {
  const { kind, metadata } = copy;
  const origin = copyOriginOf(metadata);
  const template = origin && (await findTemplate(karmada, copy, origin));
  if (!template || isTerminating(template) || isTerminating(copy)) return false;
  if (isOfKind(copy, NAMESPACES))
    return (await host.list(VOLUME_CLAIMS, { namespace: metadata.name, metadataOnly: true })).length > 0;
  if (isOfKind(copy, VOLUME_CLAIMS)) {
    await markKept(host, metadata);
    return true;
  }
  for (const claim of await claimsCreatedFor(host, copy))
    await markKept(host, claim, workloadKeyOf(kind, metadata.name));
  return false;
}

/** Gives a kept claim back to its workload, which sets itself as the owner again if it wants to. */
export async function releaseClaim(host: Client, claim: { namespace: string; name: string }): Promise<void> {
  const metadata = { labels: { [KEPT_KEY]: null }, annotations: { [KEPT_KEY]: null }, ownerReferences: null };
  await ignoreNotFound(host.patch(VOLUME_CLAIMS, claim, { metadata }));
}
