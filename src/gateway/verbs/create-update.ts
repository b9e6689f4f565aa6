// POST and PUT.
import { randomBytes } from 'node:crypto';
import { hasCode } from '../../kube/errors.js';
import { withMetadata, type ApiObject } from '../../kube/objects.js';
import { updateStringAt, valueAt } from '../../util/json-path.js';
import { alreadyExists, forbidden, GatewayError, notFound } from '../errors.js';
import { isGranted } from '../host/access-reviewer.js';
import type { HostResponse } from '../host/caller.js';
import { asGroupServiceAccount } from '../request/authorize.js';
import { callHost, readCurrent } from '../request/call-host.js';
import { forObject, type ResourceRequest } from '../request/context.js';
import { foreignNamespaceError } from '../request/membership.js';
import { readObject, takesWholeObject } from '../request/read-object.js';
import { toGroupOrThrow } from '../request/translate-response.js';
import { hasApplyManager, withoutUnchangedManagedFields } from '../translate/managed-fields.js';
import { checkSameGroups, withHostIdentity } from '../translate/objects.js';
import { podSpecPaths } from '../translate/pod-specs.js';
import { renameAccount, renameReferences, renamerToHost } from '../translate/references.js';
import { CLUSTER_ROLES_NAME } from '../translate/view.js';
import type { Body, Payload } from '../wire/bodies.js';
import { checkSegment, isDnsLabel } from '../wire/request-info.js';
import { checkVersion } from './conflicts.js';
import { blockReasonFor } from './override-blocks.js';
import { writeReceipt } from './receipt.js';
import { rejectIfLeaving, releaseKeptClaims } from './retention.js';
import { createShared, updateShared } from './shared-objects.js';
import { checkNode, senderFor, versionWithCurrentPins, writeObject } from './write-object.js';

const SELF_REVIEWS = 'selfsubjectaccessreviews.authorization.k8s.io';

/**
 * An impersonated service account also has the rights of the group's account of that name, so `kubectl auth can-i`
 * checks both.
 */
async function reviewSelf(request: ResourceRequest, payload: Payload): Promise<HostResponse> {
  const hostResponse = await callHost(request, payload);
  if (isGranted(hostResponse)) return hostResponse;
  const inGroup = asGroupServiceAccount(request);
  const second = inGroup && (await callHost(inGroup, payload).catch(() => undefined));
  return second && isGranted(second) ? second : hostResponse;
}

/** Sends a body that the host does not store, such as a Scale, an Eviction, a Binding or a review. */
async function sendUnstoredObject(
  request: ResourceRequest,
  { value, encode }: Body<ApiObject>,
): Promise<HostResponse> {
  const { view, target } = request;
  if (target.resource === 'bindings' || target.subresource === 'binding')
    await checkNode(request, valueAt(value, ['target', 'name']));
  const renamer = renamerToHost(view);
  const named = withHostIdentity(renameReferences(value, view, renamer), view);
  const object =
    view.scope === 'review'
      ? updateStringAt(named, ['spec', 'user'], (it) => renameAccount(it, renamer.namespace))
      : named;
  const payload = encode(object);
  return target.resource === SELF_REVIEWS ? reviewSelf(request, payload) : callHost(request, payload);
}

/** Generates and validates a cluster-scoped object's name here, since the host only ever sees the prefixed name. */
export function resolveName({ view, target }: ResourceRequest, { metadata }: ApiObject): string {
  const { generateName } = metadata;
  const name =
    metadata.name ?? (generateName && generateName.slice(0, 58) + randomBytes(3).toString('hex').slice(1));
  if (name === undefined) throw new GatewayError(422, 'metadata.name or metadata.generateName is required');
  if (view.scope === 'namespace' && !isDnsLabel(name))
    throw new GatewayError(
      422,
      `"${name}" is not a namespace's name: at most 63 lowercase letters, digits or "-"`,
    );
  if (view.resource === CLUSTER_ROLES_NAME && view.builtInRoles?.has(name))
    throw alreadyExists({ ...target, name });
  return checkSegment(name);
}

async function createNamed(request: ResourceRequest, body: Body<ApiObject>): Promise<HostResponse> {
  const { view, hostState } = request;
  const name = resolveName(request, body.value);
  const desired = withMetadata(body.value, { name });
  if (view.scope === 'shared') return createShared(forObject(request, name), { ...body, value: desired });
  try {
    return await writeObject(request, { desired, deliver: senderFor(request, body) });
  } catch (error) {
    const { name: hostName = '' } = forObject(request, name).address;
    const { namespaces } = hostState;
    const isTaken = view.scope === 'namespace' && hasCode(error, 409) && (await namespaces.refresh(hostName));
    throw isTaken && !namespaces.has(view.group, name) ? foreignNamespaceError(view.group, name) : error;
  }
}

export async function handleCreate(request: ResourceRequest): Promise<HostResponse> {
  const body = await readObject(request);
  if (!takesWholeObject(request)) return sendUnstoredObject(request, body);
  if (request.target.name !== undefined)
    throw new GatewayError(405, 'POST goes to a collection, not to an object');
  if (request.view.scope === 'node')
    throw forbidden('a node joins the host, and its NodeGroup selects it there');
  rejectIfLeaving(request);
  await writeReceipt(request, body.value);
  if (request.view.scope !== 'namespaced') return createNamed(request, body);
  await releaseKeptClaims(request, body.value);
  return writeObject(request, { desired: body.value, deliver: senderFor(request, body) });
}

/** Whether an update translates exactly as a new object would, so that the host's object need not be read first. */
async function canUpdateWithoutRead(request: ResourceRequest, desired: ApiObject): Promise<boolean> {
  const { view } = request;
  if (view.scope !== 'namespaced' || view.resource === 'services') return false;
  if ((await blockReasonFor(request)) !== undefined) return false;
  if (renameReferences(desired, view, renamerToHost(view)) !== desired) return false;
  const paths = podSpecPaths(view.resource, desired);
  if (paths.length === 0) return true;
  if (hasApplyManager(desired)) return false;
  const { resourceVersion } = desired.metadata;
  const namesNode = paths.some((path) => valueAt(desired, [...path, 'nodeName']));
  return (
    !namesNode && resourceVersion !== undefined && resourceVersion === versionWithCurrentPins(request, paths)
  );
}

export async function handleUpdate(request: ResourceRequest): Promise<HostResponse> {
  const body = await readObject(request);
  if (!takesWholeObject(request)) return sendUnstoredObject(request, body);
  rejectIfLeaving(request);
  if (request.view.scope === 'shared') return updateShared(request, body);
  const current = (await canUpdateWithoutRead(request, body.value)) ? undefined : await readCurrent(request);
  const desired = current
    ? withoutUnchangedManagedFields(body.value, toGroupOrThrow(request, current))
    : body.value;
  if (request.view.scope === 'node') {
    if (!current) throw notFound(request.target);
    await checkVersion(request, current, desired.metadata);
    checkSameGroups(desired.metadata, current.metadata);
  }
  return writeObject(request, { desired, current, deliver: senderFor(request, body) });
}
