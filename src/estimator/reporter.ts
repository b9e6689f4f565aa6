import { Counter, Histogram, exponentialBuckets } from 'prom-client';
import { messageOf } from '../util/errors.js';
import type { Telemetry } from '../util/telemetry.js';
import { METHODS, type EstimatorMethod } from './wire.js';

/** Why a call was answered with -1. */
const CAUSES = ['unknown_cluster', 'not_synced', 'stale', 'bad_request', 'internal'] as const;
type FailureCause = (typeof CAUSES)[number];

export interface CallFailure {
  cause: FailureCause;
  cluster?: string | undefined;
  object?: string | undefined;
  error?: unknown;
}

export interface ReporterOptions extends Telemetry {
  /** Runs for each answered call, including those answered with -1. */
  onCall?: () => void;
}

// The scheduler asks about every cluster for every workload, so one fault would otherwise fill the log.
const MAX_LINES_PER_SECOND = 20;
const MAX_LOGGED_LENGTH = 300;

/** The estimator's metrics and log lines. */
export class EstimatorReporter {
  readonly #requests;
  readonly #durations;
  readonly #unanswered;
  readonly #templateFailures;
  #lines = { second: 0, count: 0 };

  constructor(private readonly options: ReporterOptions) {
    const registers = [options.registry];
    this.#requests = new Counter({
      name: 'karmada_scheduler_estimator_estimating_request_total',
      help: 'Estimator calls. One that is answered with -1 counts as an error.',
      labelNames: ['result', 'type'],
      registers,
    });
    this.#durations = new Histogram({
      name: 'karmada_scheduler_estimator_estimating_algorithm_duration_seconds',
      help: 'Time from a request to its answer, the wait for its template included.',
      labelNames: ['result', 'type', 'step'],
      buckets: exponentialBuckets(0.000125, 2, 15),
      registers,
    });
    this.#unanswered = new Counter({
      name: 'edgegroups_estimator_unanswered_total',
      help: 'Calls that were answered with -1, by cause.',
      labelNames: ['cause'],
      registers,
    });
    this.#templateFailures = new Counter({
      name: 'edgegroups_estimator_template_failures_total',
      help: 'Failed reads of a pod template from Karmada. The calls were answered from the request alone.',
      registers,
    });
    for (const cause of CAUSES) this.#unanswered.inc({ cause }, 0);
    for (const type of Object.keys(METHODS)) this.#requests.inc({ result: 'success', type }, 0);
  }

  answered(type: EstimatorMethod, startedAt: number, failure?: CallFailure): void {
    this.options.onCall?.();
    const result = failure ? 'error' : 'success';
    this.#requests.inc({ result, type });
    this.#durations.observe({ result, type, step: 'Total' }, (performance.now() - startedAt) / 1000);
    if (!failure) return;
    this.#unanswered.inc({ cause: failure.cause });
    this.#warn({ method: type, ...failure }, 'cannot estimate; answering -1');
  }

  templateFailed(object: string, error: unknown): void {
    this.#templateFailures.inc();
    this.#warn({ object, error }, 'cannot read the pod template; answering from the request alone');
  }

  #warn(fields: Record<string, unknown>, message: string): void {
    const second = Math.floor(performance.now() / 1000);
    if (this.#lines.second !== second) this.#lines = { second, count: 0 };
    if (++this.#lines.count > MAX_LINES_PER_SECOND) return;
    const defined = Object.entries(fields).filter(([, value]) => value !== undefined);
    const truncated = defined.map(([name, value]) => [name, messageOf(value).slice(0, MAX_LOGGED_LENGTH)]);
    this.options.log.warn(Object.fromEntries(truncated), message);
  }
}
