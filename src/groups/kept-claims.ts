// How a volume claim is marked on a host when its workload has left. This is stored, so it can never change.
import { recordIn } from '../kube/tree.js';
import type { ObjectMeta } from '../kube/types.js';

/** A label with the value "true", and an annotation with a KeptRecord as JSON. */
export const KEPT_KEY = 'edgegroups.dev/kept';

export interface KeptRecord {
  since: string;
  /** `<kind>/<name>` of the workload that made the claim on the host. Absent for a claim that Karmada sent. */
  workload?: string | undefined;
}

export function keptRecordOf(metadata: ObjectMeta): KeptRecord | undefined {
  const { since, workload } = recordIn({ metadata }, KEPT_KEY);
  if (typeof since !== 'string') return undefined;
  return { since, workload: typeof workload === 'string' ? workload : undefined };
}
