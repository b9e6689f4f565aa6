import { floatAt } from './arrays.js';
import type { HostIndex } from './host-index.js';

/** A group's capacity. Amounts are millicores of CPU and whole units of all else. */
export interface GroupSummary {
  nodes: number;
  readyNodes: number;
  /** Over the nodes that are Ready and not cordoned. */
  allocatable: Record<string, number>;
  /** Allocatable, less what the pods on those nodes request. */
  free: Record<string, number>;
}

/** Undefined while the host is not served or its nodes and pods have not been read. */
export type SummaryOf = (host: string, group: string) => GroupSummary | undefined;

export function summarize(host: HostIndex, group: string): GroupSummary {
  const { nodes } = host.nodesOf(group);
  const [allocatable, free] = [new Map<string, number>(), new Map<string, number>()];
  let readyNodes = 0;
  for (const node of nodes) {
    if (node.isReady) readyNodes++;
    if (!node.isReady || node.isCordoned) continue;
    for (const [name, amount] of node.allocatable) {
      allocatable.set(name, (allocatable.get(name) ?? 0) + amount);
      free.set(name, (free.get(name) ?? 0) + Math.max(0, floatAt(host.free(name), node.slot)));
    }
  }
  return {
    nodes: nodes.length,
    readyNodes,
    allocatable: Object.fromEntries(allocatable),
    free: Object.fromEntries(free),
  };
}
