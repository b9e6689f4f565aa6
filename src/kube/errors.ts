import type { IncomingHttpHeaders } from 'node:http';
import type { Status } from './types.js';

/** An error with an HTTP status code and a Kubernetes Status. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly status: Status = {},
  ) {
    super(message);
  }
}

/** A throttled response is plain text, and has its retry delay only in a header. This copies it into the Status. */
export function withRetryAfter(status: Status, headers: IncomingHttpHeaders): Status {
  const retryAfterSeconds = Number(headers['retry-after']);
  return retryAfterSeconds > 0 ? { ...status, details: { ...status.details, retryAfterSeconds } } : status;
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}
