// Writes of cluster-scoped objects that all groups of a host share.
import { isDeepStrictEqual } from 'node:util';
import differenceBy from 'lodash/differenceBy.js';
import isMatch from 'lodash/isMatch.js';
import { sharedClaimsOf, withoutClaim } from '../../api/shared-claims.js';
import { contentOf, withMetadata, type ApiObject, type Metadata } from '../../kube/objects.js';
import { asArray, updateObjectAt, valueAt } from '../../util/json-path.js';
import { alreadyExists, forbidden, notFound, versionConflict } from '../errors.js';
import { localResponse, objectIn, type HostResponse } from '../host/caller.js';
import { authorize } from '../request/authorize.js';
import { callHost, hostPathOf, readCurrent } from '../request/call-host.js';
import type { ResourceRequest } from '../request/context.js';
import { toGroupOrThrow } from '../request/translate-response.js';
import { toGroup } from '../translate/objects.js';
import { renameReferences, renamerToHost } from '../translate/references.js';
import { decideWrite, type WriteDecision } from '../translate/shared-writes.js';
import { commonMetadataOf, isClaimKey, isHostOwned, withoutMetadataKeys } from '../translate/sharing.js';
import { JSON_PATCH_TYPE, jsonPayload, type Body } from '../wire/bodies.js';
import { jsonPatchBetween } from '../wire/patches.js';
import { checkVersion, retryOnConflict } from './conflicts.js';
import { rejectIfBlocked } from './override-blocks.js';

type Deliver = (object: ApiObject) => Promise<HostResponse>;

/** Authorises a write, and runs it on the current object: one write at a time, and again after a conflict. */
export async function withSharedObject<T>(
  request: ResourceRequest,
  attempt: (current: ApiObject | undefined) => Promise<T>,
): Promise<T> {
  await authorize(request);
  const { hostState } = request;
  hostState.documents.clear();
  const key = `${request.view.resource}/${request.address.name ?? ''}`;
  return hostState.runExclusive(key, () => retryOnConflict(async () => attempt(await readCurrent(request))));
}

function toHost({ view }: ResourceRequest, desired: ApiObject, current: ApiObject | undefined): ApiObject {
  const currentOwners = current?.metadata.ownerReferences ?? [];
  if (differenceBy(asArray(desired.metadata.ownerReferences), currentOwners, 'uid').length > 0)
    throw forbidden(
      `${view.resource} are shared by all groups, so no group can give one an owner that would take it along when deleted`,
    );
  const sharers = current && sharedClaimsOf(current.metadata)?.claims.map(({ group }) => group);
  return renameReferences(desired, view, renamerToHost(view, current, sharers));
}

/** Changes only labels and annotations, and writes nothing if they are the same. */
async function patchMetadata(
  request: ResourceRequest,
  current: ApiObject,
  metadata: WriteDecision['metadata'],
): Promise<HostResponse> {
  const changed = withMetadata(current, metadata);
  if (isDeepStrictEqual(changed, current)) return localResponse(current);
  const query = new URLSearchParams([...request.info.query].filter(([key]) => key === 'dryRun'));
  const patch = jsonPayload(jsonPatchBetween(current, changed), JSON_PATCH_TYPE);
  return callHost(request, patch, { method: 'PATCH', query });
}

async function asCreated(response: Promise<HostResponse>): Promise<HostResponse> {
  return { ...(await response), code: 201 };
}

/** The object as the group sees it. Throws for another group's volume, which is hidden and cannot be claimed. */
function projectIfClaimable(request: ResourceRequest, current: ApiObject | undefined): ApiObject | undefined {
  const projected = current && toGroup(current, request.view);
  if (current && !projected && isHostOwned(current)) throw alreadyExists(request.target);
  return projected;
}

export function createShared(
  request: ResourceRequest,
  { value: desired, encode }: Body<ApiObject>,
): Promise<HostResponse> {
  const { view } = request;
  return withSharedObject(request, async (current) => {
    if (projectIfClaimable(request, current)) throw alreadyExists(request.target);
    await rejectIfBlocked(request);
    const write = { group: view.group, desired, keepsContent: false };
    const { metadata, writesContent } = decideWrite(write, current);
    const object = toHost(request, desired, current);
    if (!current)
      return callHost(request, encode(withMetadata(object, metadata)), {
        path: hostPathOf(request, {}),
      });
    if (!writesContent) return asCreated(patchMetadata(request, current, metadata));
    // Keep a bound volume's claimRef.
    const claimRef = valueAt(current, ['spec', 'claimRef']);
    const bound = claimRef ? updateObjectAt(object, ['spec'], (spec) => ({ ...spec, claimRef })) : object;
    const replacement = { ...bound, metadata: { ...current.metadata, ...metadata } };
    return asCreated(callHost(request, encode(replacement), { method: 'PUT' }));
  });
}

