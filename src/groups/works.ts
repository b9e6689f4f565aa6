// Karmada keeps one Work for each object that it sends to a member cluster.
import { resource } from '../kube/resources.js';
import { labelOf } from '../kube/selectors.js';
import type { Condition, KubeObject, ObjectMeta } from '../kube/types.js';

export interface Work extends KubeObject {
  spec: {
    preserveResourcesOnDeletion?: boolean;
    workload?: { manifests?: (Required<KubeObject> & { spec?: { replicas?: number } })[] };
  };
  status?: { conditions?: Condition[]; manifestStatuses?: { health?: string }[] };
}

export const WORKS = resource<Work>('work.karmada.io/v1alpha1', 'Work', 'works');

type Marked = Pick<ObjectMeta, 'labels' | 'annotations'>;

/** One life of a Work: a later Work of the same name has another id. */
export interface WorkIdentity {
  name: string;
  id: string;
}

export function workNamespaceOf(group: string): string {
  return `karmada-es-${group}`;
}

/** On a Work, and on the copy that it has made. */
export function workIdOf({ labels }: Marked): string | undefined {
  return labelOf(labels, 'work.karmada.io/permanent-id');
}

/** The Work of this group that an object says it is the copy of. */
export function workOfCopy(group: string, copy: Marked): WorkIdentity | undefined {
  const [name, id] = [labelOf(copy.annotations, 'work.karmada.io/name'), workIdOf(copy)];
  const isOfGroup = labelOf(copy.annotations, 'work.karmada.io/namespace') === workNamespaceOf(group);
  return isOfGroup && name && id ? { name, id } : undefined;
}

/** Karmada reports on a copy only from its watch, which is also where it looks before it deletes one. */
export function hasSeenCopy({ status }: Work): boolean {
  return (status?.manifestStatuses?.length ?? 0) > 0;
}
