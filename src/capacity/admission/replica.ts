import type { Labels, PodSpec } from '../../kube/types.js';
import type { Amounts } from '../index/amounts.js';

/** A pod as the scheduler would see it: in its namespace on the host, with all that admission adds. */
export interface Replica {
  /** Empty if the caller did not say. */
  namespace: string;
  labels: Labels;
  spec: PodSpec;
  /** What it uses on a node, including one of the node's `pods`. */
  demand: Amounts;
  /** Built from Karmada's request, not a template. Fields that a request cannot carry are unknown, not absent. */
  fromRequestOnly?: boolean | undefined;
  /** Why the host's API server would reject it. */
  rejection?: string | undefined;
}

export interface ReplicaBatch {
  replica: Replica;
  count: number;
}
