import { resource } from '../kube/resources.js';
import type { Condition, KubeObject, LabelSelector, Toleration } from '../kube/types.js';

export interface NodeGroup extends KubeObject {
  spec: {
    cluster: string;
    nodeSelector?: LabelSelector;
    nodeNames?: string[];
    nodeAnnotations?: Record<string, string>;
    within?: string[];
    tolerations?: Toleration[];
    deletionPolicy?: 'Retain' | 'Delete';
    syncMode?: 'Push' | 'Pull';
  };
  status?: {
    conditions?: Condition[];
    /** While OverridesValid is False: the kinds that the gateway refuses to create or change. */
    blockedKinds?: { apiVersion: string; kind: string }[];
  };
}

export const NODE_GROUPS = resource<NodeGroup>('edgegroups.dev/v1alpha1', 'NodeGroup', 'nodegroups');
