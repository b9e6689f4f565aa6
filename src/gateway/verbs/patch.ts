import type { Exchange } from '../exchange.js';
import type { Answer } from '../host/caller.js';
import { Refusal } from '../refusals.js';
import { PLAIN_RESOURCES } from '../view/pod-specs.js';
import { isTree, withMetadata, type ApiObject } from '../view/tree.js';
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
import { jsonPatched, mergePatched, operationsOf, replacing } from '../wire/patches.js';
import { apply } from './apply.js';
import { againOnConflict } from './conflicts.js';
import { blockFor, place } from './placing.js';
import { changeShared, checkVersion, onShared } from './shared.js';
import { strategicallyPatched, type Patched } from './strategic.js';
import { checkIdentity, takesWholeObject } from './write.js';

interface Patch extends Body {
  type: string;
}

const PATCH_TYPES = [JSON_PATCH_TYPE, MERGE_PATCH_TYPE, STRATEGIC_PATCH_TYPE, APPLY_TYPE];
const UNTRANSLATED = new Set([
  'spec.replicas',
  'spec.paused',
  'spec.suspend',
  'metadata.finalizers',
  'metadata.resourceVersion',
  'metadata.uid',
]);

/** The fields that a patch reads or writes, to a depth of three. */
function touchedBy({ type, value }: Patch): string[][] {
  if (type === JSON_PATCH_TYPE)
    return operationsOf(value).flatMap(({ path, from }) => (from ? [path, from] : [path]));
  const below = (found: unknown, path: string[]): string[][] =>
    isTree(found) && path.length < 3
      ? Object.entries(found).flatMap(([key, child]) => below(child, [...path, key]))
      : [path];
  return below(value, []);
}

/** Whether a field reads the same in the group and on the host. */
function isUntranslated([top, field, key]: string[], isPlain: boolean): boolean {
  if (top === undefined || top.startsWith('$')) return false;
  if (top === 'status' || UNTRANSLATED.has(`${top}.${field ?? ''}`)) return true;
  if (top !== 'metadata') return isPlain;
  return (
    (field === 'labels' || field === 'annotations') &&
    key !== undefined &&
    !/^\$|^edgegroups\.dev\//.test(key)
  );
}

function locallyPatched(seen: ApiObject, { type, value }: Patch): Patched {
  return {
    result: type === MERGE_PATCH_TYPE ? mergePatched(seen, value) : jsonPatched(seen, operationsOf(value)),
  };
}

/** Applies a patch to the group's sight of the object, and sends the host the difference that this makes there. */
async function patchOnce(exchange: Exchange, patch: Patch, current: ApiObject | undefined): Promise<Answer> {
  if (!current) throw exchange.notFound();
  const seen = exchange.sightOf(current);
  const taken = new Set<number>();
  const { result, patchFor } =
    patch.type === STRATEGIC_PATCH_TYPE
      ? await strategicallyPatched(exchange, patch, current, taken)
      : locallyPatched(seen, patch);
  const wanted = checkIdentity(exchange, asObject(result));
  await checkVersion(exchange, current, wanted.metadata);
  const desired = withMetadata(wanted, { resourceVersion: current.metadata.resourceVersion });
  const deliver = (object: ApiObject, query = exchange.visit.call.query): Promise<Answer> =>
    exchange.send(patchFor?.(object) ?? jsonPayload(replacing(current, object), JSON_PATCH_TYPE), { query });
  if (exchange.view.scope === 'shared') return changeShared(exchange, desired, current, deliver);
  return place(exchange, { desired, current, deliver }, taken);
}

export async function patch(exchange: Exchange): Promise<Answer> {
  const { view, visit } = exchange;
  const payload = await readPayload(visit.request);
  const { type } = payload;
  if (!PATCH_TYPES.includes(type))
    throw new Refusal(415, `a patch's content type must be one of ${PATCH_TYPES.join(', ')}`);
  const body = { ...parseBody(payload, {}), type };
  if (type === APPLY_TYPE)
    return apply(exchange, { ...body, value: checkIdentity(exchange, asObject(body.value)) });
  const isPlain = PLAIN_RESOURCES.has(view.resource) && (await blockFor(exchange)) === undefined;
  const isDirect =
    !takesWholeObject(exchange) ||
    (view.scope === 'namespaced' && touchedBy(body).every((path) => isUntranslated(path, isPlain)));
  if (isDirect) return exchange.send(body.encode(body.value));
  if (view.scope === 'shared') return onShared(exchange, (current) => patchOnce(exchange, body, current));
  await exchange.authorize();
  return againOnConflict(async () => patchOnce(exchange, body, await exchange.readCurrent()));
}
