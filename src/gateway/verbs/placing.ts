// Turns the object that a group wants into the host's, and sends it. Create, update and patch all end here.
import { isDeepStrictEqual } from 'node:util';
import { NODE_PORTS_ANNOTATION, TOLERATIONS_ANNOTATION } from '../../api/labels.js';
import { contentOf, withMetadataEntry, type ApiObject } from '../../kube/objects.js';
import { keyOf } from '../../kube/resources.js';
import { updateObjectAt, valueAt, type Path } from '../../util/json-path.js';
import type { Exchange } from '../exchange.js';
import { objectIn, type Answer } from '../host/caller.js';
import { HostRefusal, Refusal } from '../refusals.js';
import { takenPortIn, withFreePorts } from '../view/node-ports.js';
import { withHostIdentity } from '../view/objects.js';
import { freshPin, isFrozen, keptPin, pinned, type Pin } from '../view/pinning.js';
import { pinnedPathsIn, templateAt } from '../view/pod-specs.js';
import { towardsHost, withReferences } from '../view/references.js';
import type { View } from '../view/view.js';
import type { Body } from '../wire/bodies.js';
import { asDryRun, withParameter } from '../wire/query.js';
import { blockFor } from './blocks.js';

export interface Placing {
  /** In the group's terms. */
  desired: ApiObject;
  /** The host's object that it replaces. */
  current?: ApiObject | undefined;
  /** The pod specs, where `desired` is too partial to show them all. */
  paths?: Path[];
  deliver: (object: ApiObject, query: URLSearchParams) => Promise<Answer>;
}

/** Delivers an object as the request's own body. */
export function sendingAs(exchange: Exchange, { encode }: Body): Placing['deliver'] {
  return (object, query) => exchange.send(encode(object), { query });
}

export async function checkNode({ visit, view }: Exchange, node: unknown): Promise<void> {
  if (typeof node === 'string' && node !== '' && !(await visit.site.isMember(view.group, node)))
    throw new Refusal(403, `the node "${node}" is not in the group ${view.group}`);
}

/** A version of the object that is known to have the pins that a new one would get at these pod specs. */
export function versionWithFreshPins(
  { visit, view, target, address }: Exchange,
  paths: Path[],
): string | undefined {
  const known = visit.site.pinsOf(target, keyOf({ namespace: address.namespace, name: address.name ?? '' }));
  const pin = freshPin(visit.group.spec.tolerations);
  const { annotations } = pinned(
    { metadata: {} },
    view.group,
    paths.map((path) => [path, pin]),
  ).metadata;
  return known && !isFrozen(view) && known.pins === annotations?.[TOLERATIONS_ANNOTATION]
    ? String(known.version)
    : undefined;
}

/** Tries again, without each node port that the host says is taken. */
export async function aroundTakenPorts<T>(taken: Set<number>, attempt: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      const port = error instanceof HostRefusal ? takenPortIn(error.message) : undefined;
      if (port === undefined || taken.has(port)) throw error;
      taken.add(port);
    }
  }
}

/** Of the given pod specs, those whose template differs. The empty path stands for an object that has none. */
function changedIn(object: ApiObject, current: ApiObject, paths: Path[]): Path[] {
  const partOf = (whole: ApiObject, path: Path): unknown =>
    path.length > 0
      ? templateAt(whole, path)
      : updateObjectAt(contentOf(whole), ['spec'], (spec) => ({ ...spec, replicas: undefined }));
  return paths.filter((path) => !isDeepStrictEqual(partOf(object, path), partOf(current, path)));
}

/** Whether the host refuses only fields of a pin, because a custom resource's schema lacks them. */
function refusesOnlyPins(error: unknown, desired: ApiObject): boolean {
  const fields =
    error instanceof HostRefusal
      ? Array.from(error.message.matchAll(/unknown field "([^"]+)"/g), ([, it = '']) => it)
      : [];
  const isPin = (field: string): boolean =>
    /\.(nodeSelector|tolerations)$/.test(field) && valueAt(desired, field.split(/[.[\]]+/)) === undefined;
  return fields.length > 0 && fields.every(isPin);
}

function tolerantOfPins({ desired, deliver }: Placing): Placing['deliver'] {
  return (object, query) =>
    deliver(object, query).catch((error: unknown) => {
      if (!refusesOnlyPins(error, desired)) throw error;
      return deliver(object, withParameter(query, 'fieldValidation', 'Warn'));
    });
}

async function checkNewNodes(
  exchange: Exchange,
  { desired, current }: Placing,
  paths: Path[],
): Promise<void> {
  for (const path of paths) {
    const node = valueAt(desired, [...path, 'nodeName']);
    if (node !== valueAt(current, [...path, 'nodeName'])) await checkNode(exchange, node);
  }
}

/** All of the translation but the pins. */
function toHost(view: View, { desired, current }: Placing, taken: ReadonlySet<number>): ApiObject {
  const named = withHostIdentity(withReferences(desired, view, towardsHost(view, current)), view, current);
  return view.resource === 'services'
    ? withFreePorts(named, taken, current)
    : withMetadataEntry(named, 'annotations', NODE_PORTS_ANNOTATION);
}

async function placeOnce(exchange: Exchange, placing: Placing, taken: ReadonlySet<number>): Promise<Answer> {
  const { view, visit, target } = exchange;
  const { desired, current, paths = pinnedPathsIn(view, desired) } = placing;
  const deliver = tolerantOfPins(placing);
  await checkNewNodes(exchange, placing, paths);
  const unpinned = toHost(view, placing, taken);
  const fresh = freshPin(visit.group.spec.tolerations);
  const kept = paths.map((path): [Path, Pin] => [path, (current && keptPin(view, current, path)) ?? fresh]);
  const asKept = pinned(unpinned, view.group, kept);
  const { query } = visit.call;
  const block = await blockFor(exchange);
  if (block !== undefined && !current) throw new Refusal(403, block);
  const mayRenew =
    !isFrozen(view) &&
    target.subresource === undefined &&
    kept.some(([, pin]) => !isDeepStrictEqual(pin, fresh));
  if (!current || (block === undefined && !mayRenew)) return deliver(asKept, query);

  // Only the host knows its defaults, and so whether a template that reads differently is different.
  let changed = changedIn(asKept, current, paths.length > 0 ? paths : [[]]);
  if (changed.length > 0) {
    const trial = objectIn(await deliver(asKept, asDryRun(query)));
    changed = changedIn(trial, current, changed);
  }
  if (block !== undefined && changed.length > 0) throw new Refusal(403, block);
  const renewed = kept.map(([path, pin]): [Path, Pin] => [path, changed.includes(path) ? fresh : pin]);
  return deliver(pinned(unpinned, view.group, renewed), query);
}

export function place(exchange: Exchange, placing: Placing, taken = new Set<number>()): Promise<Answer> {
  return aroundTakenPorts(taken, () => placeOnce(exchange, placing, taken));
}
