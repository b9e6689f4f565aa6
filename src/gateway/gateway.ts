import type { IncomingMessage, RequestListener } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Fleet } from '../groups/fleet.js';
import type { Signals } from '../kube/signals.js';

export interface Gateway {
  request: RequestListener;
  upgrade: (request: IncomingMessage, socket: Duplex, head: Buffer) => void;
  /** Ends watches and other open-ended streams, so that their clients move to another replica. */
  endStreams: () => void;
}

export function createGateway(fleet: Fleet, { log }: Signals): Gateway {
  log.warn({ groups: fleet.groups.size }, 'the gateway is not built yet');
  return {
    request: (_request, response) => response.writeHead(501).end(),
    upgrade: (_request, socket) => socket.destroy(),
    endStreams: () => undefined,
  };
}
