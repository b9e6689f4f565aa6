// The Cluster that represents a group in Karmada.
import { isDeepStrictEqual } from 'node:util';
import { clusterIdOf } from '../api/cluster-id.js';
import { COPIED_LABELS_ANNOTATION, GROUP_LABEL, HOST_LABEL, NODES_NOT_READY_TAINT } from '../api/labels.js';
import { labelsOfGroup, type NodeGroup } from '../api/node-group.js';
import { labelOf } from '../kube/selectors.js';
import type { Cluster, Taint } from '../kube/types.js';

/** The Cluster's condition that tells whether the group has its minReadyNodes. */
export const NODES_READY = 'NodesReady';
const NODES_TAINT: Taint = { key: NODES_NOT_READY_TAINT, effect: 'NoSchedule' };

// These labels are not copied: a GitOps tool would treat the Cluster as its own, not find it in Git, and prune it.
const TRACKING_DOMAINS = [
  'argoproj.io',
  'fluxcd.io',
  'applyset.kubernetes.io',
  'helm.sh',
  'kapp.k14s.io',
  'cattle.io',
  'configsync.gke.io',
  'configmanagement.gke.io',
  'tanka.dev',
];
const TRACKING_KEYS = ['app.kubernetes.io/instance', 'app.kubernetes.io/managed-by'];

function isTrackingLabel(key: string): boolean {
  return TRACKING_KEYS.includes(key) || TRACKING_DOMAINS.some((domain) => `.${key}`.includes(`.${domain}/`));
}

/** Either the ID or the labels are enough: users can remove labels, and a karmada-agent registers with only the ID. */
export function isClusterOf({ metadata: { name }, spec }: NodeGroup, cluster: Cluster): boolean {
  const { labels } = cluster.metadata;
  return (
    cluster.spec.id === clusterIdOf(spec.cluster, name) ||
    (labelOf(labels, GROUP_LABEL) === name && labelOf(labels, HOST_LABEL) === spec.cluster)
  );
}

/** How Karmada reaches a Push group. */
export type ClusterAccess = Pick<Cluster['spec'], 'apiEndpoint' | 'secretRef' | 'impersonatorSecretRef'>;

export function clusterFor(group: NodeGroup, access: ClusterAccess, lacksNodes: boolean): Cluster {
  const { metadata, spec } = group;
  const copied = Object.entries(metadata.labels ?? {}).filter(([key]) => !isTrackingLabel(key));
  return {
    metadata: {
      name: metadata.name,
      labels: { ...Object.fromEntries(copied), ...labelsOfGroup(group) },
      annotations: {
        [COPIED_LABELS_ANNOTATION]: copied
          .map(([key]) => key)
          .sort()
          .join(),
      },
    },
    spec: {
      id: clusterIdOf(spec.cluster, metadata.name),
      syncMode: spec.syncMode ?? 'Push',
      apiEndpoint: access.apiEndpoint,
      secretRef: access.secretRef,
      impersonatorSecretRef: access.impersonatorSecretRef,
      provider: spec.provider || undefined,
      region: spec.region || undefined,
      zones: spec.zones?.length ? spec.zones : undefined,
      taints: lacksNodes ? [NODES_TAINT] : undefined,
      // Karmada fills these in on create, and they would cap every estimate.
      resourceModels: undefined,
    },
  };
}

const isNodesTaint = ({ key, effect }: Taint): boolean =>
  key === NODES_TAINT.key && effect === NODES_TAINT.effect;

export function hasNodesTaint(cluster: Cluster | undefined): boolean {
  return cluster?.spec.taints?.some(isNodesTaint) ?? false;
}

function changedFields(actual: object | undefined, desired: object | undefined): Record<string, unknown> {
  const known = new Map<string, unknown>(Object.entries(actual ?? {}));
  const differing = Object.entries(desired ?? {}).filter(
    ([key, it]) => !isDeepStrictEqual(known.get(key), it),
  );
  return Object.fromEntries(differing.map(([key, it]) => [key, it ?? null]));
}

/** The merge patch that updates a Cluster and keeps what others have added. Undefined if nothing has to change. */
export function patchForCluster(actual: Cluster, desired: Cluster): object | undefined {
  const { uid, resourceVersion, labels, annotations } = actual.metadata;
  const copiedBefore = labelOf(annotations, COPIED_LABELS_ANNOTATION)?.split(',') ?? [];
  const others = actual.spec.taints?.filter((taint) => !isNodesTaint(taint)) ?? [];
  const isTaintChanged = hasNodesTaint(actual) !== hasNodesTaint(desired);
  const taints = isTaintChanged ? [...others, ...(desired.spec.taints ?? [])] : actual.spec.taints;
  const { spec, ...metadata } = {
    labels: changedFields(labels, {
      ...Object.fromEntries(copiedBefore.map((key) => [key, undefined])),
      ...desired.metadata.labels,
    }),
    annotations: changedFields(annotations, desired.metadata.annotations),
    spec: changedFields(actual.spec, { ...desired.spec, taints }),
  };
  if ([spec, ...Object.values(metadata)].every((it) => Object.keys(it).length === 0)) return undefined;
  // A merge patch replaces the whole list of taints, so that change needs a resourceVersion. Other changes go
  // without one, because Karmada's frequent writes would cause conflicts.
  return { metadata: { ...metadata, uid, ...(isTaintChanged && { resourceVersion }) }, spec };
}
