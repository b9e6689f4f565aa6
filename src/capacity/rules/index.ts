import { hostPorts } from './host-ports.js';
import { nodeAffinity } from './node-affinity.js';
import { podAffinity } from './pod-affinity.js';
import { podAntiAffinity } from './pod-anti-affinity.js';
import { resources } from './resources.js';
import type { Rule } from './rule.js';
import { taints } from './taints.js';
import { topologySpread } from './topology-spread.js';
import { volumes } from './volumes.js';

/** Of two rules that leave a node the same room, the earlier is given as the reason. */
export const BUILT_IN_RULES: readonly Rule[] = [
  taints,
  nodeAffinity,
  volumes,
  hostPorts,
  podAffinity,
  podAntiAffinity,
  topologySpread,
  resources,
];
