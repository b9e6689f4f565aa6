// The errors that the gateway sends, as Kubernetes Status objects.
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

export function failureStatus(code: number, message: string, more: Status = {}): Status {
  const head = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure' };
  return { ...head, message, reason: REASONS[code], code, ...more };
}

/** An error that the gateway itself raises. It uses the group's names. */
export class GatewayError extends ApiError {
  constructor(code: number, message: string, more?: Status) {
    super(code, message, failureStatus(code, message, more));
  }
}

/** The host's error response to the caller. It still uses the host's names. */
export class HostError extends ApiError {}

interface ObjectName {
  resource: string;
  name?: string | undefined;
}

function objectError(
  code: number,
  { resource, name = '' }: ObjectName,
  suffix: string,
  more?: Status,
): GatewayError {
  const [kind, ...group] = resource.split('.');
  const details = { name, kind, group: group.join('.') || undefined };
  return new GatewayError(code, `${resource} "${name}"${suffix}`, { ...more, details });
}

export function notFound(object: ObjectName): GatewayError {
  return objectError(404, object, ' not found');
}

export function alreadyExists(object: ObjectName): GatewayError {
  return objectError(409, object, ' already exists', { reason: 'AlreadyExists' });
}

export function versionConflict(object: ObjectName): GatewayError {
  return objectError(409, object, ': the object has been modified; read it again and retry');
}

export function badRequest(message: string): GatewayError {
  return new GatewayError(400, message);
}

export function forbidden(message: string): GatewayError {
  return new GatewayError(403, message);
}

export function noSuchPath(): GatewayError {
  return new GatewayError(404, 'the server could not find the requested resource');
}

/** client-go recognises this cause, and lists again without a resourceVersion. */
export function resourceVersionTooLarge(requested: number, latest: string): GatewayError {
  const causes = [{ reason: 'ResourceVersionTooLarge', message: 'Too large resource version' }];
  const message = `the resourceVersion ${requested} is later than the host's, ${latest}`;
  return new GatewayError(504, message, { details: { causes, retryAfterSeconds: 1 } });
}

export function unavailable(message: string): GatewayError {
  return new GatewayError(503, message);
}

/**
 * The response when a call with the gateway's own credentials fails. That call's 401 or 404 would mislead the caller.
 */
export function toGatewayError(error: unknown): GatewayError {
  if (!hasCode(error, 429)) return unavailable("the gateway could not complete the call to the group's host");
  const retryAfterSeconds = error.status.details?.retryAfterSeconds ?? 1;
  return new GatewayError(429, "the group's host is throttling requests", { details: { retryAfterSeconds } });
}
