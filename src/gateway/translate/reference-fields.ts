// The one table of fields that refer to a namespace or a ClusterRole. The JSON paths (references.ts) and the protobuf
// messages (protobuf-messages.ts) are derived from it, so a new reference is one row. Pod affinity terms are not listed
// here: the estimator renames them too, so their paths are in groups/pod-spec.ts.
import type { FieldStep } from '../../kube/field-path.js';
import { CLUSTER_ROLE_BINDINGS_NAME, ROLE_BINDINGS_NAME, VOLUMES_NAME } from './view.js';

/** What is at the end of a path: a namespace's name, or one of Kubernetes' structs that hold a reference. */
export type ReferenceType = 'namespace' | 'ownerReference' | 'roleRef' | 'subject' | 'networkPolicyPeer';

type ReferenceField = readonly [
  resources: readonly string[] | 'all',
  type: ReferenceType,
  ...path: FieldStep[],
];

const RBAC_BINDINGS = [ROLE_BINDINGS_NAME, CLUSTER_ROLE_BINDINGS_NAME];
const VOLUMES = [VOLUMES_NAME];
const CRDS = ['customresourcedefinitions.apiextensions.k8s.io'];
const NETWORK_POLICIES = ['networkpolicies.networking.k8s.io'];
const WEBHOOKS = ['mutating', 'validating'].map(
  (it) => `${it}webhookconfigurations.admissionregistration.k8s.io`,
);
const ACCESS_REVIEWS = ['', 'self', 'local'].map((it) => `${it}subjectaccessreviews.authorization.k8s.io`);

const SPEC: FieldStep = ['spec', 2];
/** The namespace in an ObjectReference or a SecretReference. */
const NAMESPACE: FieldStep = ['namespace', 2];
const SERVICE_NAMESPACE: FieldStep[] = [
  ['service', 1],
  ['namespace', 1],
];
const SUBSETS: FieldStep = ['subsets', 2, 'list'];
const CSI: FieldStep[] = [SPEC, ['persistentVolumeSource', 2, 'inline'], ['csi', 22]];

// prettier-ignore
const REFERENCE_FIELDS: readonly ReferenceField[] = [
  ['all', 'ownerReference', ['metadata', 1], ['ownerReferences', 13, 'list']],
  [RBAC_BINDINGS, 'roleRef', ['roleRef', 3]],
  [RBAC_BINDINGS, 'subject', ['subjects', 2, 'list']],
  [NETWORK_POLICIES, 'networkPolicyPeer', SPEC, ['ingress', 2, 'list'], ['from', 2, 'list']],
  [NETWORK_POLICIES, 'networkPolicyPeer', SPEC, ['egress', 3, 'list'], ['to', 2, 'list']],
  [['events'], 'namespace', ['involvedObject', 2], NAMESPACE],
  [['events'], 'namespace', ['related', 13], NAMESPACE],
  [['events.events.k8s.io'], 'namespace', ['regarding', 8], NAMESPACE],
  [['events.events.k8s.io'], 'namespace', ['related', 9], NAMESPACE],
  [['endpoints'], 'namespace', SUBSETS, ['addresses', 1, 'list'], ['targetRef', 2], NAMESPACE],
  [['endpoints'], 'namespace', SUBSETS, ['notReadyAddresses', 2, 'list'], ['targetRef', 2], NAMESPACE],
  [['endpointslices.discovery.k8s.io'], 'namespace', ['endpoints', 2, 'list'], ['targetRef', 4], NAMESPACE],
  [['serviceaccounts'], 'namespace', ['secrets', 2, 'list'], NAMESPACE],
  [['persistentvolumeclaims'], 'namespace', SPEC, ['dataSourceRef', 8], ['namespace', 4]],
  [VOLUMES, 'namespace', SPEC, ['claimRef', 4], NAMESPACE],
  [VOLUMES, 'namespace', ...CSI, ['controllerPublishSecretRef', 6], NAMESPACE],
  [VOLUMES, 'namespace', ...CSI, ['nodeStageSecretRef', 7], NAMESPACE],
  [VOLUMES, 'namespace', ...CSI, ['nodePublishSecretRef', 8], NAMESPACE],
  [VOLUMES, 'namespace', ...CSI, ['controllerExpandSecretRef', 9], NAMESPACE],
  [VOLUMES, 'namespace', ...CSI, ['nodeExpandSecretRef', 10], NAMESPACE],
  [CRDS, 'namespace', SPEC, ['conversion', 9], ['webhook', 2], ['clientConfig', 2], ...SERVICE_NAMESPACE],
  [['apiservices.apiregistration.k8s.io'], 'namespace', SPEC, ...SERVICE_NAMESPACE],
  [WEBHOOKS, 'namespace', ['webhooks', 2, 'list'], ['clientConfig', 2], ...SERVICE_NAMESPACE],
  [ACCESS_REVIEWS, 'namespace', SPEC, ['resourceAttributes', 1], ['namespace', 1]],
  [['selfsubjectrulesreviews.authorization.k8s.io'], 'namespace', SPEC, ['namespace', 1]],
];

const LISTED_RESOURCES = REFERENCE_FIELDS.flatMap(([resources]) => (resources === 'all' ? [] : resources));

/** Derives something from each resource's rows, once, and returns a lookup of the results. */
export function deriveByResource<T>(derive: (fields: ReferenceField[]) => T): (resource: string) => T {
  const deriveFor = (resource: string): T =>
    derive(REFERENCE_FIELDS.filter(([resources]) => resources === 'all' || resources.includes(resource)));
  const listed = new Map(LISTED_RESOURCES.map((resource) => [resource, deriveFor(resource)]));
  const unlisted = deriveFor('');
  return (resource) => listed.get(resource) ?? unlisted;
}
