import type { Logger } from 'pino';
import type { Registry } from 'prom-client';

/** Where a part reports what it does. */
export interface Signals {
  log: Logger;
  registry: Registry;
}
