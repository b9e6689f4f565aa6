// Reads the body of a hook call, within limits on memory.
import type { IncomingMessage } from 'node:http';
import { ApiError } from '../kube/errors.js';
import { readBody } from '../util/read-body.js';

const MIB = 2 ** 20;
// An object of 3 MiB, the most that an API server accepts, plus 2.5 KiB of status from each of 5,000 groups.
export const MAX_BODY_BYTES = 16 * MIB;
// Callers are anonymous, so the total size of all unfinished bodies is limited too.
const MAX_BUFFERED_BYTES = 128 * MIB;
// Nearly every real call is smaller than this. Such calls are accepted even when large ones have reached that total.
const SMALL_BODY_BYTES = 64 * 1024;

function checkBodySize(bytes: number): void {
  if (bytes > MAX_BODY_BYTES) throw new ApiError(413, `the body is larger than ${MAX_BODY_BYTES / MIB} MiB`);
}

/** One reader serves all of a server's requests. Unlike express's own, it rejects a body without waiting for its end. */
export function createBodyReader(): (request: IncomingMessage) => Promise<string> {
  let bufferedBytes = 0;
  return async (request) => {
    checkBodySize(Number(request.headers['content-length']));
    let size = 0;
    const checkLimits = (newSize: number): void => {
      bufferedBytes += newSize - size;
      size = newSize;
      checkBodySize(size);
      if (bufferedBytes > MAX_BUFFERED_BYTES && size > SMALL_BODY_BYTES)
        throw new ApiError(429, `calls under way hold more than ${MAX_BUFFERED_BYTES / MIB} MiB; try again`);
    };
    try {
      return (await readBody(request, checkLimits)).toString();
    } catch (error) {
      throw error instanceof ApiError
        ? error
        : new ApiError(400, 'the connection closed before the body ended');
    } finally {
      bufferedBytes -= size;
    }
  };
}
