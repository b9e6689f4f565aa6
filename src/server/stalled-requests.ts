import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

export const SWEEP_MS = 250;
// Counted in sweeps and not by the clock, so that a pause of this process does not time out a client.
const SILENT_SWEEPS = 6;

interface Upload {
  request: IncomingMessage;
  response: ServerResponse;
  bytesRead: number;
  silentSweeps: number;
}

/** Answers 408 to a request whose body has stopped coming. A slow body that keeps coming is left alone. */
export function refuseStalledBodies(server: Server): void {
  const uploads = new Map<Socket, Upload>();
  server.on('request', (request, response) => {
    uploads.set(request.socket, { request, response, bytesRead: 0, silentSweeps: 0 });
  });
  const sweep = setInterval(() => {
    for (const [socket, upload] of uploads) {
      const { request, response } = upload;
      const isWaitingForUs = request.readableLength >= request.readableHighWaterMark;
      upload.silentSweeps =
        isWaitingForUs || socket.bytesRead > upload.bytesRead ? 0 : upload.silentSweeps + 1;
      upload.bytesRead = socket.bytesRead;
      if (request.complete || socket.destroyed) uploads.delete(socket);
      else if (upload.silentSweeps >= SILENT_SWEEPS) refuse(socket, response);
    }
  }, SWEEP_MS).unref();
  server.on('close', () => clearInterval(sweep));
}

function refuse(socket: Socket, response: ServerResponse): void {
  // Written to the socket directly, because the handler still holds the response and may use it.
  const reason = 'the request body stopped before its end\n';
  const head = `HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: ${reason.length}\r\n\r\n`;
  if (!response.headersSent) socket.write(head + reason);
  socket.destroySoon();
}
