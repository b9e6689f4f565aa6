import type { IncomingHttpHeaders } from 'node:http';
import type { Status } from './types.js';

/** A refusal in the Kubernetes API's terms. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly status: Status = {},
  ) {
    super(message);
  }
}

/** A server that throttles answers in plain text, and says only in a header when to try again. */
export function withRetryAfter(status: Status, headers: IncomingHttpHeaders): Status {
  const retryAfterSeconds = Number(headers['retry-after']);
  return retryAfterSeconds > 0 ? { ...status, details: { ...status.details, retryAfterSeconds } } : status;
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}
