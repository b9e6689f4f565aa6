// Which workload a pod belongs to, from the pod alone.
import { KINDS } from './kinds.js';
import type { ObjectMeta } from './types.js';

export interface Owner {
  kind: string;
  name: string;
}

/** A pod's controller, or the pod itself if it has none. */
export function ownerOfPod({ name, ownerReferences = [] }: ObjectMeta): Owner {
  const owner = ownerReferences.find((it) => it.controller) ?? ownerReferences[0];
  return owner ? { kind: owner.kind, name: owner.name } : { kind: 'Pod', name };
}

/** The Deployment that a ReplicaSet of this name would come from, or the CronJob of a Job. It may not exist. */
export function creatorOf({ kind, name }: Owner): Owner | undefined {
  const creator = KINDS.find(({ creates }) => creates === kind);
  const end = name.lastIndexOf('-');
  return creator && end > 0 ? { kind: creator.resource.kind, name: name.slice(0, end) } : undefined;
}
