// `edgegroups serve` on a simulated host, with a real API server for Karmada's objects, and the calls
// that Karmada would keep making: a watch of nodes and of pods for each group, and a stream of requests.
import { setPriority } from 'node:os';
import { join } from 'node:path';
import { NODE_GROUPS } from '../../src/api/node-group.js';
import { callHook } from '../../src/cli/hook-client.js';
import { EstimatorClient } from '../../src/estimator/client.js';
import { Client } from '../../src/kube/client.js';
import { CLUSTERS, resource } from '../../src/kube/resources.js';
import { sleep } from '../../src/util/waiting.js';
import { registerHost, startBareKarmada } from '../../test/harness/bare-karmada.js';
import { eventually } from '../../test/harness/eventually.js';
import { deployment, namespace, nodeGroup } from '../../test/harness/manifests.js';
import { freePort, Sandbox, type Daemon } from '../../test/harness/sandbox.js';
import { Service } from '../../test/harness/service.js';
import { drive, millisecondsFor, seeded } from '../measure.js';
import { groupName } from './fleet-objects.js';

const DEPLOYMENTS = resource('apps/v1', 'Deployment', 'deployments');
const WORKLOADS = 20;
// Each interface is called this often, whatever the others do.
const CALL_EVERY_MS = 10;

export type Latencies = Record<'interpreter' | 'estimator' | 'gateway', number[]>;

export class Simulation {
  service: Service;
  sandbox: Sandbox;
  #failedCalls = 0;
  #watchers: Daemon;
  #host: Client;
  readonly #random = seeded(5);

  private constructor(readonly groups: number) {}

  /** One pod event a second for each group. */
  static async start(groups: number) {
    const simulation = new Simulation(groups);
    const sandbox = (simulation.sandbox = await Sandbox.create());
    const karmada = await startBareKarmada(sandbox);
    const port = await freePort();
    const daemon = simulation.#startBehind('simulated-host', {
      port,
      churn: groups,
      'cert-dir': sandbox.certDir,
    });
    simulation.#host = simulation.#clientOf(`https://127.0.0.1:${port}`);
    await daemon.until(() => simulation.#host.text({ path: '/readyz' }));
    await registerHost(karmada, 'edge', `https://127.0.0.1:${port}`, 'any');
    await karmada.apply(namespace('shop'));
    await drive(WORKLOADS, 4, (i) => karmada.client.create(DEPLOYMENTS, simulation.#workload(i)));

    simulation.service = await Service.start(sandbox, { flags: { kubeconfig: karmada.kubeconfig } });
    await drive(groups, 8, (i) => karmada.client.create(NODE_GROUPS, nodeGroup(groupName(i))));
    await eventually('every Cluster', async () => (await karmada.client.list(CLUSTERS)).length > groups, 600);
    return simulation;
  }

  get failures() {
    return this.#failedCalls + this.#watchers.log().split('failed:').length - 1;
  }

  async watchAll() {
    const gateway = `https://127.0.0.1:${this.service.ports.gateway}`;
    this.#watchers = this.#startBehind('watchers', { gateway, ca: this.sandbox.path('pki/ca.crt') });
    await this.#watchers.until(() => this.#watchers.log().includes('watching'));
  }

  /** Calls each interface until `done` settles, and returns the milliseconds that each call took. */
  async callUntil(done: Promise<unknown>): Promise<Latencies> {
    const { sandbox, service } = this;
    const [hooks, gateway] = [this.#clientOf(`https://127.0.0.1:${service.ports.webhook}`), this.#gateway()];
    const estimator = new EstimatorClient(`localhost:${service.ports.estimator}`, {
      ca: sandbox.ca.cert,
      ...sandbox.admin,
    });
    const any = (count: number) => Math.floor(this.#random() * count);
    const calls = {
      interpreter: () => callHook(hooks, 'InterpretReplica', this.#workload(any(WORKLOADS))),
      gateway: () =>
        gateway.text({
          path: `/groups/${groupName(any(this.groups))}/api/v1/pods`,
          query: { resourceVersion: 0, labelSelector: `app=app-${any(20)}` },
        }),
      estimator: async () => {
        const { kind, metadata, spec } = this.#workload(any(WORKLOADS));
        const replicaRequirements = { resourceRequest: spec.template.spec.containers[0].resources.requests };
        const request = { cluster: groupName(any(this.groups)), replicaRequirements };
        if ((await estimator.maxAvailableReplicas(request, { kind, ...metadata })) <= 0)
          throw new Error('no estimate');
      },
    };
    const stop = new AbortController();
    void done.finally(() => stop.abort());
    const times = await Promise.all(
      Object.entries(calls).map(async ([name, call]) => {
        await call();
        // Calls do not wait for each other, so a stall counts against all that it would hold up.
        const pending = [];
        while (await sleep(CALL_EVERY_MS, stop.signal))
          pending.push(millisecondsFor(() => call().catch(() => this.#failedCalls++)));
        return [name, await Promise.all(pending)];
      }),
    );
    for (const client of [hooks, gateway, estimator]) client.close();
    return Object.fromEntries(times);
  }

  /** Makes the service list everything again, and settles when it has. */
  async relist() {
    await this.#host.text({ method: 'POST', path: '/expire' });
    await sleep(500);
    await eventually(
      'the new list',
      async () => (await this.#host.json<{ podWatches: number }>({ path: '/readyz' })).podWatches,
      600,
    );
    // Its clients list again in turn.
    await sleep(10_000);
  }

  stop() {
    return this.sandbox.stop();
  }

  /** The host and Karmada would have machines of their own, so here they yield the CPU to what is measured. */
  #startBehind(name: string, flags: object) {
    const command = [process.execPath, '--import=tsx', join(import.meta.dirname, `${name}.ts`)];
    const daemon = this.sandbox.start(name, command, { groups: this.groups, ...flags });
    setPriority(daemon.pid, 10);
    return daemon;
  }

  #workload(index: number) {
    return deployment('shop', `app-${index}`, { cpu: `${100 + 10 * index}m` });
  }

  #gateway() {
    return this.#clientOf(`https://127.0.0.1:${this.service.ports.gateway}`);
  }

  #clientOf(server: string) {
    const endpoint = {
      route: { server, ca: this.sandbox.ca.cert },
      headers: { authorization: 'Bearer any' },
    };
    const client = new Client(() => endpoint);
    this.sandbox.onStop(() => client.close());
    return client;
  }
}
