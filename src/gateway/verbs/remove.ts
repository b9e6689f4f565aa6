// DELETE, of one object or of a collection.
import { hasCode } from '../../kube/errors.js';
import type { ApiObject, Metadata } from '../../kube/objects.js';
import { keyOf } from '../../kube/resources.js';
import { asArray, isJsonObject, type JsonObject } from '../../util/json-path.js';
import { parseJson } from '../../util/json.js';
import type { Exchange } from '../exchange.js';
import { objectIn, type Answer } from '../host/caller.js';
import { Refusal } from '../refusals.js';
import { isBuiltInRole } from '../view/objects.js';
import { selectionOf, withHostSelection } from '../view/selection.js';
import { jsonPayload, parseBody, readPayload, type Body } from '../wire/bodies.js';
import { DELETE_OPTIONS } from '../wire/messages.js';
import { isOn, numberIn } from '../wire/query.js';
import { againOnConflict } from './conflicts.js';
import { entriesOf, listFromHost, type HostPage } from './host-list.js';
import { whyKept } from './retention.js';
import { dropClaim } from './shared.js';

const PERMANENT_NAMESPACES = new Set(['default', 'kube-system', 'kube-public']);

/** A host ignores the options in a query once there is a body, so they move into it. */
function optionsIn(query: URLSearchParams): Body {
  const value = {
    propagationPolicy: query.get('propagationPolicy') ?? undefined,
    gracePeriodSeconds: numberIn(query, 'gracePeriodSeconds'),
    orphanDependents: query.has('orphanDependents') ? isOn(query, 'orphanDependents') : undefined,
    dryRun: query.getAll('dryRun'),
    preconditions: {
      uid: query.get('uid') || undefined,
      resourceVersion: query.get('resourceVersion') || undefined,
    },
  };
  return { value, encode: (options) => jsonPayload(options) };
}

async function readOptions({ visit }: Exchange): Promise<Body<JsonObject>> {
  const payload = await readPayload(visit.request);
  const { value, encode } =
    payload.bytes.length === 0 ? optionsIn(visit.call.query) : parseBody(payload, DELETE_OPTIONS);
  if (!isJsonObject(value)) throw new Refusal(400, 'the body of a DELETE must be DeleteOptions');
  // Empty preconditions change nothing, and tell the host's ownership policy that the call came through a group.
  return { value: { ...value, preconditions: value.preconditions ?? {} }, encode };
}

function acknowledge(exchange: Exchange, warnings: string[] = []): void {
  const { name, plural, apiGroup } = exchange.target;
  const details = { name, kind: plural, group: apiGroup || undefined };
  exchange.replyWith(
    { code: 200, warnings },
    { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details },
  );
}

function isDryRun({ visit }: Exchange, options: JsonObject): boolean {
  return visit.call.query.has('dryRun') || asArray(options.dryRun).length > 0;
}

function preconditionsIn({ preconditions }: JsonObject): Metadata {
  const given = Object.entries(isJsonObject(preconditions) ? preconditions : {});
  return Object.fromEntries(given.filter(([, it]) => typeof it === 'string'));
}

function noteDeletion({ visit, target, address }: Exchange, name = ''): void {
  visit.site.runningFeed(target)?.noteDeletion(keyOf({ namespace: address.namespace, name }));
}

/** Whose a cluster-scoped object is has to be read. Only that version is deleted, which the ownership policy asks for too. */
async function removeAsRead(exchange: Exchange, { value, encode }: Body<JsonObject>): Promise<Answer> {
  const { resourceVersion } = exchange.sightOf(await exchange.readCurrent()).metadata;
  return exchange.send(encode({ ...value, preconditions: { resourceVersion, ...preconditionsIn(value) } }));
}

/** Returns the host's answer, unless only a claim was dropped. */
async function removeOne(
  exchange: Exchange,
  { value, encode }: Body<JsonObject>,
): Promise<Answer | undefined> {
  const { view, target } = exchange;
  if (view.scope === 'shared') {
    await dropClaim(exchange, preconditionsIn(value), isDryRun(exchange, value));
    return undefined;
  }
  if (view.scope === 'namespace' && PERMANENT_NAMESPACES.has(target.name ?? ''))
    throw new Refusal(403, `the namespace "${target.name ?? ''}" may not be deleted`);
  const answer = await (view.scope === 'namespaced'
    ? exchange.send(encode(value))
    : againOnConflict(() => removeAsRead(exchange, { value, encode })));
  const isGone = objectIn(answer).kind === 'Status' && !isDryRun(exchange, value);
  if (isGone) noteDeletion(exchange, exchange.address.name);
  return answer;
}

async function removeAll(exchange: Exchange, options: Body<JsonObject>): Promise<void> {
  const { view, visit, target } = exchange;
  const selection = selectionOf(visit.call.query, view);
  if (target.namespace !== undefined) {
    const query = withHostSelection(visit.call.query, selection, view);
    const answer = await exchange.send(options.encode(options.value), { query });
    const page = objectIn(answer) as HostPage;
    if (!isDryRun(exchange, options.value))
      for (const { metadata } of page.items ?? []) noteDeletion(exchange, metadata.name);
    if (page.kind === 'Status') exchange.reply(answer);
    else exchange.replyWith(answer, { ...page, items: entriesOf(exchange, page, selection) });
    return;
  }
  if (view.scope === 'namespace' || view.scope === 'namespaced')
    throw new Refusal(405, `${view.resource} cannot all be deleted at once`);
  for (const chunks of (await listFromHost(exchange, { selection, limit: Infinity })).entries) {
    const { metadata } = parseJson(Buffer.concat(chunks).toString()) as ApiObject;
    if (isBuiltInRole(view.resource, metadata)) continue;
    await removeOne(exchange.about(metadata.name ?? ''), options).catch((error: unknown) => {
      // Gone already, or the host's own.
      if (!hasCode(error, 404) && !(error instanceof Refusal && error.code === 403)) throw error;
    });
  }
  acknowledge(exchange);
}

export async function remove(exchange: Exchange): Promise<void> {
  const options = await readOptions(exchange);
  const reason = await whyKept(exchange, isDryRun(exchange, options.value));
  if (reason !== undefined) {
    exchange.visit.metrics.retainedDeletes.inc();
    acknowledge(exchange, [`299 - "${reason}"`]);
    return;
  }
  if (exchange.target.name === undefined) return removeAll(exchange, options);
  const answer = await removeOne(exchange, options);
  if (answer) exchange.reply(answer);
  else acknowledge(exchange);
}
