// Only the replica that the scheduler has dialled knows that it is being called. It records the time in a
// Lease, where `doctor` can read it from anywhere.
import { ESTIMATOR_CALLED_LEASE } from '../api/labels.js';
import type { Client } from '../kube/client.js';
import { LEASES, microTime } from '../kube/leader-election.js';
import { messageOf } from '../util/errors.js';
import type { Telemetry } from '../util/telemetry.js';
import { retryWithBackoff } from '../util/waiting.js';

/** The Lease is never further behind a call than this. */
export const CALLS_LAG_MS = 60_000;

/** Returns the function to call for each estimate. */
export function estimatorCallRecorder(
  karmada: Client,
  namespace: string,
  log: Telemetry['log'],
  signal: AbortSignal,
): () => void {
  let isThrottled = false;
  const record = (): Promise<unknown> =>
    karmada.apply(LEASES, {
      metadata: { namespace, name: ESTIMATOR_CALLED_LEASE },
      spec: { renewTime: microTime() },
    });
  const warn = (error: unknown): void =>
    log.warn({ error: messageOf(error) }, 'could not record that the estimator was called');
  return () => {
    if (isThrottled) return;
    isThrottled = true;
    void retryWithBackoff(record, warn, signal).then(() =>
      setTimeout(() => (isThrottled = false), CALLS_LAG_MS).unref(),
    );
  };
}
