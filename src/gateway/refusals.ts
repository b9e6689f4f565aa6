import { ApiError, hasCode } from '../kube/errors.js';
import type { Status } from '../kube/types.js';

const REASONS: Record<number, string> = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  405: 'MethodNotAllowed',
  409: 'Conflict',
  410: 'Expired',
  413: 'RequestEntityTooLarge',
  415: 'UnsupportedMediaType',
  422: 'Invalid',
  429: 'TooManyRequests',
  503: 'ServiceUnavailable',
  504: 'Timeout',
};

export function failure(code: number, message: string, more: Status = {}): Status {
  const head = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure' };
  return { ...head, message, reason: REASONS[code], code, ...more };
}

/** The gateway's own refusal, in the group's names. */
export class Refusal extends ApiError {
  constructor(code: number, message: string, more?: Status) {
    super(code, message, failure(code, message, more));
  }
}

/** The host's refusal of the caller, still in the host's names. */
export class HostRefusal extends ApiError {}

function detailsOf(resource: string, name: string): Status['details'] {
  const [kind, ...group] = resource.split('.');
  return { name, kind, group: group.join('.') || undefined };
}

export function notFound(resource: string, name: string): Refusal {
  return new Refusal(404, `${resource} "${name}" not found`, { details: detailsOf(resource, name) });
}

export function noSuchPath(): Refusal {
  return new Refusal(404, 'the server could not find the requested resource');
}

export function alreadyExists(resource: string, name: string): Refusal {
  const more = { reason: 'AlreadyExists', details: detailsOf(resource, name) };
  return new Refusal(409, `${resource} "${name}" already exists`, more);
}

export function modifiedSince(resource: string, name: string): Refusal {
  const message = `${resource} "${name}": the object has been modified; read it again and retry`;
  return new Refusal(409, message, { details: detailsOf(resource, name) });
}

/** client-go knows this cause, and lists again without a version. */
export function fromTheFuture(asked: number, latest: string): Refusal {
  const causes = [{ reason: 'ResourceVersionTooLarge', message: 'Too large resource version' }];
  const message = `the resourceVersion ${asked} is later than the host's, ${latest}`;
  return new Refusal(504, message, { details: { causes, retryAfterSeconds: 1 } });
}

export function unavailable(message: string): Refusal {
  return new Refusal(503, message);
}

/** What the caller gets when one of the gateway's own calls fails. Its code, such as 401 or 404, is not the caller's. */
export function refusalFor(error: unknown): Refusal {
  if (!hasCode(error, 429)) return unavailable("the gateway could not complete the call to the group's host");
  const retryAfterSeconds = error.status.details?.retryAfterSeconds ?? 1;
  return new Refusal(429, "the group's host is throttling requests", { details: { retryAfterSeconds } });
}
