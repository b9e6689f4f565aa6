import type { Node, Pod } from '../kube/types.js';
import { groupsInLabels } from './names.js';

export function isReady({ status }: Node | Pod): boolean {
  return status?.conditions?.some((it) => it.type === 'Ready' && it.status === 'True') ?? false;
}

export function hasFinished({ status }: Pod): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

/** The group that a host's pod is pinned to, unless the pod has finished. */
export function activeGroupOf(pod: Pod): string | undefined {
  if (hasFinished(pod)) return undefined;
  return groupsInLabels(pod.spec?.nodeSelector).find((group) =>
    pod.metadata.namespace?.startsWith(`${group}--`),
  );
}
