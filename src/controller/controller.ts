import { aborted } from '../kube/waiting.js';
import type { SummaryOf } from '../capacity/summary.js';
import type { Fleet } from '../groups/fleet.js';
import type { Signals } from '../kube/signals.js';

export interface ControllerSettings extends Signals {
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

/** Returns what a leader runs for one term: it reconciles until the signal aborts. */
export function createController(settings: ControllerSettings): (term: AbortSignal) => Promise<void> {
  settings.log.warn('the controller is not built yet');
  return aborted;
}
