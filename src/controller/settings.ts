import type { SummaryOf } from '../capacity/index/summary.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Telemetry } from '../util/telemetry.js';

export interface AgentSettings {
  /** Without it, no Pull group can start. */
  agentImage?: string | undefined;
  /** On the host. */
  agentNamespace?: string | undefined;
  agentServiceAccount?: string | undefined;
  /** In agentNamespace, with the agents' kubeconfig for Karmada under the key `kubeconfig`. */
  agentKubeconfigSecret?: string | undefined;
}

export interface ControllerSettings extends Telemetry, AgentSettings {
  fleet: Fleet;
  summaryOf: SummaryOf;
  /** The CA that signs this service's certificate. */
  ca: { current(): string; onChange(listener: () => void, signal: AbortSignal): void };
  advertiseHost: string;
  gatewayPort: number;
  estimatorPort: number;
  /** Where Karmada's scheduler looks for estimator Services. */
  namespace: string;
  estimatorServicePrefix: string;
  estimateAllClusters?: boolean | undefined;
  localHost?: string | undefined;
}
