// When client-go's own timeout ends a write, Karmada treats the write as done and never retries it. So a request with a
// `timeout` must get its response earlier. Each waiting request also blocks one of Karmada's few workers, so no request
// may wait for a host that is known to be down.
import type { ClientRequest, ServerResponse } from 'node:http';
import { dropIdleConnections, type Transport } from '../../kube/endpoint.js';
import type { HealthProbe } from '../../kube/health-probe.js';
import { unavailable, type GatewayError } from '../errors.js';
import { durationMsIn } from '../wire/query.js';
import type { RequestInfo } from '../wire/request-info.js';

const TIMEOUT_FRACTION = 0.8;
// A timer that is set for more than 24 days fires at once.
const MAX_TIMEOUT_MS = 3_600_000;

/** The deadline of one request. When it passes, the request's calls to the host are aborted. */
export class Deadline {
  #failure: GatewayError | undefined;
  #transport: Transport | undefined;
  readonly #hostRequests: ClientRequest[] = [];

  /** Starts a call to the host. After the deadline it throws instead, since the caller may have sent a newer write. */
  track(transport: Transport, start: () => ClientRequest, isShared: boolean): ClientRequest {
    if (this.#failure && !isShared) throw this.#failure;
    const outgoing = start();
    this.#transport = transport;
    if (!isShared) this.#hostRequests.push(outgoing);
    return outgoing;
  }

  /** Runs the work. Rejects with a 503 if the deadline passes or the host goes down before the response has begun. */
  run(
    work: () => Promise<void>,
    { query, target }: RequestInfo,
    response: ServerResponse,
    health: HealthProbe,
  ): Promise<void> {
    const hostDown = (): GatewayError => unavailable(`the group's host is down: ${health.failure ?? ''}`);
    if (health.failure !== undefined) return Promise.reject(hostDown());
    // A proxied query belongs to the application.
    const timeoutMs = target?.subresource === 'proxy' ? 0 : durationMsIn(query, 'timeout');
    return new Promise((resolve, reject) => {
      const fail = (failure: GatewayError): void => {
        if (response.headersSent) return;
        reject(failure);
        this.#abort(failure);
      };
      const onHostDown = (): void => fail(hostDown());
      const expire = (): void => fail(unavailable('the host did not answer in time'));
      const timer = timeoutMs
        ? setTimeout(expire, Math.min(timeoutMs * TIMEOUT_FRACTION, MAX_TIMEOUT_MS))
        : undefined;
      health.once('change', onHostDown);
      const cleanUp = (): void => {
        clearTimeout(timer);
        health.off('change', onHostDown);
      };
      work().finally(cleanUp).then(resolve, reject);
    });
  }

  #abort(failure: GatewayError): void {
    this.#failure = failure;
    for (const outgoing of this.#hostRequests) if (!outgoing.destroyed) outgoing.destroy(failure);
    if (this.#transport) dropIdleConnections(this.#transport.agent);
  }
}
