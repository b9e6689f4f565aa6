// Server-side apply.
import uniqBy from 'lodash/uniqBy.js';
import { hasCode } from '../../kube/errors.js';
import { withMetadata, type ApiObject, type Metadata } from '../../kube/objects.js';
import { isJsonObject, valueAt } from '../../util/json-path.js';
import type { Exchange } from '../exchange.js';
import { objectIn, type Answer } from '../host/caller.js';
import { Refusal } from '../refusals.js';
import { areOnlyPins, completedIntent, withoutOthersFields, type Before } from '../view/field-managers.js';
import { checkSameGroups, withHostIdentity } from '../view/objects.js';
import { isSelectedAt } from '../view/pinning.js';
import { pinnedPathsIn, PLAIN_RESOURCES, podSpecPaths, pointerOf } from '../view/pod-specs.js';
import { LAST_APPLIED } from '../view/view.js';
import type { Body, Payload } from '../wire/bodies.js';
import { asDryRun, withParameter } from '../wire/query.js';
import { blockFor } from './blocks.js';
import { againOnConflict, checkVersion } from './conflicts.js';
import { place, sendingAs, type Placing } from './placing.js';
import { applyShared } from './shared.js';
import { checkedName, takesWholeObject } from './write.js';

/** Of templates in a list, only the host knows how an intent merges with them. */
async function checkPinned(exchange: Exchange, trial: Promise<Answer>): Promise<void> {
  const { resource, group } = exchange.view;
  const result = objectIn(await trial);
  const loose = podSpecPaths(resource, result).find((path) => !isSelectedAt(result, path, group));
  if (loose)
    throw new Refusal(
      403,
      `this apply would free the pods of ${pointerOf(loose)} from the group; send that template whole`,
    );
}

/** The host copies kubectl's intent into its record, where a version would make every apply a change. */
function preconditionOf({ metadata }: ApiObject, { current, manager }: Before): Metadata {
  const { uid, resourceVersion, annotations } = current.metadata;
  return manager === 'kubectl' && annotations?.[LAST_APPLIED]
    ? { uid: metadata.uid ?? uid }
    : { resourceVersion };
}

async function applyOver(
  exchange: Exchange,
  { value, encode }: Body<ApiObject>,
  current: ApiObject,
): Promise<Answer> {
  const { view, visit } = exchange;
  const seen = exchange.sightOf(current);
  await checkVersion(exchange, current, value.metadata);
  if (view.scope === 'node')
    checkSameGroups({ labels: { ...current.metadata.labels, ...value.metadata.labels } }, current.metadata);
  const before = {
    current,
    seen,
    paths: pinnedPathsIn(view, current),
    manager: visit.call.query.get('fieldManager'),
  };
  const intent = completedIntent(value, before);
  const mentioned = [
    ...pinnedPathsIn(view, intent),
    ...before.paths.filter((path) => isJsonObject(valueAt(intent, path))),
  ];
  const send = (payload: Payload, query: URLSearchParams): Promise<Answer> =>
    exchange.send(payload, { query }).catch((error: unknown) => {
      if (!hasCode(error, 409) || !areOnlyPins(error.status, intent, seen)) throw error;
      return exchange.send(payload, { query: withParameter(query, 'force', 'true') });
    });
  const deliver: Placing['deliver'] = async (object, query) => {
    const payload = encode(
      withMetadata(withoutOthersFields(object, intent, before), preconditionOf(object, before)),
    );
    if (before.paths.flat().some((step) => typeof step === 'number'))
      await checkPinned(exchange, send(payload, asDryRun(query)));
    return send(payload, query);
  };
  return place(exchange, { desired: intent, current, paths: uniqBy(mentioned, pointerOf), deliver });
}

async function applyOnce(exchange: Exchange, body: Body<ApiObject>): Promise<Answer> {
  const { view } = exchange;
  const isPlain = PLAIN_RESOURCES.has(view.resource) && (await blockFor(exchange)) === undefined;
  const current = isPlain ? undefined : await exchange.readCurrent();
  if (current) return applyOver(exchange, body, current);
  if (view.scope === 'node') throw exchange.notFound();
  if (view.scope !== 'namespaced') checkedName(exchange, body.value);
  return place(exchange, { desired: body.value, deliver: sendingAs(exchange, body) });
}

export function apply(exchange: Exchange, body: Body<ApiObject>): Promise<Answer> {
  const { view, target } = exchange;
  if (!takesWholeObject(exchange) || (view.scope === 'shared' && target.subresource !== undefined))
    return exchange.send(body.encode(withHostIdentity(body.value, view)));
  if (view.scope === 'shared') return applyShared(exchange, body);
  return body.value.metadata.resourceVersion
    ? applyOnce(exchange, body)
    : againOnConflict(() => applyOnce(exchange, body));
}
