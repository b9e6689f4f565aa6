/** A group's room. Amounts are millicores of CPU and whole units of all else. */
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
