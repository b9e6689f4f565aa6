import type { Server } from '@grpc/grpc-js';
import type { SummaryOf } from '../capacity/index/summary.js';
import { loadRules } from '../capacity/rules/load.js';
import { dataAffinity } from '../estimator/data-affinity.js';
import { followFleet } from '../estimator/live-world.js';
import { Reporter } from '../estimator/reporter.js';
import { createEstimator } from '../estimator/server.js';
import { liveTemplates } from '../estimator/template-reader.js';
import { formatObject } from '../estimator/wire.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Telemetry } from '../util/telemetry.js';

export interface EstimatorSettings extends Telemetry {
  /** Files with operators' own rules. */
  rule: string[];
  signal: AbortSignal;
}

/** Loads what must be read from files, so that the returned function can attach to a fleet in one turn. */
export async function prepareLiveEstimator(
  settings: EstimatorSettings,
): Promise<(fleet: Fleet) => { server: Server; summaryOf: SummaryOf }> {
  const rules = await loadRules(settings.rule);
  const reporter = new Reporter(settings);
  return (fleet) => {
    const { clusterOf, summaryOf } = followFleet(fleet);
    const templateOf = liveTemplates(
      fleet.karmada,
      dataAffinity(fleet, clusterOf, rules),
      (error, workload) => reporter.templateFailed(formatObject(workload), error),
    );
    return { server: createEstimator({ clusterOf: clusterOf, templateOf }, rules, reporter), summaryOf };
  };
}

export async function snapshotEstimator(file: string, settings: EstimatorSettings): Promise<Server> {
  const rules = await loadRules(settings.rule);
  const { loadSnapshot } = await import('../snapshot/snapshot.js');
  return createEstimator(await loadSnapshot(file), rules, new Reporter(settings));
}
