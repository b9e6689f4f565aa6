import { sleep } from '../../src/util/waiting.js';
import { eventually } from './eventually.js';
import type { Lab } from './lab.js';
import { Relay } from './relay.js';
import { freePorts, type Service } from './service.js';

/** Two replicas, on 127.0.0.2 and 127.0.0.3, behind 127.0.0.1 as behind a Service that follows /readyz. */
export class Replicas {
  all: Service[] = [];
  /** Where callers reach them, with a Service's `ports` and `groupUrl`. */
  front: Service;
  certDir: string;
  gatewayRelay: Relay;
  readonly #ready = new Set<Service>();
  #terminating: Service;

  static async start(lab: Lab) {
    const replicas = new Replicas();
    replicas.certDir = await lab.sandbox.newCertDir('replicas');
    const flags = { 'cert-dir': replicas.certDir };
    const ports = await freePorts();
    const relayOf = (port: number) =>
      Relay.start(lab.sandbox, port, () =>
        [...replicas.#ready].map(({ address }) => ({ host: address, port })),
      );
    await relayOf(ports.webhook);
    await relayOf(ports.estimator);
    replicas.gatewayRelay = await relayOf(ports.gateway);
    const stop = new AbortController();
    lab.sandbox.onStop(() => stop.abort());
    void replicas.#followReadiness(stop.signal);
    for (const address of ['127.0.0.2', '127.0.0.3']) {
      replicas.all.push(await lab.startService({ name: `edgegroups-${address}`, address, ports, flags }));
    }
    replicas.front = Object.create(replicas.all[0], { address: { value: '127.0.0.1' } });
    await replicas.untilAllServe();
    return replicas;
  }

  /** Stops a replica as Kubernetes does with the chart's pods: out of the Service first, then SIGTERM. */
  async terminate(replica: Service) {
    this.#terminating = replica;
    this.#ready.delete(replica);
    const code = await replica.daemon.stop('SIGTERM');
    this.#terminating = undefined;
    return code;
  }

  leader() {
    return eventually('a leader', async () => {
      for (const it of this.all) if (it.daemon.isRunning && (await it.metric('edgegroups_leader'))) return it;
    });
  }

  untilAllServe() {
    return eventually('both replicas to serve', () => this.#ready.size === this.all.length);
  }

  async #followReadiness(signal: AbortSignal) {
    while (await sleep(100, signal)) {
      for (const replica of this.all) {
        const answer = await replica.probe('/readyz').catch(() => undefined);
        await answer?.text().catch(() => undefined);
        this.#ready[answer?.ok && replica !== this.#terminating ? 'add' : 'delete'](replica);
      }
    }
  }
}
