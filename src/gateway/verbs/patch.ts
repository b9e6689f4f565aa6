import type { Exchange } from '../exchange.js';
import { parseAnswer, type Answer } from '../host/caller.js';
import { Refusal } from '../refusals.js';
import { withFreePorts } from '../view/node-ports.js';
import { withHostIdentity } from '../view/objects.js';
import { keptPin, TOLERATIONS_ANNOTATION } from '../view/pinning.js';
import { PLAIN_RESOURCES, podSpecPaths } from '../view/pod-specs.js';
import { towardsHost, withReferences } from '../view/references.js';
import {
  changeText,
  changeTree,
  EACH,
  isTree,
  listOf,
  withMark,
  withMetadata,
  type ApiObject,
} from '../view/tree.js';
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
import { aroundTakenPorts, blockFor, place, withParameter } from './placing.js';
import { changeShared, checkVersion, onShared } from './shared.js';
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

/** Only the host knows how a kind's lists merge, so it tries the patch. */
async function strategicallyPatched(
  exchange: Exchange,
  { value, encode }: Patch,
  current: ApiObject,
  taken: Set<number>,
): Promise<unknown> {
  const { view, visit, address } = exchange;
  if (!isTree(value)) throw new Refusal(400, 'a strategic merge patch must be an object');
  const given = { ...value, metadata: isTree(value.metadata) ? value.metadata : {} };
  let patch: ApiObject = withReferences(given, view, towardsHost(view, current));
  for (const field of ['name', 'namespace'] as const)
    patch = changeText(patch, ['metadata', field], (text) =>
      text === exchange.target[field] ? (address[field] ?? text) : text,
    );
  // A list of tolerations replaces the host's whole.
  for (const path of podSpecPaths(view.resource, current)) {
    const added = keptPin(view, current, path)?.tolerations ?? [];
    patch = changeTree(patch, path, (spec) =>
      'tolerations' in spec ? { ...spec, tolerations: [...listOf(spec.tolerations), ...added] } : spec,
    );
  }
  const query = withParameter(visit.call.query, 'dryRun', 'All');
  if (view.scope === 'shared') patch = withMetadata(patch, { labels: undefined, annotations: undefined });
  const versioned = withMetadata(patch, { resourceVersion: current.metadata.resourceVersion });
  const tried = await aroundTakenPorts(taken, () => {
    const free = taken.size > 0 ? withFreePorts(versioned, taken, current) : versioned;
    return exchange.send(encode(free), { query });
  });
  const trial = parseAnswer(tried) as ApiObject;
  // The patch may have removed the marks that the group does not see.
  const pins = current.metadata.annotations?.[TOLERATIONS_ANNOTATION];
  const seen = exchange.sightOf(current);
  const remarked = withHostIdentity(
    withMetadata(withMark(trial, 'annotations', TOLERATIONS_ANNOTATION, pins), {
      name: seen.metadata.name,
      namespace: seen.metadata.namespace,
    }),
    view,
  );
  const { labels, annotations } = mergePatched(seen.metadata, given.metadata) as ApiObject['metadata'];
  const result = exchange.sightOf(remarked);
  const withAsked = taken.size > 0 ? withAskedPorts(result, given) : result;
  return withMetadata(withAsked, {
    resourceVersion: given.metadata.resourceVersion as string | undefined,
    ...(view.scope === 'shared' && { labels, annotations }),
  });
}

/** Puts back the node ports that a patch asked for, so that they are recorded as taken. */
function withAskedPorts(service: ApiObject, patch: ApiObject): ApiObject {
  const asked = listOf(isTree(patch.spec) && patch.spec.ports).filter(isTree);
  return changeTree(service, ['spec', 'ports', EACH], (port) => ({
    ...port,
    nodePort: asked.find((it) => it.port === port.port)?.nodePort ?? port.nodePort,
  }));
}

/** Applies a patch to the group's sight of the object, and sends the host the difference that this makes there. */
async function patchOnce(exchange: Exchange, patch: Patch, current: ApiObject | undefined): Promise<Answer> {
  const seen = exchange.sightOf(current);
  if (!current) throw exchange.notFound();
  const taken = new Set<number>();
  const patched =
    patch.type === STRATEGIC_PATCH_TYPE
      ? await strategicallyPatched(exchange, patch, current, taken)
      : patch.type === MERGE_PATCH_TYPE
        ? mergePatched(seen, patch.value)
        : jsonPatched(seen, operationsOf(patch.value));
  const wanted = checkIdentity(exchange, asObject(patched));
  await checkVersion(exchange, current, wanted.metadata);
  const { resourceVersion, managedFields } = current.metadata;
  const desired = withMetadata(wanted, {
    resourceVersion,
    ...(patch.type === STRATEGIC_PATCH_TYPE && { managedFields }),
  });
  const deliver = (object: ApiObject, query = exchange.visit.call.query): Promise<Answer> =>
    exchange.send(jsonPayload(replacing(current, object), JSON_PATCH_TYPE), { query });
  if (exchange.view.scope === 'shared') return changeShared(exchange, desired, current, deliver);
  return place(exchange, { desired, current, deliver }, taken);
}

export async function patch(exchange: Exchange): Promise<void> {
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
  if (isDirect) {
    exchange.reply(await exchange.send(body.encode(body.value)));
    return;
  }
  if (view.scope === 'shared') {
    exchange.reply(await onShared(exchange, (current) => patchOnce(exchange, body, current)));
    return;
  }
  await exchange.authorize();
  exchange.reply(await againOnConflict(async () => patchOnce(exchange, body, await exchange.readCurrent())));
}
