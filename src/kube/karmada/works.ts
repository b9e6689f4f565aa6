// Karmada keeps one Work for each object that it sends to a member cluster.
import { resource } from '../resources.js';
import { labelOf } from '../selectors.js';
import type { Condition, KubeObject, ObjectMeta } from '../types.js';

export interface Work extends KubeObject {
  spec: {
    preserveResourcesOnDeletion?: boolean;
    suspendDispatching?: boolean;
    workload?: { manifests?: (Required<KubeObject> & { spec?: { replicas?: number } })[] };
  };
  status?: { conditions?: Condition[]; manifestStatuses?: { health?: string }[] };
}

export const WORKS = resource<Work>('work.karmada.io/v1alpha1', 'Work', 'works');

/** Karmada updates and deletes only what has this label, with the value "true". */
export const MANAGED_LABEL = 'karmada.io/managed';
/** On a copy: the namespace of its Work, which tells the cluster that it was sent to. */
export const WORK_NAMESPACE_ANNOTATION = 'work.karmada.io/namespace';

type LabelsAndAnnotations = Pick<ObjectMeta, 'labels' | 'annotations'>;

/** Identifies a Work. One that is recreated under the same name has another id. */
export interface WorkIdentity {
  name: string;
  id: string;
}

export function workNamespaceOf(group: string): string {
  return `karmada-es-${group}`;
}

export function clusterOfWork({ metadata }: KubeObject): string {
  return metadata.namespace?.slice(workNamespaceOf('').length) ?? '';
}

/** On a Work, and on the copy that it has made. */
export function workIdOf({ labels }: LabelsAndAnnotations): string | undefined {
  return labelOf(labels, 'work.karmada.io/permanent-id');
}

/** The Work in this group that an object's labels and annotations name. */
export function workOfCopy(group: string, copy: LabelsAndAnnotations): WorkIdentity | undefined {
  const [name, id] = [labelOf(copy.annotations, 'work.karmada.io/name'), workIdOf(copy)];
  const isOfGroup = labelOf(copy.annotations, WORK_NAMESPACE_ANNOTATION) === workNamespaceOf(group);
  return isOfGroup && name && id ? { name, id } : undefined;
}

/** Karmada reports on a copy only from its watch, which is also where it looks before it deletes one. */
export function hasSeenCopy({ status }: Work): boolean {
  return (status?.manifestStatuses?.length ?? 0) > 0;
}
