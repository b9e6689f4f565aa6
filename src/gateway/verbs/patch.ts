// PATCH. A patch goes to the host unchanged unless it touches a field that is translated.
import { hasCode } from '../../kube/errors.js';
import { withMetadata, type ApiObject } from '../../kube/objects.js';
import { valueAt, withObjectAt, type JsonObject } from '../../util/json-path.js';
import { GatewayError, notFound } from '../errors.js';
import type { HostResponse } from '../host/caller.js';
import { authorize } from '../request/authorize.js';
import { callHost, readCurrent } from '../request/call-host.js';
import type { ResourceRequest } from '../request/context.js';
import { checkMatchesPath, takesWholeObject } from '../request/read-object.js';
import { toGroupOrThrow } from '../request/translate-response.js';
import { withoutUnchangedManagedFields } from '../translate/managed-fields.js';
import { checkSameGroups, withHostAddress } from '../translate/objects.js';
import { fieldsIn, impactOf, type PatchImpact } from '../translate/patch-impact.js';
import { addNodeSelector } from '../translate/pinning.js';
import { builtInPodSpecPath, podSpecPaths } from '../translate/pod-specs.js';
import {
  APPLY_TYPE,
  asObject,
  JSON_PATCH_TYPE,
  jsonPayload,
  MERGE_PATCH_TYPE,
  parseBody,
  readPayload,
  STRATEGIC_PATCH_TYPE,
  type Body,
} from '../wire/bodies.js';
import { applyJsonPatch, applyMergePatch, jsonPatchBetween, parseJsonPatch } from '../wire/patches.js';
import { handleApply } from './apply.js';
import { checkVersion, retryOnConflict } from './conflicts.js';
import { blockReasonFor } from './override-blocks.js';
import { changeShared, withSharedObject } from './shared-objects.js';
import { applyStrategicPatch, type PatchResult } from './strategic-patch.js';
import { versionWithCurrentPins, writeObject } from './write-object.js';

interface Patch extends Body {
  type: string;
}

const PATCH_TYPES = [JSON_PATCH_TYPE, MERGE_PATCH_TYPE, STRATEGIC_PATCH_TYPE, APPLY_TYPE];

function impactOfPatch({ type, value }: Patch, resource: string): PatchImpact {
  // A patch can add a pod template to any field of a custom resource.
  if (!builtInPodSpecPath(resource) && podSpecPaths(resource, { value }).length > 0) return 'translated';
  if (type !== JSON_PATCH_TYPE) return impactOf(fieldsIn(value), resource);
  return impactOf(
    parseJsonPatch(value).flatMap(({ path, from }) => (from ? [path, from] : [path])),
    resource,
  );
}

/**
 * Patches a template, such as its image, in one call. This works if the object is still at a version whose pin is known
 * to be current.
 */
async function patchKnownTemplate(
  request: ResourceRequest,
  { type, value, encode }: Patch,
): Promise<HostResponse | undefined> {
  const { view } = request;
  const path = builtInPodSpecPath(view.resource);
  const resourceVersion = path && type !== JSON_PATCH_TYPE && versionWithCurrentPins(request, [path]);
  if (!resourceVersion || valueAt(value, ['metadata', 'resourceVersion']) !== undefined) return undefined;
  const versioned = withMetadata({ metadata: {}, ...(value as JsonObject) }, { resourceVersion });
  const guarded = addNodeSelector(withObjectAt(versioned, path), path, view.group);
  try {
    return await callHost(request, encode(guarded));
  } catch (error) {
    if (hasCode(error, 409)) return undefined;
    throw error;
  }
}

/** Sends the patch straight to the host if it can. Returns undefined if the gateway must apply the patch first. */
async function patchDirectly(request: ResourceRequest, patch: Patch): Promise<HostResponse | undefined> {
  const { scope, resource } = request.view;
  const send = (): Promise<HostResponse> => callHost(request, patch.encode(patch.value));
  if (!takesWholeObject(request))
    return callHost(request, patch.encode(withHostAddress(patch.value, request.target, request.address)));
  const impact = scope === 'namespaced' ? impactOfPatch(patch, resource) : 'translated';
  if (impact === 'nothing') return send();
  if (impact === 'translated' || (await blockReasonFor(request)) !== undefined) return undefined;
  return impact === 'content' ? send() : patchKnownTemplate(request, patch);
}

function applyPatchLocally(object: ApiObject, { type, value }: Patch): PatchResult {
  if (type === MERGE_PATCH_TYPE) return { result: applyMergePatch(object, value) };
  return { result: applyJsonPatch(object, parseJsonPatch(value)) };
}

/** Applies a patch to the object as the group sees it, and sends the host the resulting difference. */
async function patchOnce(
  request: ResourceRequest,
  patch: Patch,
  current: ApiObject | undefined,
): Promise<HostResponse> {
  if (!current) throw notFound(request.target);
  const projected = toGroupOrThrow(request, current);
  const taken = new Set<number>();
  const { result, patchFor } =
    patch.type === STRATEGIC_PATCH_TYPE
      ? await applyStrategicPatch(request, patch, current, taken)
      : applyPatchLocally(projected, patch);
  const wanted = withoutUnchangedManagedFields(checkMatchesPath(request, asObject(result)), projected);
  await checkVersion(request, current, wanted.metadata);
  if (request.view.scope === 'node') checkSameGroups(wanted.metadata, current.metadata);
  const desired = withMetadata(wanted, { resourceVersion: current.metadata.resourceVersion });
  const deliver = (object: ApiObject, query = request.info.query): Promise<HostResponse> => {
    const payload = patchFor?.(object) ?? jsonPayload(jsonPatchBetween(current, object), JSON_PATCH_TYPE);
    return callHost(request, payload, { query });
  };
  if (request.view.scope === 'shared') return changeShared(request, desired, current, deliver);
  return writeObject(request, { desired, current, deliver }, taken);
}

export async function handlePatch(request: ResourceRequest): Promise<HostResponse> {
  const { view, incoming } = request;
  const payload = await readPayload(incoming);
  const { type } = payload;
  if (!PATCH_TYPES.includes(type))
    throw new GatewayError(415, `a patch's content type must be one of ${PATCH_TYPES.join(', ')}`);
  const body = { ...parseBody(payload, {}), type };
  if (type === APPLY_TYPE)
    return handleApply(request, { ...body, value: checkMatchesPath(request, asObject(body.value)) });
  const hostResponse = await patchDirectly(request, body);
  if (hostResponse) return hostResponse;
  if (view.scope === 'shared')
    return withSharedObject(request, (current) => patchOnce(request, body, current));
  await authorize(request);
  return retryOnConflict(async () => patchOnce(request, body, await readCurrent(request)));
}
