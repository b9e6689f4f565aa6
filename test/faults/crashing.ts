import { once } from 'node:events';
import { createServer, request as forward } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { LEASES } from '../../src/kube/leader-election.js';
import { CLUSTERS } from '../../src/kube/resources.js';
import { Api } from '../harness/api.js';
import { eventually } from '../harness/eventually.js';
import type { Lab } from '../harness/lab.js';
import type { Service } from '../harness/service.js';

// Writes that each start repeats, or that change no state.
const NOT_A_STEP =
  /\/(leases|events|customresourcedefinitions|resourceinterpreterwebhookconfigurations|\w+reviews)\b|dryRun/;
// Changes no state either. It only makes Karmada call the gateway again.
const RETRIES_A_WORK = /^PATCH \S+\/works\/.*suspendDispatching/;

/** Runs the service behind proxies that kill it the moment that an API server has taken one of its writes. */
export class CrashingService {
  service: Service;
  /** The writes after which it was killed. */
  steps: string[] = [];
  #isArmed = false;
  #isDead = false;
  #turn: Promise<unknown> = Promise.resolve();

  private constructor(private readonly lab: Lab) {}

  static async start(lab: Lab) {
    const crashing = new CrashingService(lab);
    const token = await lab.karmada.tokenFor('crashing', 'cluster-admin');
    const { kubeconfig } = new Api(lab.sandbox, 'proxied', await crashing.#proxyTo(lab.karmada.url), {
      token,
    });
    await lab.karmada.client.patch(
      CLUSTERS,
      { name: 'edge' },
      { spec: { apiEndpoint: await crashing.#proxyTo(lab.host.url) } },
    );
    lab.service = crashing.service = await lab.startService({ flags: { kubeconfig } });
    await eventually('the hooks', () =>
      lab.karmada.get('resourceinterpreterwebhookconfigurations', 'edgegroups'),
    );
    return crashing;
  }

  /** Lets each life of the service make one new write, until `isDone`. Returns the writes. */
  async stepThrough(begin: () => unknown, isDone: () => Promise<unknown>) {
    this.steps = [];
    this.#isArmed = true;
    await begin();
    while (
      (await eventually(
        'the next step',
        async () => (this.#isDead ? 'crashed' : (await isDone()) && 'done'),
        120,
      )) === 'crashed'
    ) {
      await this.#revive();
    }
    this.#isArmed = false;
    await this.#turn;
    if (this.#isDead) await this.#revive();
    await this.service.untilReady();
    return this.steps;
  }

  async #revive() {
    await this.service.daemon.stop();
    // Spares the test the wait for the dead leader's Lease.
    await this.lab.karmada.client.remove(LEASES, { namespace: 'karmada-system', name: 'edgegroups' });
    this.#isDead = false;
    this.service.daemon.start();
  }

  async #proxyTo(target: string) {
    const { ca } = this.lab.sandbox;
    const server = createServer(await ca.issue('CN=proxy'), async (request, response) => {
      const { method, url, headers } = request;
      const body = await buffer(request).catch(() => undefined);
      const send = async () => {
        const outgoing = forward(target + url, { method, headers, ca: ca.cert }).end(body);
        response.on('close', () => outgoing.on('error', () => {}).destroy());
        return (await once(outgoing, 'response'))[0];
      };
      const reply = (answer) => {
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.on('error', () => response.destroy()).pipe(response);
      };
      const step = `${method} ${url} ${body?.toString().replace(/\d{4}-[\d:T.-]+Z|"resourceVersion":"\d+"/g, '')}`;
      const isStep =
        this.#isArmed &&
        method !== 'GET' &&
        headers['user-agent'] === 'edgegroups' &&
        !NOT_A_STEP.test(url) &&
        !RETRIES_A_WORK.test(step);
      const isRepeat =
        /\/(serviceaccounts|namespaces|(cluster)?role(binding)?s)\/(edgegroups|karmada-cluster)\?/.test(
          url,
        ) || this.steps.includes(step);
      if (!isStep || isRepeat) return send().then(reply, () => response.destroy());
      // One at a time, so that no second write slips in beside the one that kills.
      this.#turn = this.#turn
        .then(async () => {
          if (this.#isDead || response.destroyed) return response.destroy();
          const answer = await send();
          if (answer.statusCode >= 300) return reply(answer);
          this.steps.push(step);
          await this.service.daemon.stop('SIGKILL');
          this.#isDead = true;
        })
        .catch(() => response.destroy());
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    this.lab.sandbox.onStop(() => server.close().closeAllConnections());
    return `https://127.0.0.1:${server.address().port}`;
  }
}

/** Everything of a group that is in Karmada or on the host, as "Kind name". */
export async function tracesOf(lab: Lab, group: string) {
  const lists = await Promise.all([
    ...[
      '/apis/edgegroups.dev/v1alpha1/nodegroups',
      '/apis/cluster.karmada.io/v1alpha1/clusters',
      '/api/v1/secrets',
      '/api/v1/services',
    ].map((path) => lab.karmada.read(path)),
    ...['/api/v1/nodes', '/api/v1/namespaces', '/apis/rbac.authorization.k8s.io/v1/clusterroles'].map(
      (path) => lab.host.read(path),
    ),
  ]);
  const isOfGroup = ({ metadata: { name, labels = {} } }) =>
    name === group || labels['edgegroups.dev/group'] === group || `group.edgegroups.dev/${group}` in labels;
  return lists.flatMap(({ kind, items }) =>
    items.filter(isOfGroup).map(({ metadata }) => `${kind.replace(/List$/, '')} ${metadata.name}`),
  );
}
