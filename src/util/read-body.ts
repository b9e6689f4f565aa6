import type { IncomingMessage } from 'node:http';

/**
 * Reads the body of a request or a response. `checkSize` gets the size so far after each chunk. If it throws, the
 * promise is rejected at once and the rest is discarded, so that the caller can still send an answer.
 */
export function readBody(message: IncomingMessage, checkSize?: (bytes: number) => void): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (message.destroyed) throw message.errored ?? new Error('the connection has closed');
    const chunks: Buffer[] = [];
    let size = 0;
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      try {
        checkSize?.((size += chunk.length));
      } catch (error) {
        message.off('data', onData);
        chunks.length = 0;
        reject(error instanceof Error ? error : new Error(String(error)));
      }
    };
    message.on('data', onData).on('error', reject);
    message.on('end', () => resolve(Buffer.concat(chunks)));
  });
}
