import { createAuthority } from '../../src/cli/x509.js';
import { Api } from './api.js';
import { program } from './programs.js';
import { freePort, type Daemon, type Sandbox } from './sandbox.js';

export interface ControlPlaneOptions {
  /** kube-controller-manager's --controllers; true for all that a cluster without kubelets can use. */
  controllers?: boolean | string;
  scheduler?: boolean;
  apiServerFlags?: Record<string, unknown>;
}

const QUIET = { 'leader-elect': false, 'secure-port': 0, 'kube-api-qps': 500, 'kube-api-burst': 1000 };

/** A real kube-apiserver with its own etcd, on loopback. */
export class ControlPlane extends Api {
  etcdUrl: string;
  etcd: Daemon;
  apiServer: Daemon;
  controllers: Daemon;

  static async start(sandbox: Sandbox, name: string, options: ControlPlaneOptions = {}) {
    const port = await freePort();
    const plane = new ControlPlane(sandbox, name, `https://127.0.0.1:${port}`);
    await plane.#startEtcd();
    await plane.#startApiServer(port, options.apiServerFlags);
    const { kubeconfig } = plane;
    if (options.controllers) {
      plane.controllers = sandbox.start(`${name}-controllers`, [program('kube-controller-manager')], {
        ...QUIET,
        kubeconfig,
        // Without the node lifecycle controller, a node's conditions and taints stay as a test writes them.
        controllers: options.controllers === true ? '*,-node-lifecycle-controller' : options.controllers,
        'root-ca-file': sandbox.path('pki/ca.crt'),
        'service-account-private-key-file': sandbox.path('pki/tls.key'),
      });
    }
    if (options.scheduler)
      sandbox.start(`${name}-scheduler`, [program('kube-scheduler')], { ...QUIET, kubeconfig });
    return plane;
  }

  async restartApiServer() {
    await this.apiServer.restart();
    await this.#untilReady();
  }

  #untilReady() {
    return this.apiServer.until(() => this.client.text({ path: '/readyz' }));
  }

  async #startEtcd() {
    this.etcdUrl = `http://127.0.0.1:${await freePort()}`;
    const peer = `http://127.0.0.1:${await freePort()}`;
    this.etcd = this.sandbox.start(`${this.name}-etcd`, [program('etcd')], {
      'data-dir': this.sandbox.path(`${this.name}-etcd`),
      'listen-client-urls': this.etcdUrl,
      'advertise-client-urls': this.etcdUrl,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    });
    await this.etcd.until(async () => (await fetch(`${this.etcdUrl}/health`)).ok);
  }

  async #startApiServer(port: number, flags = {}) {
    const { sandbox, name } = this;
    const frontCa = await createAuthority('front-ca');
    const front = await frontCa.issue('CN=front-proxy-client');
    this.apiServer = sandbox.start(`${name}-apiserver`, [program('kube-apiserver')], {
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': port,
      'endpoint-reconciler-type': 'none',
      'etcd-servers': this.etcdUrl,
      'tls-cert-file': sandbox.path('pki/tls.crt'),
      'tls-private-key-file': sandbox.path('pki/tls.key'),
      'client-ca-file': sandbox.path('pki/ca.crt'),
      'authorization-mode': 'Node,RBAC',
      'service-cluster-ip-range': '10.96.0.0/16',
      'service-account-issuer': name,
      'service-account-key-file': sandbox.path('pki/tls.key'),
      'service-account-signing-key-file': sandbox.path('pki/tls.key'),
      // So that pods can be created where no controller makes service accounts.
      'disable-admission-plugins': 'ServiceAccount',
      'proxy-client-cert-file': sandbox.write(`${name}-front.crt`, front.cert),
      'proxy-client-key-file': sandbox.write(`${name}-front.key`, front.key),
      'requestheader-client-ca-file': sandbox.write(`${name}-front-ca.crt`, frontCa.cert),
      'requestheader-allowed-names': 'front-proxy-client',
      'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
      'requestheader-group-headers': 'X-Remote-Group',
      'requestheader-username-headers': 'X-Remote-User',
      ...flags,
    });
    await this.#untilReady();
  }
}
