import type { V1Lease } from '@kubernetes/client-node';
import type { Logger } from 'pino';
import { messageOf } from '../util/errors.js';
import { sleep } from '../util/waiting.js';
import type { Client } from './client.js';
import { hasCode } from './errors.js';
import { resource } from './resources.js';
import type { Stored } from './types.js';

export type Lease = Stored<V1Lease>;
export const LEASES = resource<Lease>('coordination.k8s.io/v1', 'Lease', 'leases');

/** The holder of a Lease whose installation is being removed. */
export const UNINSTALLED_HOLDER = 'uninstalled';

/** How long a leader may take to see that holder. It renews every two seconds. */
export const STEP_DOWN_MS = 5000;

/** Now, with the six digits after the second that a Lease demands. */
export function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}

export interface ElectionOptions {
  namespace: string;
  name: string;
  identity: string;
  /** How long the others wait for a silent leader. It gives up after two thirds of that. Default 15. */
  leaseSeconds?: number;
}

/** Leader election on a Lease, as client-go does it. */
export class LeaderElection {
  readonly #leaseMs: number;
  /** When another replica last renewed the Lease before this one took it, as Date.now(). */
  lastRenewedByOther: number | undefined;
  #held: Lease | undefined;
  #sawActiveLease = false;
  // Clocks differ, so a lease expires by how long this process has seen it unchanged.
  #seen = { resourceVersion: '', at: 0 };

  constructor(
    private readonly client: Client,
    private readonly options: ElectionOptions,
    private readonly log: Logger,
  ) {
    this.#leaseMs = (options.leaseSeconds ?? 15) * 1000;
  }

  /** Runs `lead` each time this replica is elected, until `stop`. `lead` must return once its signal aborts. */
  async run(lead: (leading: AbortSignal) => Promise<void>, stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      if ((await this.#tryAcquireOrRenew()) === 'ours') await this.#leadUntilLost(lead, stop);
      await sleep(this.#leaseMs / 8, stop);
    }
  }

  async #leadUntilLost(lead: (leading: AbortSignal) => Promise<void>, stop: AbortSignal): Promise<void> {
    this.log.info('became the leader');
    const leading = new AbortController();
    const end = (): void => leading.abort();
    const deadline = setTimeout(end, (this.#leaseMs * 2) / 3);
    stop.addEventListener('abort', end);
    if (stop.aborted) end();
    const done = lead(leading.signal)
      .catch((error: unknown) => this.log.error({ error: messageOf(error) }, 'the controller failed'))
      .finally(end);
    while (!leading.signal.aborted) {
      const outcome = await this.#tryAcquireOrRenew();
      if (outcome === 'ours') deadline.refresh();
      else if (outcome === 'theirs') end();
      await sleep(this.#leaseMs / 8, leading.signal);
    }
    clearTimeout(deadline);
    stop.removeEventListener('abort', end);
    await done;
    await this.#release();
    this.log.info('no longer the leader');
  }

  async #tryAcquireOrRenew(): Promise<'ours' | 'theirs' | 'unknown'> {
    const { namespace, name } = this.options;
    this.#held = undefined;
    try {
      const lease = await this.client.find(LEASES, { namespace, name });
      if (lease && !this.#isFree(lease)) return 'theirs';
      if (lease?.spec?.renewTime && lease.spec.holderIdentity !== this.options.identity)
        this.lastRenewedByOther = Date.parse(lease.spec.renewTime);
      this.#held = lease
        ? await this.client.update(LEASES, this.#renewed(lease))
        : await this.client.create(LEASES, this.#renewed({ metadata: { namespace, name } }));
      this.#sawActiveLease = true;
      return 'ours';
    } catch (error) {
      if (!hasCode(error, 409)) this.log.warn({ error: messageOf(error) }, 'could not claim the Lease');
      return 'unknown';
    }
  }

  #isFree({ metadata: { resourceVersion = '' }, spec }: Lease): boolean {
    // The replicas that `uninstall` stopped do not lead again. A process started since is a new installation.
    if (spec?.holderIdentity === UNINSTALLED_HOLDER) return !this.#sawActiveLease;
    this.#sawActiveLease = true;
    if (!spec?.holderIdentity || spec.holderIdentity === this.options.identity) return true;
    if (resourceVersion !== this.#seen.resourceVersion)
      this.#seen = { resourceVersion, at: performance.now() };
    return performance.now() - this.#seen.at > (spec.leaseDurationSeconds ?? 0) * 1000;
  }

  #renewed(lease: Lease): Lease {
    const { identity } = this.options;
    const now = microTime();
    const takeover = lease.spec?.holderIdentity !== identity && {
      acquireTime: now,
      leaseTransitions: (lease.spec?.leaseTransitions ?? -1) + 1,
    };
    const renewal = { holderIdentity: identity, renewTime: now, leaseDurationSeconds: this.#leaseMs / 1000 };
    return { ...lease, spec: { ...lease.spec, ...takeover, ...renewal } };
  }

  /** Lets the next leader take over at once. If it fails, the lease simply expires. */
  async #release(): Promise<void> {
    const lease = this.#held;
    this.#held = undefined;
    if (!lease) return;
    await this.client
      .update(LEASES, { ...lease, spec: { ...lease.spec, holderIdentity: '' } })
      .catch(() => undefined);
  }
}
