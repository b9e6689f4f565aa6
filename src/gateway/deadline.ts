// When client-go's own timeout ends a write, Karmada takes that write for done and never sends it again.
// So a caller that says how long it waits must get an answer sooner.
import type { ClientRequest, ServerResponse } from 'node:http';
import { dropIdleConnections, type Transport } from '../kube/endpoint.js';
import { unavailable, type Refusal } from './refusals.js';
import type { Call } from './wire/call.js';
import { durationMsIn } from './wire/query.js';

const SHARE_OF_TIMEOUT = 0.8;
// A timer that is set for more than 24 days fires at once.
const LONGEST_MS = 3_600_000;

const tooLate = (): Refusal => unavailable('the host did not answer in time');

/** The time that one request has, and the calls to the host that end with it. */
export class Deadline {
  #hasPassed = false;
  readonly #started: [ClientRequest, Transport][] = [];

  /** Starts a call to the host, unless it is too late: the caller may have sent a newer write since. */
  allow(transport: Transport, start: () => ClientRequest): ClientRequest {
    if (this.#hasPassed) throw tooLate();
    const outgoing = start();
    this.#started.push([outgoing, transport]);
    return outgoing;
  }

  /** Fails with a 503 if the work has not begun its answer in time. */
  race(work: Promise<void>, { query, target }: Call, response: ServerResponse): Promise<void> {
    // A proxied query belongs to the application.
    const timeoutMs = target?.subresource === 'proxy' ? 0 : durationMsIn(query, 'timeout');
    if (!timeoutMs) return work;
    return new Promise((resolve, reject) => {
      const expire = (): void => {
        if (response.headersSent) return;
        reject(tooLate());
        this.#pass();
      };
      const timer = setTimeout(expire, Math.min(timeoutMs * SHARE_OF_TIMEOUT, LONGEST_MS));
      work.finally(() => clearTimeout(timer)).then(resolve, reject);
    });
  }

  #pass(): void {
    this.#hasPassed = true;
    for (const [outgoing, { agent }] of this.#started) {
      if (outgoing.destroyed) continue;
      outgoing.destroy(tooLate());
      dropIdleConnections(agent);
    }
  }
}
