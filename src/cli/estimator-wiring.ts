import { Server } from '@grpc/grpc-js';
import type { SummaryOf } from '../capacity/summary.js';
import type { Fleet } from '../groups/fleet.js';
import type { Signals } from '../kube/signals.js';

export interface EstimatorSettings extends Signals {
  /** Files with operators' own rules. */
  rule: string[];
  signal: AbortSignal;
}

/** Loads what must be read from files, so that the returned function can attach to a fleet in one turn. */
export function prepareLiveEstimator(
  settings: EstimatorSettings,
): Promise<(fleet: Fleet) => { server: Server; summaryOf: SummaryOf }> {
  settings.log.warn('the estimator is not built yet');
  return Promise.resolve(() => ({ server: new Server(), summaryOf: () => undefined }));
}

export function snapshotEstimator(file: string, settings: EstimatorSettings): Promise<Server> {
  settings.log.warn({ file }, 'the estimator is not built yet');
  return Promise.resolve(new Server());
}
