import type { Template } from '../capacity/admission/admission.js';
import { templateOf } from '../capacity/admission/templates.js';
import type { Client } from '../kube/client.js';
import { workloadKindOf } from '../kube/kinds.js';
import { withTimeout } from '../util/waiting.js';
import type { GroupChooser } from './data-affinity.js';
import { formatObject, type WorkloadName } from './wire.js';

export interface KnownTemplate extends Template {
  /** If set, the workload has data in these groups, and is offered room nowhere else. */
  onlyIn?: ReadonlySet<string> | undefined;
}

/** A workload's template as it is no earlier than now, or undefined if there is none. Never rejects. */
export type TemplateReader = (
  workload: WorkloadName,
) => KnownTemplate | undefined | Promise<KnownTemplate | undefined>;

// A call waits for the read under way and then its own: together well within the scheduler's 3 s.
const READ_TIMEOUT_MS = 1000;

/**
 * Reads templates from Karmada. A watch could lag behind the scheduler's, and so could a read that was
 * already under way. So all the calls that arrive during one read share the next.
 */
export function liveTemplates(
  karmada: Client,
  chooseGroups: GroupChooser,
  onFailure: (error: unknown, workload: WorkloadName) => void,
): TemplateReader {
  const queues = new Map<string, ((template: KnownTemplate | undefined) => void)[]>();

  async function read(workload: WorkloadName): Promise<KnownTemplate | undefined> {
    const of = workloadKindOf(workload)?.resource;

    try {
      return await withTimeout(READ_TIMEOUT_MS, async (signal) => {
        const found = of && (await karmada.find(of, workload, signal));
        const template = found && templateOf(found);
        return template && { ...template, onlyIn: await chooseGroups(template, signal) };
      });
    } catch (error) {
      onFailure(error, workload);
      return undefined;
    }
  }

  async function serve(key: string, workload: WorkloadName): Promise<void> {
    for (let callers; (callers = queues.get(key)?.splice(0))?.length;) {
      const template = await read(workload);
      for (const tell of callers) tell(template);
    }
    queues.delete(key);
  }

  return (workload) => {
    if (!workloadKindOf(workload) || workload.namespace === '') return undefined;
    const key = formatObject(workload);
    if (!queues.has(key)) {
      queues.set(key, []);
      // The scheduler asks about every cluster at once: let the calls that have arrived join in.
      setImmediate(() => void serve(key, workload));
    }
    return new Promise((resolve) => queues.get(key)?.push(resolve));
  };
}
