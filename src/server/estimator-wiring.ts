// Builds the estimator's gRPC server, on live clusters or on a snapshot.
import type { Server } from '@grpc/grpc-js';
import { formatWorkloadName } from '../capacity/cluster-source.js';
import type { SummaryOf } from '../capacity/index/summary.js';
import { loadRules } from '../capacity/rules/load.js';
import { dataAffinity } from '../estimator/data-affinity.js';
import { indexFleet } from '../estimator/live-clusters.js';
import { EstimatorReporter, type ReporterOptions } from '../estimator/reporter.js';
import { createEstimator } from '../estimator/server.js';
import { liveTemplateReader } from '../estimator/template-reader.js';
import type { Fleet } from '../fleet/fleet.js';

export interface EstimatorSettings extends ReporterOptions {
  /** Files with operators' own rules. */
  rule: string[];
}

export async function liveEstimator(
  fleet: Fleet,
  settings: EstimatorSettings,
): Promise<{ server: Server; summaryOf: SummaryOf }> {
  const rules = await loadRules(settings.rule);
  const reporter = new EstimatorReporter(settings);
  const { clusterOf, summaryOf } = indexFleet(fleet);
  const templateOf = liveTemplateReader(
    fleet.karmada,
    dataAffinity(fleet, clusterOf, rules),
    (error, workload) => reporter.templateFailed(formatWorkloadName(workload), error),
  );
  return { server: createEstimator({ clusterOf, templateOf }, rules, reporter), summaryOf };
}

export async function snapshotEstimator(file: string, settings: EstimatorSettings): Promise<Server> {
  const rules = await loadRules(settings.rule);
  const { loadSnapshot } = await import('../snapshot/snapshot.js');
  return createEstimator(await loadSnapshot(file), rules, new EstimatorReporter(settings));
}
