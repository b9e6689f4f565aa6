import { Api } from './api.js';
import { registerHost, startBareKarmada } from './bare-karmada.js';
import { ControlPlane, type ControlPlaneOptions } from './control-plane.js';
import { eventually } from './eventually.js';
import { Karmada, type KarmadaOptions } from './karmada.js';
import { output, Sandbox } from './sandbox.js';
import { EDGEGROUPS, Service, type ServiceOptions } from './service.js';

export interface LabOptions {
  host?: ControlPlaneOptions;
  /** Starts with this `edgegroups`, in place of this checkout's build. */
  command?: string[];
  /** Options for `edgegroups serve`, or false to leave starting it to the test. */
  service?: Partial<ServiceOptions> | false;
}

/** The whole system on loopback: a host named `edge`, a Karmada API server that knows it, and this service. */
export class Lab {
  /** Karmada's API server, as its administrator. */
  karmada: ControlPlane;
  host: ControlPlane;
  /** The token with which Karmada calls the host. */
  hostToken: string;
  service: Service;
  /** From `edgegroups credentials`: every test runs the service with no more rights than the chart gives it. */
  serviceKubeconfig: string;
  /** Karmada's programs: only in a lab from `withKarmada`. */
  programs: Karmada;

  private constructor(readonly sandbox: Sandbox) {}

  /** Real API servers, but none of Karmada's programs. */
  static bare(options: LabOptions = {}) {
    return Lab.#start(options, async (lab) => {
      const { sandbox } = lab;
      [lab.karmada, lab.host] = await Promise.all([
        startBareKarmada(sandbox),
        ControlPlane.start(sandbox, 'edge', options.host),
      ]);
      await registerHost(
        lab.karmada,
        'edge',
        lab.host.url,
        await lab.host.tokenFor('karmada', 'cluster-admin'),
      );
    });
  }

  /** Real Karmada, and a host with its controllers and scheduler, joined by karmadactl. */
  static withKarmada(options: LabOptions & KarmadaOptions = {}) {
    return Lab.#start(options, async (lab) => {
      const { sandbox } = lab;
      [lab.programs, lab.host] = await Promise.all([
        Karmada.start(sandbox, options),
        ControlPlane.start(sandbox, 'edge', { controllers: true, scheduler: true, ...options.host }),
      ]);
      lab.karmada = lab.programs.api;
      await lab.programs.join(lab.host);
    });
  }

  static async #start(options: LabOptions, startClusters: (lab: Lab) => Promise<void>) {
    const lab = new Lab(await Sandbox.create());
    try {
      await startClusters(lab);
      const { data } = await lab.karmada.read('/api/v1/namespaces/karmada-cluster/secrets/edge');
      lab.hostToken = Buffer.from(data.token, 'base64').toString();
      lab.serviceKubeconfig = lab.sandbox.path('edgegroups.conf');
      const { command, service } = options;
      await lab.issueCredentials(command);
      if (service !== false) lab.service = await lab.startService({ command, ...service });
      return lab;
    } catch (error) {
      await lab.stop();
      throw error;
    }
  }

  /** Applies the RBAC, and writes `serviceKubeconfig`. */
  issueCredentials([file, ...args] = [process.execPath, EDGEGROUPS]) {
    return output(file, [
      ...args,
      'credentials',
      `--kubeconfig=${this.karmada.kubeconfig}`,
      `--out=${this.serviceKubeconfig}`,
    ]);
  }

  async startService(options: Partial<ServiceOptions> = {}) {
    return Service.start(this.sandbox, {
      ...options,
      flags: { kubeconfig: this.serviceKubeconfig, ...options.flags },
    });
  }

  /** A group through the gateway, by default with Karmada's own token. */
  group(name: string, token = this.hostToken, service = this.service) {
    return new Api(
      this.sandbox,
      `${name}-${service.ports.gateway}-${token.slice(-8)}`,
      service.groupUrl(name),
      { token },
    );
  }

  /** Waits until Karmada holds each named Cluster Ready. */
  async untilClustersReady(...names: string[]) {
    for (const name of names) {
      await eventually(`Cluster ${name} to be Ready`, async () => {
        const { status } = await this.karmada.read(`/apis/cluster.karmada.io/v1alpha1/clusters/${name}`);
        return status.conditions.some((it) => it.type === 'Ready' && it.status === 'True');
      });
    }
  }

  stop() {
    return this.sandbox.stop();
  }
}
