import type { IncomingMessage } from 'node:http';
import { ApiError } from '../kube/errors.js';

const MIB = 2 ** 20;
// An object of 3 MiB, the most that an API server takes, and 2.5 KiB of status or refusal from each of 5,000 groups.
export const MAX_BODY_BYTES = 16 * MIB;
// Callers are anonymous, so what all their unfinished bodies may hold together is limited too.
const MAX_HELD_BYTES = 128 * MIB;
// Nearly every real call is smaller, and still passes when large ones have used up that room.
const SMALL_BODY_BYTES = 64 * 1024;

const tooLarge = (): ApiError => new ApiError(413, `the body is larger than ${MAX_BODY_BYTES / MIB} MiB`);

/** Reads the bodies of one server's requests. Unlike express's own readers, it refuses without awaiting the end. */
export function bodyReader(): (request: IncomingMessage) => Promise<string> {
  let held = 0;
  return (request) =>
    new Promise((resolve, reject) => {
      if (Number(request.headers['content-length']) > MAX_BODY_BYTES) throw tooLarge();
      let chunks: Buffer[] = [];
      let size = 0;
      const release = (): void => {
        request.off('data', take);
        held -= size;
        [chunks, size] = [[], 0];
      };
      const refuse = (error: Error): void => {
        release();
        reject(error);
      };
      function take(chunk: Buffer): void {
        chunks.push(chunk);
        size += chunk.length;
        held += chunk.length;
        if (size > MAX_BODY_BYTES) refuse(tooLarge());
        else if (held > MAX_HELD_BYTES && size > SMALL_BODY_BYTES)
          refuse(new ApiError(429, `calls under way hold more than ${MAX_HELD_BYTES / MIB} MiB; try again`));
      }
      request.on('data', take);
      request.on('error', () => refuse(new ApiError(400, 'the connection closed before the body ended')));
      request.on('end', () => {
        resolve((chunks.length > 1 ? Buffer.concat(chunks) : (chunks[0] ?? '')).toString());
        release();
      });
    });
}
