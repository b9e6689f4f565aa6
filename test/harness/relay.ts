import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import type { Sandbox } from './sandbox.js';

/** A TCP relay on loopback. Like a Kubernetes Service, it gives each new connection to one of its targets. */
export class Relay {
  readonly #pairs = new Set<[Socket, Socket]>();
  #turn = 0;

  static async start(sandbox: Sandbox, port: number, targets: () => { host: string; port: number }[]) {
    const relay = new Relay();
    const server = createServer({ noDelay: true }, (near) => relay.#connect(near, targets()));
    await once(server.listen(port, '127.0.0.1'), 'listening');
    sandbox.onStop(() => {
      server.close();
      for (const pair of relay.#pairs) pair.forEach((socket) => socket.destroy());
    });
    return relay;
  }

  /** The connections that are open now stay open, and carry nothing more: a firewall that has forgotten them. */
  silence() {
    for (const pair of this.#pairs) pair.forEach((socket) => socket.unpipe().resume());
  }

  /** Like `silence`, but a caller is cut off when it speaks again. A stream stays silent for 15 s, as until a keep-alive. */
  silenceStreams() {
    this.silence();
    for (const [near] of this.#pairs) {
      const cut = () => near.destroyed || near.resetAndDestroy();
      near.once('data', cut);
      setTimeout(cut, 15_000).unref();
    }
  }

  #connect(near: Socket, targets: { host: string; port: number }[]) {
    if (targets.length === 0) return near.resetAndDestroy();
    const far = connect({ ...targets[this.#turn++ % targets.length], noDelay: true });
    const pair: [Socket, Socket] = [near, far];
    this.#pairs.add(pair);
    near.pipe(far).pipe(near);
    for (const socket of pair) socket.on('error', () => pair.forEach((it) => it.destroy()));
    near.on('close', () => (far.destroy(), this.#pairs.delete(pair)));
  }
}
