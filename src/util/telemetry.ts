import type { Logger } from 'pino';
import type { Registry } from 'prom-client';

/** Where a part reports what it does. */
export interface Telemetry {
  log: Logger;
  registry: Registry;
}
