// POST and PUT.
import { randomBytes } from 'node:crypto';
import { hasCode } from '../../kube/errors.js';
import { withMetadata, type ApiObject } from '../../kube/objects.js';
import { updateStringAt, valueAt } from '../../util/json-path.js';
import type { Exchange } from '../exchange.js';
import { isGranted } from '../host/access.js';
import type { Answer } from '../host/caller.js';
import { alreadyExists, Refusal } from '../refusals.js';
import { namesApplier, withoutEchoedManagers } from '../view/managed-fields.js';
import { checkSameGroups, withHostIdentity } from '../view/objects.js';
import { podSpecPaths } from '../view/pod-specs.js';
import { renameAccount, towardsHost, withReferences } from '../view/references.js';
import { CLUSTER_ROLES } from '../view/view.js';
import { asObject, parseBody, readPayload, type Body, type Payload } from '../wire/bodies.js';
import { checkSegment, isDnsLabel } from '../wire/call.js';
import { protobufMessageOf } from '../wire/messages.js';
import { blockFor } from './blocks.js';
import { checkVersion } from './conflicts.js';
import { checkNode, place, sendingAs, versionWithFreshPins } from './placing.js';
import { lookAlike } from './presence.js';
import { leaveReceipt } from './receipt.js';
import { refuseIfLeaving, releaseKeptClaims } from './retention.js';
import { createShared, updateShared } from './shared.js';

const SELF_REVIEWS = 'selfsubjectaccessreviews.authorization.k8s.io';
// These take the whole object, and some of them its metadata too.
const WHOLE_OBJECT_SUBRESOURCES = new Set([
  undefined,
  'status',
  'finalize',
  'ephemeralcontainers',
  'resize',
  'approval',
]);

export function takesWholeObject({ target, view }: Exchange): boolean {
  return (
    WHOLE_OBJECT_SUBRESOURCES.has(target.subresource) &&
    target.resource !== 'bindings' &&
    view.scope !== 'review'
  );
}

/** Refuses an object that names another place than the path does. */
export function checkIdentity({ target }: Exchange, object: ApiObject): ApiObject {
  const { name, namespace } = object.metadata;
  if (target.namespace !== undefined && (namespace ?? target.namespace) !== target.namespace)
    throw new Refusal(
      400,
      `the object's namespace "${namespace ?? ''}" is not "${target.namespace}", as in the path`,
    );
  if (target.name === undefined || !WHOLE_OBJECT_SUBRESOURCES.has(target.subresource)) return object;
  if (name !== target.name)
    throw new Refusal(400, `the object's name "${name ?? ''}" is not "${target.name}", as in the path`);
  return object;
}

async function readObject(exchange: Exchange): Promise<Body<ApiObject>> {
  const { resource, subresource } = exchange.target;
  const message = protobufMessageOf(
    WHOLE_OBJECT_SUBRESOURCES.has(subresource) ? resource : `${resource}/${subresource ?? ''}`,
  );
  const { value, encode } = parseBody(await readPayload(exchange.visit.request), message);
  return { value: checkIdentity(exchange, asObject(value)), encode };
}

/** An impersonated account may do what its namesake in the group may, so `kubectl auth can-i` asks for both. */
async function reviewSelf(exchange: Exchange, payload: Payload): Promise<Answer> {
  const answer = await exchange.send(payload);
  if (isGranted(answer)) return answer;
  const second = await exchange
    .byGroupsAccount()
    ?.send(payload)
    .catch(() => undefined);
  return second && isGranted(second) ? second : answer;
}

/** A Scale, an Eviction, a Binding, a review: nothing that is stored as it is. */
async function sendRequest(exchange: Exchange, { value, encode }: Body<ApiObject>): Promise<Answer> {
  const { view, target } = exchange;
  if (target.resource === 'bindings' || target.subresource === 'binding')
    await checkNode(exchange, valueAt(value, ['target', 'name']));
  const renaming = towardsHost(view);
  const named = withHostIdentity(withReferences(value, view, renaming), view);
  const object =
    view.scope === 'review'
      ? updateStringAt(named, ['spec', 'user'], (it) => renameAccount(it, renaming.namespace))
      : named;
  const payload = encode(object);
  return target.resource === SELF_REVIEWS ? reviewSelf(exchange, payload) : exchange.send(payload);
}