/** Writes a group's change to a shared object that the group already sees. */
export async function changeShared(
  request: ResourceRequest,
  desired: ApiObject,
  current: ApiObject,
  deliver: Deliver,
): Promise<HostResponse> {
  const projected = toGroupOrThrow(request, current);
  const { labels, annotations, resourceVersion } = current.metadata;
  const object = withMetadata(toHost(request, desired, current), { resourceVersion });
  if (request.target.subresource !== undefined) return deliver(withMetadata(object, { labels, annotations }));
  const keepsContent = isDeepStrictEqual(contentOf(desired), contentOf(projected));
  const write = { group: request.view.group, desired, projected, keepsContent };
  const { metadata, writesContent, isNewContent } = decideWrite(write, current);
  if (isNewContent) await rejectIfBlocked(request);
  return writesContent ? deliver(withMetadata(object, metadata)) : patchMetadata(request, current, metadata);
}

export function updateShared(
  request: ResourceRequest,
  { value: desired, encode }: Body<ApiObject>,
): Promise<HostResponse> {
  return withSharedObject(request, async (current) => {
    if (!current || !toGroup(current, request.view)) throw notFound(request.target);
    await checkVersion(request, current, desired.metadata);
    return changeShared(request, desired, current, (object) => callHost(request, encode(object)));
  });
}

/** Every apply must repeat the claims. Otherwise the host removes them when the manager that first sent them applies again. */
function withClaimEntries(object: ApiObject, source: Metadata): ApiObject {
  const claims = withoutMetadataKeys(source, (key) => !isClaimKey(key));
  const own = commonMetadataOf(object.metadata);
  const labels = { ...own.labels, ...claims.labels };
  return {
    ...object,
    metadata: { ...own, labels, annotations: { ...own.annotations, ...claims.annotations } },
  };
}

/** An apply keeps the labels and annotations that it does not mention. */
function withExistingEntries(intent: ApiObject, existing: Metadata = {}): ApiObject {
  return withMetadata(intent, {
    labels: { ...existing.labels, ...intent.metadata.labels },
    annotations: { ...existing.annotations, ...intent.metadata.annotations },
  });
}

/** Server-side apply. The host tracks the field managers of the content, and the claim is written afterwards. */
export function applyShared(
  request: ResourceRequest,
  { value: intent, encode }: Body<ApiObject>,
): Promise<HostResponse> {
  const { view, info } = request;
  return withSharedObject(request, async (current) => {
    const projected = projectIfClaimable(request, current);
    if (current) await checkVersion(request, current, intent.metadata);
    const desired = withExistingEntries(intent, projected?.metadata);
    const keepsContent = projected !== undefined && isMatch(contentOf(projected), contentOf(intent));
    const write = { group: view.group, desired, projected, keepsContent };
    const { metadata, writesContent, isNewContent } = decideWrite(write, current);
    if (isNewContent) await rejectIfBlocked(request);
    if (current && !writesContent) return patchMetadata(request, current, metadata);
    const object = withClaimEntries(toHost(request, intent, current), current?.metadata ?? metadata);
    const versioned = withMetadata(object, { resourceVersion: current?.metadata.resourceVersion });
    const hostResponse = await callHost(request, encode(versioned));
    const applied = objectIn(hostResponse);
    if (!current || info.query.has('dryRun'))
      return { ...hostResponse, body: jsonPayload(withMetadata(applied, metadata)).bytes };
    return patchMetadata(request, applied, decideWrite(write, applied).metadata);
  });
}

/** Drops the group's claim. The object stays, because deleting it could delete other groups' data. */
export function dropSharedClaim(
  request: ResourceRequest,
  preconditions: Metadata,
  isDryRun: boolean,
): Promise<void> {
  const { view, target } = request;
  return withSharedObject(request, async (current) => {
    if (!current || !toGroup(current, view)) throw notFound(request.target);
    await checkVersion(request, current, preconditions);
    if ((preconditions.uid ?? current.metadata.uid) !== current.metadata.uid)
      throw versionConflict(request.target);
    if (!sharedClaimsOf(current.metadata)?.claims.some(({ group }) => group === view.group))
      throw forbidden(
        `${target.resource} "${target.name ?? ''}" is the host's own, and cannot be deleted through a group`,
      );
    const { labels, annotations } = withoutClaim(current, view.group).metadata;
    if (!isDryRun) await patchMetadata(request, current, { labels, annotations });
  });
}
