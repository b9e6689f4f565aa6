// Translates a group's object, pins it, and sends it to the host. Create, update and patch all end here.
import { isDeepStrictEqual } from 'node:util';
import { NODE_PORTS_ANNOTATION, TOLERATIONS_ANNOTATION } from '../../api/labels.js';
import { contentOf, withMetadataEntry, type ApiObject } from '../../kube/objects.js';
import { keyOf } from '../../kube/resources.js';
import { updateObjectAt, valueAt, type Path } from '../../util/json-path.js';
import { forbidden, HostError } from '../errors.js';
import { objectIn, type HostResponse } from '../host/caller.js';
import { callHost } from '../request/call-host.js';
import type { ResourceRequest } from '../request/context.js';
import { takenPortIn, withFreePorts } from '../translate/node-ports.js';
import { withHostIdentity } from '../translate/objects.js';
import { addPins, existingPin, hasImmutablePodSpec, newPin, type Pin } from '../translate/pinning.js';
import { pinnedPathsIn, templateAt } from '../translate/pod-specs.js';
import { renameReferences, renamerToHost } from '../translate/references.js';
import type { View } from '../translate/view.js';
import type { Body } from '../wire/bodies.js';
import { asDryRun, withParameter } from '../wire/query.js';
import { blockReasonFor } from './override-blocks.js';

export interface ObjectWrite {
  /** With the group's names. */
  desired: ApiObject;
  /** The host's object that it replaces. */
  current?: ApiObject | undefined;
  /** The paths of the pod specs. Set it when `desired` is a partial object that may not show them all. */
  paths?: Path[];
  deliver: (object: ApiObject, query: URLSearchParams) => Promise<HostResponse>;
}

/** Sends an object to the host in the format of the request's body. */
export function senderFor(request: ResourceRequest, { encode }: Body): ObjectWrite['deliver'] {
  return (object, query) => callHost(request, encode(object), { query });
}

export async function checkNode({ hostState, view }: ResourceRequest, node: unknown): Promise<void> {
  if (typeof node === 'string' && node !== '' && !(await hostState.isMember(view.group, node)))
    throw forbidden(`the node "${node}" is not in the group ${view.group}`);
}

/** A resourceVersion at which the object is known to have the group's current pin at these pod specs. */
export function versionWithCurrentPins(
  { hostState, group, view, target, address }: ResourceRequest,
  paths: Path[],
): string | undefined {
  const known = hostState.pinsOf(target, keyOf({ namespace: address.namespace, name: address.name ?? '' }));
  const pin = newPin(group.spec.tolerations);
  const { annotations } = addPins(
    { metadata: {} },
    view.group,
    paths.map((path) => [path, pin]),
  ).metadata;
  return known && !hasImmutablePodSpec(view) && known.pins === annotations?.[TOLERATIONS_ANNOTATION]
    ? String(known.version)
    : undefined;
}

/** Retries for as long as the host reports another node port as taken, and adds that port to `taken`. */
export async function retryWithoutTakenPorts<T>(taken: Set<number>, attempt: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      const port = error instanceof HostError ? takenPortIn(error.message) : undefined;
      if (port === undefined || taken.has(port)) throw error;
      taken.add(port);
    }
  }
}

/** The paths whose pod templates differ. The empty path compares the content of an object without templates. */
function changedIn(object: ApiObject, current: ApiObject, paths: Path[]): Path[] {
  const partOf = (whole: ApiObject, path: Path): unknown =>
    path.length > 0
      ? templateAt(whole, path)
      : updateObjectAt(contentOf(whole), ['spec'], (spec) => ({ ...spec, replicas: undefined }));
  return paths.filter((path) => !isDeepStrictEqual(partOf(object, path), partOf(current, path)));
}

/** Whether the host rejects only the fields of a pin, because a custom resource's schema lacks them. */
function rejectsOnlyPinFields(error: unknown, desired: ApiObject): boolean {
  const fields =
    error instanceof HostError
      ? Array.from(error.message.matchAll(/unknown field "([^"]+)"/g), ([, it = '']) => it)
      : [];
  const isPin = (field: string): boolean =>
    /\.(nodeSelector|tolerations)$/.test(field) && valueAt(desired, field.split(/[.[\]]+/)) === undefined;
  return fields.length > 0 && fields.every(isPin);
}

function withLenientRetry({ desired, deliver }: ObjectWrite): ObjectWrite['deliver'] {
  return (object, query) =>
    deliver(object, query).catch((error: unknown) => {
      if (!rejectsOnlyPinFields(error, desired)) throw error;
      return deliver(object, withParameter(query, 'fieldValidation', 'Warn'));
    });
}

async function checkNewNodes(
  request: ResourceRequest,
  { desired, current }: ObjectWrite,
  paths: Path[],
): Promise<void> {
  for (const path of paths) {
    const node = valueAt(desired, [...path, 'nodeName']);
    if (node !== valueAt(current, [...path, 'nodeName'])) await checkNode(request, node);
  }
}

/** Translates an object, but does not pin it yet. */
function toHost(view: View, { desired, current }: ObjectWrite, taken: ReadonlySet<number>): ApiObject {
  const named = withHostIdentity(
    renameReferences(desired, view, renamerToHost(view, current)),
    view,
    current,
  );
  return view.resource === 'services'
    ? withFreePorts(named, taken, current)
    : withMetadataEntry(named, 'annotations', NODE_PORTS_ANNOTATION);
}

/** The templates that a write really changes. Only the host knows its defaults, so this may need a dry run. */
async function changedOnHost(
  object: ApiObject,
  current: ApiObject,
  paths: Path[],
  dryRun: () => Promise<HostResponse>,
): Promise<Path[]> {
  const candidates = changedIn(object, current, paths.length > 0 ? paths : [[]]);
  return candidates.length > 0 ? changedIn(objectIn(await dryRun()), current, candidates) : [];
}

async function writeOnce(
  request: ResourceRequest,
  write: ObjectWrite,
  taken: ReadonlySet<number>,
): Promise<HostResponse> {
  const { view, group, target } = request;
  const { query } = request.info;
  const { desired, current, paths = pinnedPathsIn(view, desired) } = write;
  const deliver = withLenientRetry(write);
  await checkNewNodes(request, write, paths);
  const unpinned = toHost(view, write, taken);
  const latest = newPin(group.spec.tolerations);
  const pins = paths.map((path): [Path, Pin] => [
    path,
    (current && existingPin(view, current, path)) ?? latest,
  ]);
  const withExistingPins = addPins(unpinned, view.group, pins);
  const blockReason = await blockReasonFor(request);
  if (blockReason !== undefined && !current) throw forbidden(blockReason);
  const mayRenew =
    !hasImmutablePodSpec(view) &&
    target.subresource === undefined &&
    pins.some(([, pin]) => !isDeepStrictEqual(pin, latest));
  if (!current || (blockReason === undefined && !mayRenew)) return deliver(withExistingPins, query);

  // A new pin restarts pods, so only a template that changes anyway gets one.
  const changed = await changedOnHost(withExistingPins, current, paths, () =>
    deliver(withExistingPins, asDryRun(query)),
  );
  if (blockReason !== undefined && changed.length > 0) throw forbidden(blockReason);
  const renewed = pins.map(([path, pin]): [Path, Pin] => [path, changed.includes(path) ? latest : pin]);
  return deliver(addPins(unpinned, view.group, renewed), query);
}

export function writeObject(
  request: ResourceRequest,
  write: ObjectWrite,
  taken = new Set<number>(),
): Promise<HostResponse> {
  return retryWithoutTakenPorts(taken, () => writeOnce(request, write, taken));
}
