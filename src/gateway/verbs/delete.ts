// DELETE, of one object or of a collection.
import { hasCode } from '../../kube/errors.js';
import type { ApiObject, Metadata } from '../../kube/objects.js';
import { asArray, isJsonObject, type JsonObject } from '../../util/json-path.js';
import { parseJson } from '../../util/json.js';
import { badRequest, forbidden, GatewayError } from '../errors.js';
import { localResponse, objectIn, type HostResponse } from '../host/caller.js';
import { callHost, readCurrent } from '../request/call-host.js';
import { forObject, type ResourceRequest } from '../request/context.js';
import { bodyToGroup, respond, toGroupOrThrow } from '../request/translate-response.js';
import { recordDeletion } from '../request/update-caches.js';
import { isBuiltInRole } from '../translate/objects.js';
import { DELETE_OPTIONS } from '../translate/protobuf-messages.js';
import { selectionOf, withHostSelection } from '../translate/selection.js';
import { jsonPayload, parseBody, readPayload, type Body } from '../wire/bodies.js';
import { booleanIn, numberIn } from '../wire/query.js';
import { retryOnConflict } from './conflicts.js';
import { entriesOf, listFromHost, type HostPage } from './host-list.js';
import { reasonToRetain } from './retention.js';
import { dropSharedClaim } from './shared-objects.js';

const PERMANENT_NAMESPACES = new Set(['default', 'kube-system', 'kube-public']);

/** The host ignores the options in the query when there is a body, so they are moved into the body. */
function optionsIn(query: URLSearchParams): Body {
  const value = {
    propagationPolicy: query.get('propagationPolicy') ?? undefined,
    gracePeriodSeconds: numberIn(query, 'gracePeriodSeconds'),
    orphanDependents: query.has('orphanDependents') ? booleanIn(query, 'orphanDependents') : undefined,
    dryRun: query.getAll('dryRun'),
    preconditions: {
      uid: query.get('uid') || undefined,
      resourceVersion: query.get('resourceVersion') || undefined,
    },
  };
  return { value, encode: (options) => jsonPayload(options) };
}

async function readOptions({ incoming, info }: ResourceRequest): Promise<Body<JsonObject>> {
  const payload = await readPayload(incoming);
  const { value, encode } =
    payload.bytes.length === 0 ? optionsIn(info.query) : parseBody(payload, DELETE_OPTIONS);
  if (!isJsonObject(value)) throw badRequest('the body of a DELETE must be DeleteOptions');
  // Empty preconditions have no effect, but show the host's ownership policy that the request came through a group.
  return { value: { ...value, preconditions: value.preconditions ?? {} }, encode };
}

/** The Status that the host would send for a successful delete. */
function success({ target, address }: ResourceRequest, warnings?: string[]): HostResponse {
  const details = { name: address.name, kind: target.plural, group: target.apiGroup || undefined };
  return localResponse(
    { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details },
    warnings,
  );
}

function isDryRun({ info }: ResourceRequest, options: JsonObject): boolean {
  return info.query.has('dryRun') || asArray(options.dryRun).length > 0;
}

function preconditionsIn({ preconditions }: JsonObject): Metadata {
  const given = Object.entries(isJsonObject(preconditions) ? preconditions : {});
  return Object.fromEntries(given.filter(([, it]) => typeof it === 'string'));
}

/**
 * Reads a cluster-scoped object to check its owner, and deletes only that version. The ownership policy requires that
 * too.
 */
async function deleteCurrentVersion(
  request: ResourceRequest,
  { value, encode }: Body<JsonObject>,
): Promise<HostResponse> {
  const { resourceVersion } = toGroupOrThrow(request, await readCurrent(request)).metadata;
  return callHost(
    request,
    encode({ ...value, preconditions: { resourceVersion, ...preconditionsIn(value) } }),
  );
}

async function deleteObject(
  request: ResourceRequest,
  { value, encode }: Body<JsonObject>,
): Promise<HostResponse> {
  const { view, target } = request;
  if (view.scope === 'shared') {
    await dropSharedClaim(request, preconditionsIn(value), isDryRun(request, value));
    return success(request);
  }
  if (view.scope === 'namespace' && PERMANENT_NAMESPACES.has(target.name ?? ''))
    throw forbidden(`the namespace "${target.name ?? ''}" may not be deleted`);
  const hostResponse = await (view.scope === 'namespaced'
    ? callHost(request, encode(value))
    : retryOnConflict(() => deleteCurrentVersion(request, { value, encode })));
  const isDeleted = objectIn(hostResponse).kind === 'Status' && !isDryRun(request, value);
  if (isDeleted) recordDeletion(request, request.address.name);
  return hostResponse;
}

/** The response to a DELETE that deletionPolicy Retain skips. Undefined if the DELETE must be carried out. */
async function skipIfRetained(
  request: ResourceRequest,
  options: JsonObject,
): Promise<HostResponse | undefined> {
  const reason = await reasonToRetain(request, isDryRun(request, options));
  if (reason === undefined) return undefined;
  request.metrics.retainedDeletes.inc();
  return success(request, [`299 - "${reason}"`]);
}

export async function handleDelete(request: ResourceRequest): Promise<HostResponse> {
  const options = await readOptions(request);
  return (await skipIfRetained(request, options.value)) ?? deleteObject(request, options);
}

/** Cluster-scoped objects are deleted one by one, because each needs its owner checked. */
async function deleteEach(request: ResourceRequest, options: Body<JsonObject>): Promise<HostResponse> {
  const { view } = request;
  const selection = selectionOf(request.info.query, view);
  if (view.scope === 'namespace' || view.scope === 'namespaced')
    throw new GatewayError(405, `${view.resource} cannot all be deleted at once`);
  for (const chunks of (await listFromHost(request, { selection, limit: Infinity })).entries) {
    const { metadata } = parseJson(Buffer.concat(chunks).toString()) as ApiObject;
    if (isBuiltInRole(view.resource, metadata)) continue;
    await deleteObject(forObject(request, metadata.name ?? ''), options).catch((error: unknown) => {
      // Skip an object that is gone already, or that belongs to the host.
      if (!hasCode(error, 404) && !(error instanceof GatewayError && error.code === 403)) throw error;
    });
  }
  return success(request);
}

function deleteInNamespace(
  request: ResourceRequest,
  { value, encode }: Body<JsonObject>,
): Promise<HostResponse> {
  const { info, view } = request;
  const query = withHostSelection(info.query, selectionOf(info.query, view), view);
  return callHost(request, encode(value), { query });
}

export async function handleDeleteCollection(request: ResourceRequest): Promise<void> {
  const { target, info, view } = request;
  const options = await readOptions(request);
  const deleteAll = target.namespace === undefined ? deleteEach : deleteInNamespace;
  const hostResponse = (await skipIfRetained(request, options.value)) ?? (await deleteAll(request, options));
  const body = objectIn(hostResponse);
  if (body.kind === 'Status') {
    respond(request, hostResponse, bodyToGroup(request, body));
    return;
  }
  const deleted = body as HostPage;
  if (!isDryRun(request, options.value))
    for (const { metadata } of deleted.items ?? []) recordDeletion(request, metadata.name);
  respond(request, hostResponse, {
    ...deleted,
    items: entriesOf(request, deleted, selectionOf(info.query, view)),
  });
}
