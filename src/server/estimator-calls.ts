// Only the replica that the scheduler has dialled knows that it calls. It leaves the time in a
// Lease, where `doctor` can see it from anywhere.
import { ESTIMATOR_CALLED_LEASE } from '../api/labels.js';
import type { Client } from '../kube/client.js';
import { LEASES, microTime } from '../kube/leader-election.js';
import { messageOf } from '../util/errors.js';
import type { Telemetry } from '../util/telemetry.js';
import { sleep } from '../util/waiting.js';

/** The Lease is never further behind a call than this. */
export const CALLS_LAG_MS = 60_000;

const CALLS_METRIC = 'karmada_scheduler_estimator_estimating_request_total';
const POLL_MS = 1000;

export async function recordEstimatorCalls(
  karmada: Client,
  namespace: string,
  { log, registry }: Telemetry,
  signal: AbortSignal,
): Promise<void> {
  const countCalls = async (): Promise<number> => {
    const metric = await registry.getSingleMetric(CALLS_METRIC)?.get();
    return (metric?.values ?? []).reduce((sum, { value }) => sum + value, 0);
  };
  let known = 0;
  let recordedAt = -Infinity;
  while (await sleep(POLL_MS, signal)) {
    const calls = await countCalls();
    const wasCalled = calls > known;
    known = calls;
    if (!wasCalled || performance.now() - recordedAt < CALLS_LAG_MS) continue;
    try {
      await karmada.apply(LEASES, {
        metadata: { namespace, name: ESTIMATOR_CALLED_LEASE },
        spec: { renewTime: microTime() },
      });
      recordedAt = performance.now();
    } catch (error) {
      known = 0;
      log.warn({ error: messageOf(error) }, 'could not record that the estimator was called');
    }
  }
}
