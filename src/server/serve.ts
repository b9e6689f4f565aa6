// The `serve` command: runs a Manager until SIGTERM or SIGINT.
import { once } from 'node:events';
import { sleep } from '../util/waiting.js';
import { createLog } from './log.js';
import { Manager } from './manager.js';
import type { ServeOptions } from './options.js';

// Within Kubernetes' default grace period of 30 s, after the chart's preStop wait.
const DRAIN_TIMEOUT_MS = 15_000;

export async function serve(options: ServeOptions): Promise<void> {
  const log = createLog(options.logLevel);
  const manager = new Manager(options, log);
  await manager.start();
  await Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  log.info('draining');
  await Promise.race([manager.stop(), sleep(DRAIN_TIMEOUT_MS)]);
  log.info('stopped');
  process.exit(0);
}
