import type { Client } from '../../kube/client.js';
import { messageOf } from '../../util/errors.js';
import { withTimeout } from '../../util/waiting.js';
import { unavailable } from '../errors.js';
import type { ResourceRequest } from './context.js';

const TIMEOUT_MS = 5000;

/** Makes calls to Karmada that a request depends on. Any failure becomes a 503, which callers retry. */
export async function callKarmada<T>(
  { fleet }: ResourceRequest,
  failureMessage: string,
  calls: (karmada: Client, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  try {
    return await withTimeout(TIMEOUT_MS, (signal) => calls(fleet.karmada, signal));
  } catch (error) {
    throw unavailable(`${failureMessage}: ${messageOf(error)}`);
  }
}
