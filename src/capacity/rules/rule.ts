import type { Replica } from '../admission/replica.js';
import type { Fit } from '../fit/fit.js';
import type { HostIndex } from '../index/host-index.js';

/** One reason why a replica may not get a node. Rules are independent, and run in any order. */
export interface PlacementRule {
  name: string;
  /** Narrows `fit`. It runs for every estimate, so it must be quick, and it must change nothing else. */
  apply(replica: Replica, fit: Fit, host: HostIndex): void;
}
