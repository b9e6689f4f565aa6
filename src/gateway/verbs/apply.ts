// Server-side apply. A nodeSelector and a list of tolerations each have one owner, pin included.
import { hasCode } from '../../kube/errors.js';
import type { Exchange } from '../exchange.js';
import { withHostIdentity } from '../view/objects.js';
import { TOLERATIONS_ANNOTATION } from '../view/pinning.js';
import { PLAIN_RESOURCES, podSpecPaths, pointerOf } from '../view/pod-specs.js';
import {
  changeTree,
  isTree,
  recordIn,
  valueAt,
  withMetadata,
  withoutKeys,
  withRecord,
  type ApiObject,
  type Path,
} from '../view/tree.js';
import { isDeepStrictEqual } from 'node:util';
import type { Body } from '../wire/bodies.js';
import { againOnConflict } from './conflicts.js';
import { blockFor, place, withParameter, type Placing } from './placing.js';
import { applyShared, checkVersion } from './shared.js';
import { checkedName, takesWholeObject } from './write.js';

const PIN_FIELDS = ['nodeSelector', 'tolerations'];

function isManagedByOthers(current: ApiObject, manager: string | null, path: Path): boolean {
  const fieldPath = path.map((step) => `f:${String(step)}`);
  return (current.metadata.managedFields ?? []).some(
    (entry) =>
      (entry.manager !== manager || entry.operation !== 'Apply') &&
      valueAt(entry.fieldsV1, fieldPath) !== undefined,
  );
}

/** Leaves out a pin's field where the intent says nothing, and sending it would overwrite another manager's value. */
function withoutOthersFields(
  exchange: Exchange,
  object: ApiObject,
  intent: ApiObject,
  current: ApiObject,
): ApiObject {
  const manager = exchange.visit.call.query.get('fieldManager');
  const [record, before] = [
    recordIn(object, TOLERATIONS_ANNOTATION),
    recordIn(current, TOLERATIONS_ANNOTATION),
  ];
  const seen = exchange.sightOf(current);
  let result = object;
  for (const path of podSpecPaths(exchange.view.resource, current)) {
    const pointer = pointerOf(path);
    for (const field of PIN_FIELDS) {
      const at = [...path, field];
      const isOthers =
        valueAt(intent, at) === undefined &&
        valueAt(seen, at) !== undefined &&
        isManagedByOthers(current, manager, at);
      const wasPinned = !isDeepStrictEqual(valueAt(seen, at), valueAt(current, at));
      if (!isOthers || (field === 'nodeSelector' && !wasPinned)) continue;
      result = changeTree(result, path, (spec) => withoutKeys(spec, (key) => key === field));
      if (field === 'tolerations') record[pointer] = before[pointer];
    }
    // A template that the intent leaves to other managers keeps its record.
    if (valueAt(intent, path) === undefined && isManagedByOthers(current, manager, path))
      record[pointer] = before[pointer];
  }
  return withRecord(
    result,
    TOLERATIONS_ANNOTATION,
    Object.entries(record).filter(([, it]) => it !== undefined),
  );
}

/** Whether all that a conflict names is only there because of the gateway. */
function conflictsOnlyWithPins(error: unknown, seen: ApiObject, intent: ApiObject): boolean {
  const fields = hasCode(error, 409)
    ? (error.status.details?.causes ?? []).map(({ field = '' }) => field)
    : [];
  const isOurs = (field: string): boolean => {
    const path = field.split('.').slice(1);
    const [had, wanted] = [valueAt(seen, path), valueAt(intent, path)];
    const agrees = had === undefined || isDeepStrictEqual(had, wanted);
    return (
      field.includes('.annotations.edgegroups.dev/') || (PIN_FIELDS.includes(path.at(-1) ?? '') && agrees)
    );
  };
  return fields.length > 0 && fields.every(isOurs);
}

async function applyOnce(exchange: Exchange, { value: intent, encode }: Body<ApiObject>): Promise<void> {
  const { view } = exchange;
  const isPlain = PLAIN_RESOURCES.has(view.resource) && (await blockFor(exchange)) === undefined;
  const current = isPlain ? undefined : await exchange.readCurrent();
  if (!current) {
    if (view.scope === 'node') throw exchange.notFound();
    if (view.scope !== 'namespaced') checkedName(exchange, intent);
    const deliver: Placing['deliver'] = (object, query) => exchange.send(encode(object), { query });
    exchange.reply(await place(exchange, { desired: intent, deliver }));
    return;
  }
  const seen = exchange.sightOf(current);
  await checkVersion(exchange, current, intent.metadata);
  const candidates =
    view.scope === 'namespaced' ? [intent, current].flatMap((it) => podSpecPaths(view.resource, it)) : [];
  const paths = [
    ...new Map(
      candidates.filter((it) => isTree(valueAt(intent, it))).map((it) => [pointerOf(it), it]),
    ).values(),
  ];
  const deliver: Placing['deliver'] = (object, query) => {
    const trimmed = withoutOthersFields(exchange, object, intent, current);
    const payload = encode(withMetadata(trimmed, { resourceVersion: current.metadata.resourceVersion }));
    return exchange.send(payload, { query }).catch((error: unknown) => {
      if (!conflictsOnlyWithPins(error, seen, intent)) throw error;
      return exchange.send(payload, { query: withParameter(query, 'force', 'true') });
    });
  };
  exchange.reply(await place(exchange, { desired: intent, current, paths, deliver }));
}

export async function apply(exchange: Exchange, body: Body<ApiObject>): Promise<void> {
  const { view, target } = exchange;
  if (!takesWholeObject(exchange) || (view.scope === 'shared' && target.subresource !== undefined)) {
    exchange.reply(await exchange.send(body.encode(withHostIdentity(body.value, view))));
    return;
  }
  if (view.scope === 'shared') return applyShared(exchange, body);
  return body.value.metadata.resourceVersion
    ? applyOnce(exchange, body)
    : againOnConflict(() => applyOnce(exchange, body));
}