/** The host would generate a name without the group's prefix, and check another name than the user's. */
export function checkedName({ view, target }: Exchange, { metadata }: ApiObject): string {
  const { generateName } = metadata;
  const name =
    metadata.name ?? (generateName && generateName.slice(0, 58) + randomBytes(3).toString('hex').slice(1));
  if (name === undefined) throw new Refusal(422, 'metadata.name or metadata.generateName is required');
  if (view.scope === 'namespace' && !isDnsLabel(name))
    throw new Refusal(
      422,
      `"${name}" is not a namespace's name: at most 63 lowercase letters, digits or "-"`,
    );
  if (view.resource === CLUSTER_ROLES && view.builtInRoles?.has(name))
    throw alreadyExists(target.resource, name);
  return checkSegment(name);
}

async function createNamed(exchange: Exchange, body: Body<ApiObject>): Promise<Answer> {
  const { view, visit } = exchange;
  const name = checkedName(exchange, body.value);
  const desired = withMetadata(body.value, { name });
  if (view.scope === 'shared') return createShared(exchange.about(name), { ...body, value: desired });
  try {
    return await place(exchange, { desired, deliver: sendingAs(exchange, body) });
  } catch (error) {
    const { name: hostName = '' } = exchange.about(name).address;
    const { namespaces } = visit.site;
    const isTaken = view.scope === 'namespace' && hasCode(error, 409) && (await namespaces.refresh(hostName));
    throw isTaken && !namespaces.has(view.group, name) ? lookAlike(view.group, name) : error;
  }
}

export async function create(exchange: Exchange): Promise<Answer> {
  const body = await readObject(exchange);
  if (!takesWholeObject(exchange)) return sendRequest(exchange, body);
  if (exchange.target.name !== undefined)
    throw new Refusal(405, 'POST goes to a collection, not to an object');
  if (exchange.view.scope === 'node')
    throw new Refusal(403, 'a node joins the host, and its NodeGroup selects it there');
  refuseIfLeaving(exchange);
  await leaveReceipt(exchange, body.value);
  if (exchange.view.scope !== 'namespaced') return createNamed(exchange, body);
  await releaseKeptClaims(exchange, body.value);
  return place(exchange, { desired: body.value, deliver: sendingAs(exchange, body) });
}

/** Whether an update would be translated as a new object is, so that the host's need not be read first. */
async function isAsNew(exchange: Exchange, desired: ApiObject): Promise<boolean> {
  const { view } = exchange;
  if (view.scope !== 'namespaced' || view.resource === 'services' || (await blockFor(exchange)) !== undefined)
    return false;
  if (withReferences(desired, view, towardsHost(view)) !== desired) return false;
  const paths = podSpecPaths(view.resource, desired);
  if (paths.length === 0) return true;
  if (namesApplier(desired)) return false;
  const { resourceVersion } = desired.metadata;
  const namesNode = paths.some((path) => valueAt(desired, [...path, 'nodeName']));
  return (
    !namesNode && resourceVersion !== undefined && resourceVersion === versionWithFreshPins(exchange, paths)
  );
}

export async function update(exchange: Exchange): Promise<Answer> {
  const body = await readObject(exchange);
  if (!takesWholeObject(exchange)) return sendRequest(exchange, body);
  refuseIfLeaving(exchange);
  if (exchange.view.scope === 'shared') return updateShared(exchange, body);
  const current = (await isAsNew(exchange, body.value)) ? undefined : await exchange.readCurrent();
  const desired = current ? withoutEchoedManagers(body.value, exchange.sightOf(current)) : body.value;
  if (exchange.view.scope === 'node') {
    if (!current) throw exchange.notFound();
    await checkVersion(exchange, current, desired.metadata);
    checkSameGroups(desired.metadata, current.metadata);
  }
  return place(exchange, { desired, current, deliver: sendingAs(exchange, body) });
}
