import { templateOf } from '../capacity/admission/templates.js';
import {
  formatWorkloadName,
  type KnownTemplate,
  type TemplateReader,
  type WorkloadName,
} from '../capacity/cluster-source.js';
import type { Client } from '../kube/client.js';
import { workloadKindOf } from '../kube/kinds.js';
import { withTimeout } from '../util/waiting.js';
import type { GroupChooser } from './data-affinity.js';

// A call waits for the read in progress and then for its own. Both together stay within the scheduler's 3 s.
const READ_TIMEOUT_MS = 1000;

/**
 * Reads templates from Karmada. A watch could lag behind the scheduler's, and so could a read that was
 * already in progress. So the calls that arrive during one read share the next one.
 */
export function liveTemplateReader(
  karmada: Client,
  chooseGroups: GroupChooser,
  onFailure: (error: unknown, workload: WorkloadName) => void,
): TemplateReader {
  const queues = new Map<string, ((template: KnownTemplate | undefined) => void)[]>();

  async function read(workload: WorkloadName): Promise<KnownTemplate | undefined> {
    const resource = workloadKindOf(workload)?.resource;
    try {
      return await withTimeout(READ_TIMEOUT_MS, async (signal) => {
        const found = resource && (await karmada.find(resource, workload, signal));
        const template = found && templateOf(found);
        return template && { ...template, onlyIn: await chooseGroups(template, signal) };
      });
    } catch (error) {
      onFailure(error, workload);
      return undefined;
    }
  }

  async function drainQueue(key: string, workload: WorkloadName): Promise<void> {
    for (let callers; (callers = queues.get(key)?.splice(0))?.length;) {
      const template = await read(workload);
      for (const resolve of callers) resolve(template);
    }
    queues.delete(key);
  }

  return (workload) => {
    if (!workloadKindOf(workload) || workload.namespace === '') return undefined;
    const key = formatWorkloadName(workload);
    if (!queues.has(key)) {
      queues.set(key, []);
      // The scheduler asks about every cluster at once. Waiting a moment lets those calls share the first read.
      setImmediate(() => void drainQueue(key, workload));
    }
    return new Promise((resolve) => queues.get(key)?.push(resolve));
  };
}
