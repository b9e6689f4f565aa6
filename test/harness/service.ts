import { packagePath } from '../../src/util/package.js';
import { freePort, run, type Daemon, type Sandbox } from './sandbox.js';

/** The built program. `npm test` builds it first. */
export const EDGEGROUPS = packagePath('dist/cli/main.js');

export function edgegroups(args: string[], options?: Parameters<typeof run>[2]) {
  return run(process.execPath, [EDGEGROUPS, ...args], options);
}

export interface Ports {
  webhook: number;
  estimator: number;
  gateway: number;
  metrics: number;
}

export async function freePorts(): Promise<Ports> {
  return {
    webhook: await freePort(),
    estimator: await freePort(),
    gateway: await freePort(),
    metrics: await freePort(),
  };
}

export interface ServiceOptions {
  /** Flags of `edgegroups serve`: `kubeconfig` or `snapshot`, and any others. A switch is `true`. */
  flags: Record<string, unknown>;
  name?: string;
  ports?: Ports;
  address?: string;
  nodeArguments?: string[];
  /** In place of this checkout's build. */
  command?: string[];
  env?: Record<string, string>;
}

/** One `edgegroups serve` process. */
export class Service {
  private constructor(
    readonly daemon: Daemon,
    readonly address: string,
    readonly ports: Ports,
  ) {}

  static async start(sandbox: Sandbox, options: ServiceOptions) {
    const {
      name = 'edgegroups',
      address = '127.0.0.1',
      ports = await freePorts(),
      nodeArguments = [],
    } = options;
    const given = Object.entries(options.flags);
    const switches = given.filter(([, value]) => value === true).map(([flag]) => `--${flag}`);
    const flags = {
      'bind-address': address,
      'advertise-host': 'localhost',
      'cert-dir': sandbox.certDir,
      ...Object.fromEntries(Object.entries(ports).map(([part, port]) => [`${part}-port`, port])),
      ...Object.fromEntries(given.filter(([, value]) => value !== true)),
    };
    const command = [
      ...(options.command ?? [process.execPath, ...nodeArguments, EDGEGROUPS]),
      'serve',
      ...switches,
    ];
    const service = new Service(sandbox.start(name, command, flags, options.env), address, ports);
    await service.untilReady();
    return service;
  }

  groupUrl(group: string) {
    return `https://${this.address}:${this.ports.gateway}/groups/${group}`;
  }

  probe(path: string) {
    return fetch(`http://${this.address}:${this.ports.metrics}${path}`);
  }

  untilReady() {
    return this.daemon.until(async () => (await this.probe('/readyz')).ok);
  }

  async restart(signal: NodeJS.Signals = 'SIGTERM') {
    await this.daemon.restart(signal);
    await this.untilReady();
  }

  async metric(name: string, labels: Record<string, string> = {}) {
    return sumOfMetric(await (await this.probe('/metrics')).text(), name, labels);
  }
}

/** The sum of a metric's series that have the given labels, from Prometheus' text format. */
export function sumOfMetric(text: string, name: string, labels: Record<string, string> = {}) {
  return text
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
    .filter((line) => Object.entries(labels).every(([key, value]) => line.includes(`${key}="${value}"`)))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1).replace('Inf', 'Infinity')), 0);
}
