// The numbers of the protobuf fields that translation reads or writes. Kubernetes never changes one.
import { KINDS, type PathStep } from '../../kube/kinds.js';
import { qualifiedNameOf } from '../../kube/resources.js';
import { CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS } from '../view/view.js';
import type { Field, Message } from './protobuf.js';

const text = (id: number): Field => [id, 'text'];
const texts = (id: number): Field => [id, 'text', 'list'];
const list = (id: number, of: Message): Field => [id, of, 'list'];

const METADATA: Message = {
  name: text(1),
  generateName: text(2),
  namespace: text(3),
  uid: text(5),
  resourceVersion: text(6),
  labels: [11, 'map'],
  annotations: [12, 'map'],
  finalizers: texts(14),
  managedFields: list(17, { manager: text(1), operation: text(2), fieldsV1: [7, { raw: text(1) }] }),
  ownerReferences: list(13, { kind: text(1), name: text(3), uid: text(4), apiVersion: text(5) }),
};

const SELECTOR: Message = {
  matchLabels: [1, 'map'],
  matchExpressions: list(2, { key: text(1), values: texts(3) }),
};
const TERM: Message = { namespaces: texts(2), namespaceSelector: [4, SELECTOR] };
const TERMS: Message = {
  requiredDuringSchedulingIgnoredDuringExecution: list(1, TERM),
  preferredDuringSchedulingIgnoredDuringExecution: list(2, { podAffinityTerm: [2, TERM] }),
};
const TOLERATION: Message = {
  key: text(1),
  operator: text(2),
  value: text(3),
  effect: text(4),
  tolerationSeconds: [5, 'integer'],
};
const POD_SPEC: Message = {
  nodeSelector: [7, 'map'],
  nodeName: text(10),
  affinity: [18, { podAffinity: [2, TERMS], podAntiAffinity: [3, TERMS] }],
  tolerations: list(22, TOLERATION),
};
const TEMPLATE: Message = { spec: [2, POD_SPEC] };
const workloadMessage = (path: readonly PathStep[]): Message =>
  path.reduceRight((inner, [name, id]): Message => ({ [name]: [id, inner] }), TEMPLATE);

const REFERENCE: Message = { namespace: text(2), name: text(3) };
const ADDRESS: Message = { targetRef: [2, REFERENCE] };
const SERVICE: Message = { service: [1, { namespace: text(1) }] };
const SECRET: Message = { namespace: text(2) };
const PEER: Message = { namespaceSelector: [2, SELECTOR] };
const BINDING: Message = {
  subjects: list(2, { kind: text(1), name: text(3), namespace: text(4) }),
  roleRef: [3, { kind: text(2), name: text(3) }],
};
const WEBHOOKS: Message = { webhooks: list(2, { clientConfig: [2, SERVICE] }) };
const REVIEW: Message = { spec: [2, { resourceAttributes: [1, { namespace: text(1) }] }] };
const CSI: Message = {
  controllerPublishSecretRef: [6, SECRET],
  nodeStageSecretRef: [7, SECRET],
  nodePublishSecretRef: [8, SECRET],
  controllerExpandSecretRef: [9, SECRET],
  nodeExpandSecretRef: [10, SECRET],
};

const MESSAGES = new Map<string, Message>([
  ...KINDS.flatMap(({ resource, podTemplate }): [string, Message][] =>
    podTemplate ? [[qualifiedNameOf(resource), workloadMessage(podTemplate)]] : [],
  ),
  ['pods/binding', { target: [2, REFERENCE] }],
  ['bindings', { target: [2, REFERENCE] }],
  [
    'services',
    {
      spec: [
        2,
        { ports: list(1, { name: text(1), nodePort: [5, 'integer'] }), healthCheckNodePort: [12, 'integer'] },
      ],
    },
  ],
  ['events', { involvedObject: [2, REFERENCE], related: [13, REFERENCE] }],
  ['events.events.k8s.io', { regarding: [8, REFERENCE], related: [9, REFERENCE] }],
  ['endpoints', { subsets: list(2, { addresses: list(1, ADDRESS), notReadyAddresses: list(2, ADDRESS) }) }],
  ['endpointslices.discovery.k8s.io', { endpoints: list(2, { targetRef: [4, REFERENCE] }) }],
  ['serviceaccounts', { secrets: list(2, REFERENCE) }],
  ['persistentvolumeclaims', { spec: [2, { dataSourceRef: [8, { namespace: text(4) }] }] }],
  [
    'persistentvolumes',
    { spec: [2, { persistentVolumeSource: [2, { csi: [22, CSI] }], claimRef: [4, REFERENCE] }] },
  ],
  [
    'networkpolicies.networking.k8s.io',
    { spec: [2, { ingress: list(2, { from: list(2, PEER) }), egress: list(3, { to: list(2, PEER) }) }] },
  ],
  [ROLE_BINDINGS, BINDING],
  [CLUSTER_ROLE_BINDINGS, BINDING],
  [
    'customresourcedefinitions.apiextensions.k8s.io',
    { spec: [2, { conversion: [9, { webhook: [2, { clientConfig: [2, SERVICE] }] }] }] },
  ],
  ['apiservices.apiregistration.k8s.io', { spec: [2, SERVICE] }],
  ['mutatingwebhookconfigurations.admissionregistration.k8s.io', WEBHOOKS],
  ['validatingwebhookconfigurations.admissionregistration.k8s.io', WEBHOOKS],
  ['subjectaccessreviews.authorization.k8s.io', REVIEW],
  ['selfsubjectaccessreviews.authorization.k8s.io', REVIEW],
  ['localsubjectaccessreviews.authorization.k8s.io', REVIEW],
  ['selfsubjectrulesreviews.authorization.k8s.io', { spec: [2, { namespace: text(1) }] }],
]);

export const DELETE_OPTIONS: Message = {
  preconditions: [2, { uid: text(1), resourceVersion: text(2) }],
  dryRun: texts(5),
};

/** The message of a resource, or of a subresource with a kind of its own, such as `pods/binding`. */
export function protobufMessageOf(resource: string): Message {
  return { metadata: [1, METADATA], ...MESSAGES.get(resource) };
}
