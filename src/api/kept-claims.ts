// The record on a volume claim that is kept after its workload has left. It is stored, so its format cannot change.
import { jsonAnnotationOf } from '../kube/objects.js';
import type { ObjectMeta } from '../kube/types.js';
import { KEPT_KEY } from './labels.js';

export interface KeptRecord {
  since: string;
  /** `<kind>/<name>` of the workload that made the claim on the host. Absent for a claim that Karmada sent. */
  workload?: string | undefined;
}

export function keptRecordOf(metadata: ObjectMeta): KeptRecord | undefined {
  const { since, workload } = jsonAnnotationOf({ metadata }, KEPT_KEY);
  if (typeof since !== 'string') return undefined;
  return { since, workload: typeof workload === 'string' ? workload : undefined };
}
