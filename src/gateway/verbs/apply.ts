// Server-side apply.
import uniqBy from 'lodash/uniqBy.js';
import { hasCode } from '../../kube/errors.js';
import { withMetadata, type ApiObject, type Metadata } from '../../kube/objects.js';
import { isJsonObject, valueAt } from '../../util/json-path.js';
import { forbidden, notFound } from '../errors.js';
import { objectIn, type HostResponse } from '../host/caller.js';
import { callHost, readCurrent } from '../request/call-host.js';
import type { ResourceRequest } from '../request/context.js';
import { takesWholeObject } from '../request/read-object.js';
import { toGroupOrThrow } from '../request/translate-response.js';
import { checkSameGroups, withHostIdentity } from '../translate/objects.js';
import {
  isPinOnlyConflict,
  keepPinnedPodSpecs,
  omitOtherManagersFields,
  type ApplyContext,
} from '../translate/pin-ownership.js';
import { hasNodeSelector } from '../translate/pinning.js';
import { pinnedPathsIn, PLAIN_RESOURCES, podSpecPaths } from '../translate/pod-specs.js';
import { LAST_APPLIED_ANNOTATION } from '../translate/view.js';
import type { Body, Payload } from '../wire/bodies.js';
import { pointerOf } from '../wire/patches.js';
import { asDryRun, withParameter } from '../wire/query.js';
import { checkVersion, retryOnConflict } from './conflicts.js';
import { resolveName } from './create-update.js';
import { blockReasonFor } from './override-blocks.js';
import { applyShared } from './shared-objects.js';
import { senderFor, writeObject, type ObjectWrite } from './write-object.js';

/** Checks a dry run, because only the host knows how an applied configuration merges with templates in a list. */
async function checkPinned(request: ResourceRequest, dryRun: Promise<HostResponse>): Promise<void> {
  const { resource, group } = request.view;
  const result = objectIn(await dryRun);
  const unpinnedPath = podSpecPaths(resource, result).find((path) => !hasNodeSelector(result, path, group));
  if (unpinnedPath)
    throw forbidden(
      `this apply would free the pods of ${pointerOf(unpinnedPath)} from the group; send that template whole`,
    );
}

/**
 * The host copies what kubectl applies into the last-applied annotation. A resourceVersion in there would make every
 * apply a change, so kubectl's precondition is the UID.
 */
function preconditionOf({ metadata }: ApiObject, { current, manager }: ApplyContext): Metadata {
  const { uid, resourceVersion, annotations } = current.metadata;
  return manager === 'kubectl' && annotations?.[LAST_APPLIED_ANNOTATION]
    ? { uid: metadata.uid ?? uid }
    : { resourceVersion };
}

async function applyOver(
  request: ResourceRequest,
  { value, encode }: Body<ApiObject>,
  current: ApiObject,
): Promise<HostResponse> {
  const { view, info } = request;
  const projected = toGroupOrThrow(request, current);
  await checkVersion(request, current, value.metadata);
  if (view.scope === 'node')
    checkSameGroups({ labels: { ...current.metadata.labels, ...value.metadata.labels } }, current.metadata);
  const context = {
    current,
    projected,
    paths: pinnedPathsIn(view, current),
    manager: info.query.get('fieldManager'),
  };
  const intent = keepPinnedPodSpecs(value, context);
  const mentioned = [
    ...pinnedPathsIn(view, intent),
    ...context.paths.filter((path) => isJsonObject(valueAt(intent, path))),
  ];
  const send = (payload: Payload, query: URLSearchParams): Promise<HostResponse> =>
    callHost(request, payload, { query }).catch((error: unknown) => {
      if (!hasCode(error, 409) || !isPinOnlyConflict(error.status, intent, projected)) throw error;
      return callHost(request, payload, { query: withParameter(query, 'force', 'true') });
    });
  const deliver: ObjectWrite['deliver'] = async (object, query) => {
    const payload = encode(
      withMetadata(omitOtherManagersFields(object, intent, context), preconditionOf(object, context)),
    );
    if (context.paths.flat().some((step) => typeof step === 'number'))
      await checkPinned(request, send(payload, asDryRun(query)));
    return send(payload, query);
  };
  return writeObject(request, { desired: intent, current, paths: uniqBy(mentioned, pointerOf), deliver });
}

async function applyOnce(request: ResourceRequest, body: Body<ApiObject>): Promise<HostResponse> {
  const { view } = request;
  const isPlain = PLAIN_RESOURCES.has(view.resource) && (await blockReasonFor(request)) === undefined;
  const current = isPlain ? undefined : await readCurrent(request);
  if (current) return applyOver(request, body, current);
  if (view.scope === 'node') throw notFound(request.target);
  if (view.scope !== 'namespaced') resolveName(request, body.value);
  return writeObject(request, { desired: body.value, deliver: senderFor(request, body) });
}

export function handleApply(request: ResourceRequest, body: Body<ApiObject>): Promise<HostResponse> {
  const { view, target } = request;
  if (!takesWholeObject(request) || (view.scope === 'shared' && target.subresource !== undefined))
    return callHost(request, body.encode(withHostIdentity(body.value, view)));
  if (view.scope === 'shared') return applyShared(request, body);
  return body.value.metadata.resourceVersion
    ? applyOnce(request, body)
    : retryOnConflict(() => applyOnce(request, body));
}
