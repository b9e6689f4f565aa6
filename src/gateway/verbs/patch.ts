import { hasCode } from '../../kube/errors.js';
import { withMetadata, type ApiObject } from '../../kube/objects.js';
import { valueAt, withObjectAt, type JsonObject } from '../../util/json-path.js';
import type { Exchange } from '../exchange.js';
import type { Answer } from '../host/caller.js';
import { Refusal } from '../refusals.js';
import { withoutEchoedManagers } from '../view/managed-fields.js';
import { checkSameGroups } from '../view/objects.js';
import { selectedAt } from '../view/pinning.js';
import { builtInPodSpecPath, podSpecPaths } from '../view/pod-specs.js';
import { fieldsIn, reachOf, type Reach } from '../view/reach.js';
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
import { blockFor } from './blocks.js';
import { againOnConflict, checkVersion } from './conflicts.js';
import { place, versionWithFreshPins } from './placing.js';
import { changeShared, onShared } from './shared.js';
import { strategicallyPatched, type Patched } from './strategic.js';
import { checkIdentity, takesWholeObject } from './write.js';

interface Patch extends Body {
  type: string;
}

const PATCH_TYPES = [JSON_PATCH_TYPE, MERGE_PATCH_TYPE, STRATEGIC_PATCH_TYPE, APPLY_TYPE];

function reachOfPatch({ type, value }: Patch, resource: string): Reach {
  // In a custom resource, any field may be given a template.
  if (!builtInPodSpecPath(resource) && podSpecPaths(resource, { value }).length > 0) return 'translated';
  if (type !== JSON_PATCH_TYPE) return reachOf(fieldsIn(value), resource);
  return reachOf(
    operationsOf(value).flatMap(({ path, from }) => (from ? [path, from] : [path])),
    resource,
  );
}

/** A new image, say: one call does, if the object is still at a version whose pin needs no renewal. */
async function patchKnownTemplate(
  exchange: Exchange,
  { type, value, encode }: Patch,
): Promise<Answer | undefined> {
  const { view } = exchange;
  const path = builtInPodSpecPath(view.resource);
  const resourceVersion = path && type !== JSON_PATCH_TYPE && versionWithFreshPins(exchange, [path]);
  if (!resourceVersion || valueAt(value, ['metadata', 'resourceVersion']) !== undefined) return undefined;
  const versioned = withMetadata({ metadata: {}, ...(value as JsonObject) }, { resourceVersion });
  const guarded = selectedAt(withObjectAt(versioned, path), path, view.group);
  try {
    return await exchange.send(encode(guarded));
  } catch (error) {
    if (hasCode(error, 409)) return undefined;
    throw error;
  }
}

/** Sends a patch that need not be applied here first, or returns undefined. */
async function patchDirectly(exchange: Exchange, patch: Patch): Promise<Answer | undefined> {
  const { scope, resource } = exchange.view;
  const send = (): Promise<Answer> => exchange.send(patch.encode(patch.value));
  if (!takesWholeObject(exchange)) return exchange.send(patch.encode(exchange.withHostAddress(patch.value)));
  const reach = scope === 'namespaced' ? reachOfPatch(patch, resource) : 'translated';
  if (reach === 'nothing') return send();
  if (reach === 'translated' || (await blockFor(exchange)) !== undefined) return undefined;
  return reach === 'content' ? send() : patchKnownTemplate(exchange, patch);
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
  const wanted = withoutEchoedManagers(checkIdentity(exchange, asObject(result)), seen);
  await checkVersion(exchange, current, wanted.metadata);
  if (exchange.view.scope === 'node') checkSameGroups(wanted.metadata, current.metadata);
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
  const answer = await patchDirectly(exchange, body);
  if (answer) return answer;
  if (view.scope === 'shared') return onShared(exchange, (current) => patchOnce(exchange, body, current));
  await exchange.authorize();
  return againOnConflict(async () => patchOnce(exchange, body, await exchange.readCurrent()));
}
