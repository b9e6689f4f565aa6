import { backoffMs, pause } from '../../kube/waiting.js';
import { HostRefusal } from '../refusals.js';

const ATTEMPTS = 8;

/** Runs a read and a write again while the object changes between the two. A conflict of field managers is final. */
export async function againOnConflict<T>(attempt: () => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      const isRace =
        error instanceof HostRefusal && error.code === 409 && !error.status.details?.causes?.length;
      if (!isRace || failures + 1 >= ATTEMPTS) throw error;
      await pause(backoffMs(failures) / 50);
    }
  }
}
