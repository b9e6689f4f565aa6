// Writing the gateway's responses.
import type { ServerResponse } from 'node:http';
import { JSON_TYPE, jsonPayload } from './bodies.js';

// For as long as it is open, a TLS connection keeps buffers as large as its largest write.
export const BYTES_PER_WRITE = 48 * 2 ** 10;

export function sendBytes(response: ServerResponse, code: number, body: Buffer, headers = {}): void {
  response
    .writeHead(code, { 'content-type': JSON_TYPE, 'content-length': body.length, ...headers })
    .end(body);
}

export function sendJson(response: ServerResponse, code: number, value: unknown, headers = {}): void {
  sendBytes(response, code, jsonPayload(value).bytes, headers);
}

/** Joins the chunks from `start` on into one write of about BYTES_PER_WRITE. The next write starts at `end`. */
export function nextWrite(chunks: readonly Buffer[], start: number): { bytes: Buffer; end: number } {
  let end = start;
  let size = 0;
  for (let chunk = chunks[end]; chunk && size < BYTES_PER_WRITE; chunk = chunks[++end]) size += chunk.length;
  return { bytes: Buffer.concat(chunks.slice(start, end), size), end };
}
