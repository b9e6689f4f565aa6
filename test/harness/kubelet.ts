// The part of a kubelet that an API server calls: logs, exec, attach and port-forward.
import type { Duplex } from 'node:stream';
import { constants, deflateRawSync, deflateSync } from 'node:zlib';
import { listenOnLoopback } from './loopback.js';
import type { Sandbox } from './sandbox.js';

const [SYN_STREAM, SYN_REPLY, PING, FIN] = [1, 2, 6, 1];

function frame(firstWord: number, flags: number, payload: Buffer) {
  const head = Buffer.alloc(8);
  head.writeUInt32BE(firstWord);
  head.writeUInt32BE(flags * 2 ** 24 + payload.length, 4);
  return Buffer.concat([head, payload]);
}

/** As much of SPDY as these calls need. A client opens its streams in a fixed order, so headers go unread. */
function speakSpdy(
  socket: Duplex,
  on: { open(ids: number[]): void; data(id: number, data: Buffer, isLast: boolean): void },
) {
  const ids: number[] = [];
  const control = (type: number, payload: Buffer) => socket.write(frame(0x80030000 + type, 0, payload));
  let unread = Buffer.alloc(0);
  socket.on('data', (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 8 && unread.length >= 8 + unread.readUIntBE(5, 3)) {
      const [word, flags, payload] = [
        unread.readUInt32BE(),
        unread[4],
        unread.subarray(8, 8 + unread.readUIntBE(5, 3)),
      ];
      unread = unread.subarray(8 + payload.length);
      if (word < 2 ** 31) on.data(word, payload, (flags & FIN) !== 0);
      else if ((word & 0xffff) === PING) control(PING, payload);
      else if ((word & 0xffff) === SYN_STREAM) {
        // All of a connection's header blocks are one zlib stream.
        const deflate = ids.length === 0 ? deflateSync : deflateRawSync;
        const noHeaders = deflate(Buffer.alloc(4), { finishFlush: constants.Z_SYNC_FLUSH });
        control(SYN_REPLY, Buffer.concat([payload.subarray(0, 4), noHeaders]));
        ids.push(payload.readUInt32BE());
        on.open(ids);
      }
    }
  });
  return (id: number, data: string | Buffer, isLast = false) =>
    socket.write(frame(id, isLast ? FIN : 0, Buffer.from(data)));
}

function runCommand(socket: Duplex, url: URL) {
  const [, verb, namespace, pod] = url.pathname.split('/');
  const names = ['status', ...['input', 'output', 'error'].filter((it) => url.searchParams.get(it) === '1')];
  let streams: Record<string, number>;
  const finish = () => {
    send(streams.status, JSON.stringify({ metadata: {}, status: 'Success' }));
    for (const id of Object.values(streams)) send(id, '', true);
  };
  const send = speakSpdy(socket, {
    open(ids) {
      if (ids.length < names.length) return;
      streams = Object.fromEntries(names.map((name, index) => [name, ids[index]]));
      send(
        streams.output,
        `${[verb, ...url.searchParams.getAll('command')].join(' ')} in ${namespace}/${pod}\n`,
      );
      if (!streams.input) finish();
    },
    data(id, data, isLast) {
      if (id !== streams?.input) return;
      if (data.length > 0) send(streams.output, data);
      if (isLast) finish();
    },
  });
}

function echoPort(socket: Duplex) {
  const send = speakSpdy(socket, { open() {}, data: (id, data, isLast) => send(id, data, isLast) });
}

/**
 * Returns the status that makes a node use this kubelet: `addNode(host, name, labels, { status })`.
 * - A log is "log of <namespace>/<pod>", in the host's names. When followed, it stays open.
 * - A command prints "exec <command> in <namespace>/<pod>", and then its input. Attach does likewise.
 * - A forwarded port echoes.
 */
export async function startKubelet(sandbox: Sandbox) {
  const { server, port } = await listenOnLoopback(sandbox, (request, response) => {
    const url = new URL(request.url, 'https://kubelet');
    const [, what, namespace, pod] = url.pathname.split('/');
    if (what !== 'containerLogs') return void response.writeHead(404).end();
    response.write(`log of ${namespace}/${pod}\n`);
    if (url.searchParams.get('follow') !== 'true') response.end();
  });
  server.on('upgrade', (request, socket) => {
    const url = new URL(request.url, 'https://kubelet');
    const isForward = url.pathname.startsWith('/portForward/');
    const protocol = isForward ? 'portforward.k8s.io' : 'v4.channel.k8s.io';
    sandbox.onStop(() => void socket.destroy());
    socket.on('error', () => socket.destroy()).on('end', () => socket.end());
    socket.write(
      `HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\nX-Stream-Protocol-Version: ${protocol}\r\n\r\n`,
    );
    if (isForward) echoPort(socket);
    else runCommand(socket, url);
  });
  return {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: port } },
  };
}
