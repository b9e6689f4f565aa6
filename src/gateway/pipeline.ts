// The path of a request, from top to bottom: authenticate, authorise, translate, call the host, translate back.
import { hasCode } from '../kube/errors.js';
import { badRequest, GatewayError, HostError, noSuchPath } from './errors.js';
import { objectIn, type HostResponse } from './host/caller.js';
import { authorize, withAllowedIdentity } from './request/authorize.js';
import { checkTarget } from './request/check-target.js';
import { toResourceRequest, type AuthenticatedRequest, type ResourceRequest } from './request/context.js';
import { bodyToGroup, respond, statusToGroup } from './request/translate-response.js';
import { updateCaches } from './request/update-caches.js';
import { handleCreate, handleUpdate } from './verbs/create-update.js';
import { handleDelete, handleDeleteCollection } from './verbs/delete.js';
import { serveDocument } from './verbs/documents.js';
import { handleGet } from './verbs/get.js';
import { handleList } from './verbs/list.js';
import { handlePatch } from './verbs/patch.js';
import { handleStream, isStream } from './verbs/stream.js';
import { handleWatch } from './verbs/watch.js';
import type { Verb } from './wire/request-info.js';

type Handler<Result> = (request: ResourceRequest) => Promise<Result>;

const HANDLERS: Record<Verb, Handler<void>> = {
  get: (request) => serveObject(request, handleGet),
  create: (request) => serveObject(request, handleCreate),
  update: (request) => serveObject(request, handleUpdate),
  patch: (request) => serveObject(request, handlePatch),
  delete: (request) => serveObject(request, handleDelete),
  // These translate many objects one by one, and so write the response themselves.
  list: handleList,
  watch: handleWatch,
  deletecollection: handleDeleteCollection,
};

export async function serveRequest(authenticated: AuthenticatedRequest): Promise<void> {
  const { info, hostState, caller } = authenticated;
  if (!info.target) return serveDocument(authenticated);
  // 1. Authenticate: the host must accept the token.
  await hostState.access.authenticate(caller);
  // 2. Authorise: choose the identity that the host will check, and keep the request inside its group.
  const request = await withAllowedIdentity(await toResourceRequest(authenticated, info.target));
  try {
    await checkTarget(request);
    await handlerFor(request)(request);
  } catch (error) {
    throw await errorToGroup(request, error);
  }
}

async function serveObject(request: ResourceRequest, translateAndCall: Handler<HostResponse>): Promise<void> {
  // 3 and 4. Translate the body and call the host. Each verb does this in its own way.
  const hostResponse = await translateAndCall(request);
  const body = objectIn(hostResponse);
  updateCaches(request, body);
  // 5. Translate back.
  respond(request, hostResponse, bodyToGroup(request, body));
}

function handlerFor({ target, isUpgrade, info: { verb } }: ResourceRequest): Handler<void> {
  if (isStream(target, isUpgrade)) return handleStream;
  if (isUpgrade) throw badRequest('only exec, attach, port-forward and proxies can upgrade a connection');
  if (target.tail.length > 0) throw noSuchPath();
  if (target.name === undefined && (verb === 'update' || verb === 'patch'))
    throw new GatewayError(405, `${verb} needs an object's name`);
  return HANDLERS[verb];
}

async function errorToGroup(request: ResourceRequest, error: unknown): Promise<unknown> {
  if (error instanceof HostError)
    return new HostError(error.code, error.message, statusToGroup(request, error.status));
  // The gateway's own errors may reveal what exists, so a caller that the host would deny gets a 403 instead.
  if (error instanceof GatewayError && !hasCode(error, 429, 503)) await authorize(request);
  return error;
}
