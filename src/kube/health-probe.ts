import { EventEmitter } from 'node:events';
import { messageOf } from '../util/errors.js';
import { sleep } from '../util/waiting.js';
import { Client } from './client.js';
import type { EndpointProvider } from './endpoint.js';
import { ApiError } from './errors.js';

const INTERVAL_MS = 2000;
// With the interval, a server that hangs is known to be down after 6 to 8 s.
const TIMEOUT_MS = 6000;

/** Finds out whether an API server answers, so that callers need not each wait for their own timeout. */
export class HealthProbe extends EventEmitter<{ change: [] }> {
  /** Why the server counts as down. Undefined while it answers. */
  failure: string | undefined;
  // Connections of its own: a probe must not wait on one that a firewall has silently dropped.
  readonly #client: Client;
  #answeredAt = performance.now();

  constructor(endpoint: EndpointProvider, signal: AbortSignal) {
    super();
    this.setMaxListeners(0);
    this.#client = new Client(endpoint);
    void this.#run(signal);
  }

  async #run(signal: AbortSignal): Promise<void> {
    // Probes overlap, so one that hangs does not delay noticing that the server is back.
    while (await sleep(INTERVAL_MS, signal)) void this.#probe(signal);
    this.#client.close();
  }

  async #probe(signal: AbortSignal): Promise<void> {
    try {
      // API Priority and Fairness exempts this path. It also fails while etcd hangs.
      await this.#client.text({ path: '/livez', idleTimeoutMs: TIMEOUT_MS, signal });
    } catch (error) {
      if (!(error instanceof ApiError && error.code < 500)) {
        const isDown = !signal.aborted && performance.now() - this.#answeredAt >= TIMEOUT_MS;
        if (isDown) this.#report(messageOf(error));
        return;
      }
    }
    this.#answeredAt = performance.now();
    this.#report(undefined);
  }

  #report(failure: string | undefined): void {
    if ((failure === undefined) === (this.failure === undefined)) return;
    this.failure = failure;
    this.emit('change');
  }
}
