import { cpSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { ControlPlane } from './control-plane.js';
import { karmadaProgram, karmadaSource } from './programs.js';
import { freePort, output, type Daemon, type Sandbox } from './sandbox.js';

type Flags = Record<string, unknown>;

export interface KarmadaOptions {
  /** Sets the flags that docs/offline-sites.md asks for. All else runs on Karmada's defaults. */
  failover?: boolean;
  controllerManagerFlags?: Flags;
  schedulerFlags?: Flags;
}

/** Unmodified Karmada from KARMADA_BIN, as plain processes on loopback. */
export class Karmada {
  /** By program name without "karmada-", such as `controller-manager`. */
  readonly daemons: Record<string, Daemon> = {};
  schedulerMetricsPort: number;

  private constructor(
    private readonly sandbox: Sandbox,
    readonly api: ControlPlane,
  ) {}

  static async start(sandbox: Sandbox, options: KarmadaOptions = {}) {
    const api = await ControlPlane.start(sandbox, 'karmada', {
      controllers: 'namespace,garbagecollector,clusterrole-aggregation',
      apiServerFlags: { 'disable-admission-plugins': 'StorageObjectInUseProtection,ServiceAccount' },
    });
    const karmada = new Karmada(sandbox, api);
    await karmada.#startApis(options);
    await karmada.startComponent('controller-manager', {
      'leader-elect': false,
      ...(options.failover && { 'feature-gates': 'Failover=true', 'enable-no-execute-taint-eviction': true }),
      ...options.controllerManagerFlags,
    });
    karmada.schedulerMetricsPort = await freePort();
    await karmada.startComponent('scheduler', {
      'leader-elect': false,
      'metrics-bind-address': `127.0.0.1:${karmada.schedulerMetricsPort}`,
      'enable-scheduler-estimator': true,
      ...karmada.estimatorClientFlags(),
      ...options.schedulerFlags,
    });
    return karmada;
  }

  /** How the scheduler and the descheduler prove themselves to an estimator. */
  estimatorClientFlags() {
    return {
      'scheduler-estimator-ca-file': this.sandbox.path('pki/ca.crt'),
      'scheduler-estimator-cert-file': this.sandbox.path('admin.crt'),
      'scheduler-estimator-key-file': this.sandbox.path('admin.key'),
    };
  }

  /** Starts `karmada-<name>` against this control plane, with its probes on loopback. */
  async startComponent(name: string, flags: Flags) {
    // A cluster with no estimator Service makes the scheduler dial a cluster DNS name. Sending all but
    // loopback to a closed port keeps that on this machine.
    const env = { HTTPS_PROXY: `http://127.0.0.1:${await freePort()}`, NO_PROXY: 'localhost' };
    const daemon = this.sandbox.start(
      `karmada-${name}`,
      [karmadaProgram(`karmada-${name}`)],
      {
        kubeconfig: this.api.kubeconfig,
        'metrics-bind-address': `127.0.0.1:${await freePort()}`,
        'health-probe-bind-address': `127.0.0.1:${await freePort()}`,
        ...flags,
      },
      env,
    );
    return (this.daemons[name] = daemon);
  }

  /** Until a component has dialled every candidate cluster's estimator, it drops all estimates. */
  untilEstimatorsDialled(clusters: string[], component = 'scheduler') {
    const daemon = this.daemons[component];
    return daemon.until(() =>
      clusters.every((name) => daemon.log().includes(`cluster(${name}) has been established`)),
    );
  }

  karmadactl(...args: string[]) {
    const env = { KUBECONFIG: this.api.kubeconfig, KUBECACHEDIR: this.sandbox.path('kubectl-cache') };
    return output(karmadaProgram('karmadactl'), args, { env });
  }

  /** Copies Karmada's etcd. Returns how to restore that, with every component restarted as after a disaster. */
  async backUp() {
    const { api, sandbox } = this;
    const [data, backup] = [sandbox.path('karmada-etcd'), sandbox.path('karmada-backup')];
    api.etcd.child.kill('SIGSTOP');
    cpSync(data, backup, { recursive: true });
    api.etcd.child.kill('SIGCONT');
    return async () => {
      const { 'aggregated-apiserver': aggregated, ...others } = this.daemons;
      const components = [api.controllers, ...Object.values(others)];
      for (const daemon of [...components, aggregated, api.apiServer, api.etcd]) await daemon.stop();
      rmSync(data, { recursive: true });
      renameSync(backup, data);
      api.etcd.start();
      await api.restartApiServer();
      aggregated.start();
      await aggregated.until(() => api.kubectl('get', 'clusters.cluster.karmada.io'));
      for (const daemon of components) daemon.start();
    };
  }

  /** Kills every program and deletes etcd's data, so that an empty Karmada can start in the same sandbox. */
  async destroy() {
    const { api, sandbox } = this;
    for (const daemon of [...Object.values(this.daemons), api.controllers, api.apiServer, api.etcd])
      await daemon.stop();
    rmSync(sandbox.path('karmada-etcd'), { recursive: true });
  }

  async join(member: ControlPlane) {
    await this.karmadactl('join', member.name, '--cluster-kubeconfig', member.kubeconfig);
  }

  async #startApis({ failover }: KarmadaOptions) {
    const { sandbox, api } = this;
    const [webhookPort, aggregatedPort] = [await freePort(), await freePort()];
    const manifest = (name: string) =>
      readFileSync(karmadaSource(`artifacts/deploy/${name}.yaml`), 'utf8').replaceAll(
        '{{caBundle}}',
        Buffer.from(sandbox.ca.cert).toString('base64'),
      );
    for (const name of ['karmada-system', 'karmada-cluster']) await api.kubectl('create', 'namespace', name);
    await api.kubectl('create', '-R', '--validate=false', '-f', karmadaSource('charts/karmada/_crds/bases'));
    await this.startComponent('webhook', {
      'bind-address': '127.0.0.1',
      'secure-port': webhookPort,
      'cert-dir': sandbox.certDir,
      'allow-no-execute-taint-policy': failover,
    });
    const aggregated = sandbox.start(
      'karmada-aggregated-apiserver',
      [karmadaProgram('karmada-aggregated-apiserver')],
      {
        kubeconfig: api.kubeconfig,
        'authentication-kubeconfig': api.kubeconfig,
        'authorization-kubeconfig': api.kubeconfig,
        'etcd-servers': api.etcdUrl,
        'bind-address': '127.0.0.1',
        'secure-port': aggregatedPort,
        'tls-cert-file': sandbox.path('pki/tls.crt'),
        'tls-private-key-file': sandbox.path('pki/tls.key'),
      },
    );
    this.daemons['aggregated-apiserver'] = aggregated;
    await api.apply(
      manifest('webhook-configuration').replaceAll(
        'karmada-webhook.karmada-system.svc:443',
        `127.0.0.1:${webhookPort}`,
      ),
      manifest('cluster-proxy-admin-rbac'),
      manifest('karmada-aggregated-apiserver-apiservice')
        .replace(/externalName: .*/, 'externalName: localhost')
        .replace(/^ {2}service:/m, `$&\n    port: ${aggregatedPort}`),
    );
    await aggregated.until(() => api.kubectl('get', 'clusters.cluster.karmada.io').then(() => true));
  }
}
