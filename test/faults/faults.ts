// What can go wrong around two replicas. The quick run and the run on real Karmada share these.
import { writeCertDir } from '../../src/cli/x509.js';
import { CLUSTERS, SECRETS } from '../../src/kube/resources.js';
import { sleep } from '../../src/util/waiting.js';
import type { ControlPlane } from '../harness/control-plane.js';
import { eventually } from '../harness/eventually.js';
import type { Lab } from '../harness/lab.js';
import { Relay } from '../harness/relay.js';
import { Replicas } from '../harness/replicas.js';
import { freePort } from '../harness/sandbox.js';

async function compact({ etcdUrl }: ControlPlane) {
  const call = async (path: string, body: object) => {
    const answer = await fetch(`${etcdUrl}/v3/kv/${path}`, { method: 'POST', body: JSON.stringify(body) });
    if (!answer.ok) throw new Error(await answer.text());
    return answer.json();
  };
  const { header } = await call('range', { key: btoa('any') });
  await call('compaction', { revision: header.revision, physical: true });
}

export class Faults {
  private constructor(
    private readonly lab: Lab,
    readonly replicas: Replicas,
    private readonly hostRelay: Relay,
  ) {}

  /** Puts a relay between the host and its callers, and starts the replicas. */
  static async prepare(lab: Lab) {
    const port = await freePort();
    const relay = await Relay.start(lab.sandbox, port, () => [
      { host: '127.0.0.1', port: Number(new URL(lab.host.url).port) },
    ]);
    await lab.karmada.client.patch(
      CLUSTERS,
      { name: 'edge' },
      { spec: { apiEndpoint: `https://127.0.0.1:${port}` } },
    );
    return new Faults(lab, await Replicas.start(lab), relay);
  }

  async killLeader() {
    const leader = await this.replicas.leader();
    await leader.daemon.stop('SIGKILL');
    await this.replicas.leader();
    await leader.restart();
  }

  async restartInTurn() {
    for (const replica of this.replicas.all) {
      const code = await this.replicas.terminate(replica);
      if (code !== 0) throw new Error(`a replica exited with ${code} on SIGTERM`);
      await replica.restart();
      await this.replicas.untilAllServe();
    }
  }

  async stopAll(ms: number) {
    for (const { daemon } of this.replicas.all) await daemon.stop('SIGKILL');
    await sleep(ms);
    await Promise.all(this.replicas.all.map((replica) => replica.restart()));
  }

  restartHost() {
    return this.lab.host.restartApiServer();
  }

  restartKarmada() {
    return this.lab.karmada.restartApiServer();
  }

  /** The replicas sleep through a compaction and a restart, so that the version they would resume from is gone. */
  async compactEtcd() {
    const signal = (name: NodeJS.Signals) =>
      this.replicas.all.forEach(({ daemon }) => daemon.child.kill(name));
    signal('SIGSTOP');
    await sleep(1000);
    await Promise.all([compact(this.lab.host), compact(this.lab.karmada)]);
    await this.restartHost();
    signal('SIGCONT');
  }

  silenceWatches() {
    this.hostRelay.silence();
  }

  async rotateCertificate() {
    const { sandbox } = this.lab;
    const before = this.replicas.all.map(({ daemon }) => daemon.log().length);
    await writeCertDir(this.replicas.certDir, sandbox.ca.cert, await sandbox.ca.issue('CN=renewed'));
    await eventually('both to reload', () =>
      this.replicas.all.every(({ daemon }, i) =>
        daemon.log().includes('reloaded the certificates', before[i]),
      ),
    );
  }

  /** Gives Karmada a new token for the host, and revokes the old one as soon as the groups have the new. */
  async rotateToken(groups: string[]) {
    const { lab } = this;
    const [, , namespace, account] = JSON.parse(
      Buffer.from(lab.hostToken.split('.')[1], 'base64url').toString(),
    ).sub.split(':');
    lab.hostToken = await lab.host.tokenFor('rotated', 'cluster-admin');
    await lab.karmada.client.patch(
      SECRETS,
      { namespace: 'karmada-cluster', name: 'edge' },
      { stringData: { token: lab.hostToken } },
    );
    for (const name of groups) {
      const { spec } = await lab.karmada.client.get(CLUSTERS, { name });
      await eventually(
        `the token of ${name}`,
        async () =>
          atob((await lab.karmada.client.get(SECRETS, spec.secretRef)).data.token) === lab.hostToken,
      );
    }
    await lab.host.kubectl('delete', 'serviceaccount', account, '-n', namespace);
  }
}
