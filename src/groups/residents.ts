import type { Node, Pod } from '../kube/types.js';
import { groupsInLabels } from './names.js';

export function isNodeReady({ status }: Node): boolean {
  return status?.conditions?.some((it) => it.type === 'Ready' && it.status === 'True') ?? false;
}

/** The group that a host's pod is pinned to, unless the pod has finished. */
export function activeGroupOf({ metadata, spec, status }: Pod): string | undefined {
  if (status?.phase === 'Succeeded' || status?.phase === 'Failed') return undefined;
  return groupsInLabels(spec?.nodeSelector).find((group) => metadata.namespace?.startsWith(`${group}--`));
}
