import { groupInName } from '../api/names.js';
import type { BindingName } from '../kube/karmada/bindings.js';
import { workOfCopy, type WorkIdentity } from '../kube/karmada/works.js';
import { labelOf } from '../kube/selectors.js';
import type { ObjectMeta } from '../kube/types.js';

/** Where a host's object came from, if Karmada sent it to a group. */
export interface CopyOrigin {
  group: string;
  work: WorkIdentity;
  /** Absent for what Karmada sends without a policy, such as a namespace. */
  binding: BindingName | undefined;
  templateUid: string | undefined;
}

/** Undefined for any other object, and for a shared one, which has an origin for each of its claims. */
export function copyOriginOf(metadata: ObjectMeta): CopyOrigin | undefined {
  const annotation = (key: string): string | undefined => labelOf(metadata.annotations, key);
  const group = groupInName(metadata.namespace ?? metadata.name);
  const work = group === undefined ? undefined : workOfCopy(group, metadata);
  if (group === undefined || !work) return undefined;
  const name =
    annotation('resourcebinding.karmada.io/name') ?? annotation('clusterresourcebinding.karmada.io/name');
  return {
    group,
    work,
    binding:
      name === undefined
        ? undefined
        : { namespace: annotation('resourcebinding.karmada.io/namespace'), name },
    templateUid: annotation('resourcetemplate.karmada.io/uid'),
  };
}
