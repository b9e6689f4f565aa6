// The numbers of the protobuf fields that translation reads or writes. Kubernetes never changes a field's number.
import merge from 'lodash/merge.js';
import { AFFINITY_TERMS } from '../../groups/pod-spec.js';
import type { FieldStep } from '../../kube/field-path.js';
import { KINDS } from '../../kube/kinds.js';
import { qualifiedNameOf } from '../../kube/resources.js';
import type { Field, Message } from '../wire/protobuf.js';
import { deriveByResource, type ReferenceType } from './reference-fields.js';
import { VOLUMES_NAME } from './view.js';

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
};

const SELECTOR: Message = {
  matchLabels: [1, 'map'],
  matchExpressions: list(2, { key: text(1), values: texts(3) }),
};
const TERM: Message = { namespaces: texts(2), namespaceSelector: [4, SELECTOR] };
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
  ...AFFINITY_TERMS.reduce<Message>((message, path) => merge(message, nested(path, TERM)), {}),
  tolerations: list(22, TOLERATION),
};
const TEMPLATE: Message = { spec: [2, POD_SPEC] };
const POD_BINDING: Message = { target: [2, { name: text(3) }] };
const SERVICE_SPEC: Message = {
  ports: list(1, { name: text(1), nodePort: [5, 'integer'] }),
  healthCheckNodePort: [12, 'integer'],
};

const REFERENCE_TYPES: Record<ReferenceType, Field[1]> = {
  namespace: 'text',
  ownerReference: { kind: text(1), name: text(3), uid: text(4), apiVersion: text(5) },
  roleRef: { kind: text(2), name: text(3) },
  subject: { kind: text(1), name: text(3), namespace: text(4) },
  networkPolicyPeer: { namespaceSelector: [2, SELECTOR] },
};

/** A message that holds only `leaf`, at a path. */
function nested(path: readonly FieldStep[], leaf: Field[1]): Message {
  return path.reduceRight(
    (inner: Field[1], [name, id, shape]): Message => ({
      [name]: shape === 'list' ? [id, inner, shape] : [id, inner],
    }),
    leaf,
  ) as Message;
}

const referenceMessageOf = deriveByResource((fields) =>
  fields.reduce<Message>(
    (message, [, type, ...path]) => merge(message, nested(path, REFERENCE_TYPES[type])),
    { metadata: [1, { ...METADATA }] },
  ),
);

/** What translation reads besides metadata and references. */
const OTHER_FIELDS: [resource: string, Message][] = [
  ...KINDS.flatMap(({ resource, podTemplate }): [string, Message][] =>
    podTemplate ? [[qualifiedNameOf(resource), nested(podTemplate, TEMPLATE)]] : [],
  ),
  ['pods/binding', POD_BINDING],
  ['bindings', POD_BINDING],
  ['services', { spec: [2, SERVICE_SPEC] }],
  // `createShared` copies a bound volume's claimRef into the body.
  [VOLUMES_NAME, { spec: [2, { claimRef: [4, { name: text(3) }] }] }],
];

const MESSAGES = new Map(
  OTHER_FIELDS.map(([resource, message]) => [resource, merge({}, referenceMessageOf(resource), message)]),
);

export const DELETE_OPTIONS: Message = {
  preconditions: [2, { uid: text(1), resourceVersion: text(2) }],
  dryRun: texts(5),
};

/** The message of a resource, or of a subresource with a kind of its own, such as `pods/binding`. */
export function protobufMessageOf(resource: string): Message {
  return MESSAGES.get(resource) ?? referenceMessageOf(resource);
}
