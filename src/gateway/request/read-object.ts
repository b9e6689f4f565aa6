// Reads the object in a request's body, and checks it against the path.
import type { ApiObject } from '../../kube/objects.js';
import { badRequest } from '../errors.js';
import { protobufMessageOf } from '../translate/protobuf-messages.js';
import { asObject, parseBody, readPayload, type Body } from '../wire/bodies.js';
import type { ResourceRequest } from './context.js';

// The body of a write to these is the whole object. `undefined` is the resource itself.
const WHOLE_OBJECT_SUBRESOURCES = new Set([
  undefined,
  'status',
  'finalize',
  'ephemeralcontainers',
  'resize',
  'approval',
]);

export function takesWholeObject({ target, view }: ResourceRequest): boolean {
  return (
    WHOLE_OBJECT_SUBRESOURCES.has(target.subresource) &&
    target.resource !== 'bindings' &&
    view.scope !== 'review'
  );
}

/** Rejects an object whose name or namespace differs from the path's. */
export function checkMatchesPath({ target }: ResourceRequest, object: ApiObject): ApiObject {
  const { name, namespace } = object.metadata;
  if (target.namespace !== undefined && (namespace ?? target.namespace) !== target.namespace)
    throw badRequest(
      `the object's namespace "${namespace ?? ''}" is not "${target.namespace}", as in the path`,
    );
  if (target.name === undefined || !WHOLE_OBJECT_SUBRESOURCES.has(target.subresource)) return object;
  if (name !== target.name)
    throw badRequest(`the object's name "${name ?? ''}" is not "${target.name}", as in the path`);
  return object;
}

export async function readObject(request: ResourceRequest): Promise<Body<ApiObject>> {
  const { resource, subresource } = request.target;
  const message = protobufMessageOf(
    WHOLE_OBJECT_SUBRESOURCES.has(subresource) ? resource : `${resource}/${subresource ?? ''}`,
  );
  const { value, encode } = parseBody(await readPayload(request.incoming), message);
  return { value: checkMatchesPath(request, asObject(value)), encode };
}
