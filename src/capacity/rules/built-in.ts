import { hostPorts } from './host-ports.js';
import { nodeAffinity } from './node-affinity.js';
import { podAffinity } from './pod-affinity.js';
import { podAntiAffinity } from './pod-anti-affinity.js';
import { resources } from './resources.js';
import type { PlacementRule } from './rule.js';
import { taints } from './taints.js';
import { topologySpread } from './topology-spread.js';
import { volumes } from './volumes.js';

/** If two rules give a node the same limit, the earlier one is reported as the reason. */
export const BUILT_IN_RULES: readonly PlacementRule[] = [
  taints,
  nodeAffinity,
  volumes,
  hostPorts,
  podAffinity,
  podAntiAffinity,
  topologySpread,
  resources,
];
