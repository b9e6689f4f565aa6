// Gives each reconciler a work queue, acts on its results, and reports the metrics.
import mapValues from 'lodash/mapValues.js';
import { Counter, Gauge, Histogram } from 'prom-client';
import { hasCode } from '../kube/errors.js';
import { WorkQueue } from '../kube/work-queue.js';
import { messageOf } from '../util/errors.js';
import type { Telemetry } from '../util/telemetry.js';
import type { FollowUp, QueueName, Reconciler } from './reconciler.js';

export type Reconcilers = Record<QueueName, Reconciler>;
export type Queues = Record<QueueName, WorkQueue>;

// Each host is a lane, so eight hosts can hang at once before any other has to wait.
const WORKERS = { workersPerLane: 8, workers: 72 };

function enqueueFollowUps(queues: Queues, followUps: FollowUp[]): void {
  for (const { queue, key, afterMs } of followUps) {
    if (afterMs === undefined) queues[queue].add(key);
    else queues[queue].addAfter(key, afterMs);
  }
}

/** Registers the metrics once. The function that it returns starts the queues for one term as leader. */
export function createQueueStarter({
  log,
  registry,
}: Telemetry): (reconcilers: Reconcilers, signal: AbortSignal) => Queues {
  let activeQueues: Queues | undefined;
  const reconciles = new Counter({
    name: 'edgegroups_controller_reconciles_total',
    help: 'Reconciles, by result: done, stale (another write came first) or error.',
    labelNames: ['queue', 'result'],
    registers: [registry],
  });
  const durations = new Histogram({
    name: 'edgegroups_controller_reconcile_duration_seconds',
    help: 'How long one reconcile took.',
    labelNames: ['queue'],
    buckets: [0.001, 0.01, 0.1, 1, 10],
    registers: [registry],
  });
  new Gauge({
    name: 'edgegroups_controller_queue_depth',
    help: 'Keys that wait to be reconciled.',
    labelNames: ['queue'],
    registers: [registry],
    collect() {
      this.reset();
      for (const [queue, { depth }] of Object.entries(activeQueues ?? {})) this.set({ queue }, depth);
    },
  });

  return (reconcilers, signal) => {
    const createQueue = (reconciler: Reconciler, queue: QueueName): WorkQueue =>
      new WorkQueue({
        ...WORKERS,
        signal,
        laneOf: (key) => reconciler.hostOf?.(key) ?? '',
        async work(key) {
          const stopTimer = durations.startTimer({ queue });
          const { requeueAfterMs, followUps = [] } = await reconciler.reconcile(key).finally(stopTimer);
          reconciles.inc({ queue, result: 'done' });
          if (requeueAfterMs !== undefined) queues[queue].addAfter(key, requeueAfterMs);
          enqueueFollowUps(queues, followUps);
        },
        onFailure(key, error) {
          const isStale = hasCode(error, 409) || (hasCode(error, 404) && error.status.details?.name === key);
          reconciles.inc({ queue, result: isStale ? 'stale' : 'error' });
          log[isStale ? 'debug' : 'warn'](
            { [queue]: key, error: messageOf(error) },
            'reconcile failed; retrying',
          );
        },
      });
    const queues: Queues = mapValues(reconcilers, (reconciler, name) =>
      createQueue(reconciler, name as QueueName),
    );
    activeQueues = queues;
    signal.addEventListener('abort', () => (activeQueues = undefined));
    return queues;
  };
}
