import { groupsInLabels } from '../api/names.js';
import { hasFinished } from '../kube/pods.js';
import type { Pod } from '../kube/types.js';

/** The group that a host's pod is pinned to, unless the pod has finished. */
export function activeGroupOf(pod: Pod): string | undefined {
  if (hasFinished(pod)) return undefined;
  return groupsInLabels(pod.spec?.nodeSelector).find((group) =>
    pod.metadata.namespace?.startsWith(`${group}--`),
  );
}
