// When client-go's own timeout ends a write, Karmada takes that write for done and never sends it again.
// So a caller that says how long it waits must get an answer sooner. And each call that waits holds one of
// Karmada's few workers, so none may wait for a host that is known to be down.
import type { ClientRequest, ServerResponse } from 'node:http';
import { dropIdleConnections, type Transport } from '../kube/endpoint.js';
import type { HealthProbe } from '../kube/health-probe.js';
import { unavailable, type Refusal } from './refusals.js';
import type { Call } from './wire/call.js';
import { durationMsIn } from './wire/query.js';

const SHARE_OF_TIMEOUT = 0.8;
// A timer that is set for more than 24 days fires at once.
const LONGEST_MS = 3_600_000;

/** The time that one request has, and the calls to the host that end with it. */
export class Deadline {
  #failure: Refusal | undefined;
  #transport: Transport | undefined;
  readonly #started: ClientRequest[] = [];

  /** Starts a call to the host, unless it is too late: the caller may have sent a newer write since. */
  allow(transport: Transport, start: () => ClientRequest, isShared: boolean): ClientRequest {
    if (this.#failure && !isShared) throw this.#failure;
    const outgoing = start();
    this.#transport = transport;
    if (!isShared) this.#started.push(outgoing);
    return outgoing;
  }

  /** Runs the work. Fails with a 503 if the time ends or the host goes down before its answer has begun. */
  run(
    work: () => Promise<void>,
    { query, target }: Call,
    response: ServerResponse,
    health: HealthProbe,
  ): Promise<void> {
    const hostDown = (): Refusal => unavailable(`the group's host is down: ${health.failure ?? ''}`);
    if (health.failure !== undefined) return Promise.reject(hostDown());
    // A proxied query belongs to the application.
    const timeoutMs = target?.subresource === 'proxy' ? 0 : durationMsIn(query, 'timeout');
    return new Promise((resolve, reject) => {
      const fail = (failure: Refusal): void => {
        if (response.headersSent) return;
        reject(failure);
        this.#pass(failure);
      };
      const onHostDown = (): void => fail(hostDown());
      const expire = (): void => fail(unavailable('the host did not answer in time'));
      const timer = timeoutMs
        ? setTimeout(expire, Math.min(timeoutMs * SHARE_OF_TIMEOUT, LONGEST_MS))
        : undefined;
      health.once('change', onHostDown);
      const cleanUp = (): void => {
        clearTimeout(timer);
        health.off('change', onHostDown);
      };
      work().finally(cleanUp).then(resolve, reject);
    });
  }

  #pass(failure: Refusal): void {
    this.#failure = failure;
    for (const outgoing of this.#started) if (!outgoing.destroyed) outgoing.destroy(failure);
    if (this.#transport) dropIdleConnections(this.#transport.agent);
  }
}
