import type { Labels, PodSpec } from '../../kube/types.js';
import type { Amounts } from '../index/amounts.js';
import type { HostIndex } from '../index/host-index.js';
import type { Fit } from '../solver/fit.js';

/** A pod as the scheduler would see it: in its namespace on the host, with all that admission adds. */
export interface Replica {
  /** Empty if the caller did not say. */
  namespace: string;
  labels: Labels;
  spec: PodSpec;
  /** What it takes of a node, one of its `pods` included. */
  demand: Amounts;
  /** Made from a request alone, so whatever a request cannot carry is unknown, not absent. */
  isSketch?: boolean | undefined;
  /** Why the host's API server would refuse to create it. */
  refusal?: string | undefined;
}

/** One reason why a replica may not get a node. Rules are independent, and run in any order. */
export interface Rule {
  name: string;
  /** Narrows `fit`. It runs for every estimate, so it must be quick, and it must change nothing else. */
  apply(replica: Replica, fit: Fit, host: HostIndex): void;
}

export interface Batch {
  replica: Replica;
  count: number;
}
