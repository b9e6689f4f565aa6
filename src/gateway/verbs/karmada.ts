import type { Client } from '../../kube/client.js';
import { messageOf } from '../../util/errors.js';
import { withTimeout } from '../../util/waiting.js';
import type { Exchange } from '../exchange.js';
import { unavailable } from '../refusals.js';

const PATIENCE_MS = 5000;

/** Makes the calls to Karmada that a request cannot go on without. Any failure is a 503, which callers retry. */
export async function askKarmada<T>(
  { visit }: Exchange,
  otherwise: string,
  calls: (karmada: Client, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  try {
    return await withTimeout(PATIENCE_MS, (signal) => calls(visit.fleet.karmada, signal));
  } catch (error) {
    throw unavailable(`${otherwise}: ${messageOf(error)}`);
  }
}
