// Small builders for objects that many tests need.

export const namespace = (name: string, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, ...metadata },
});

/** A group on the host `edge`, of the nodes labelled `location=<name>`. */
export const nodeGroup = (name: string, spec = {}, metadata = {}) => ({
  apiVersion: 'edgegroups.dev/v1alpha1',
  kind: 'NodeGroup',
  metadata: { name, ...metadata },
  spec: { cluster: 'edge', nodeSelector: { matchLabels: { location: name } }, ...spec },
});

export const podTemplate = (app: string, podSpec = {}, cpu = '100m') => ({
  metadata: { labels: { app } },
  spec: { containers: [{ name: 'app', image: 'app:1', resources: { requests: { cpu } } }], ...podSpec },
});

export const deployment = (
  namespace: string,
  name: string,
  { replicas = 1, cpu = '100m', podSpec = {} } = {},
) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { namespace, name },
  spec: { replicas, selector: { matchLabels: { app: name } }, template: podTemplate(name, podSpec, cpu) },
});

export const BY_FREE_ROOM = {
  replicaSchedulingType: 'Divided',
  replicaDivisionPreference: 'Weighted',
  weightPreference: { dynamicWeight: 'AvailableReplicas' },
};

/** A PropagationPolicy that sends one object to the named clusters, by default whole to each. */
export const policyFor = (
  { apiVersion, kind, metadata },
  clusterNames: string[],
  replicaScheduling?: object,
  spec = {},
) => ({
  apiVersion: 'policy.karmada.io/v1alpha1',
  kind: 'PropagationPolicy',
  metadata: { namespace: metadata.namespace, name: `${metadata.name}-${kind.toLowerCase()}` },
  spec: {
    resourceSelectors: [{ apiVersion, kind, name: metadata.name }],
    placement: { clusterAffinity: { clusterNames }, replicaScheduling },
    ...spec,
  },
});

export const AGGREGATED = { replicaSchedulingType: 'Divided', replicaDivisionPreference: 'Aggregated' };

export const configMap = (namespace: string, name: string, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name },
  data,
});

export const CLAIM_SPEC = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

export const volumeClaim = (namespace: string, name: string) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { namespace, name },
  spec: CLAIM_SPEC,
});

/** A Deployment, and the claim of the same name that it mounts. */
export const deploymentWithClaim = (namespace: string, name: string, options = {}) => [
  deployment(namespace, name, {
    ...options,
    podSpec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }] },
  }),
  volumeClaim(namespace, name),
];
