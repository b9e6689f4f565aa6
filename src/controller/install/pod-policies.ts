// Pods that an operator creates on the host bypass the gateway. These policies run inside the
// host's API server, so they keep such pods on their group's nodes even while this service is down.
import _ from 'lodash';
import { GROUP_LABEL, NAMESPACE_ANNOTATION } from '../../api/labels.js';
import { nodeLabelOf } from '../../api/names.js';
import type { Toleration } from '../../kube/types.js';
import { stringifyJson } from '../../util/json.js';

export interface ToleratingGroup {
  name: string;
  tolerations: readonly Toleration[];
}

// A JSON string, number or list of strings is also a CEL literal, so a user's text is never evaluated as CEL.
const literal = stringifyJson;

const GROUP = `namespaceObject.metadata.labels[${literal(GROUP_LABEL)}]`;

const COMMON_SPEC = {
  failurePolicy: 'Fail',
  matchConstraints: {
    namespaceSelector: { matchExpressions: [{ key: GROUP_LABEL, operator: 'Exists' }] },
    resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
  },
  variables: [
    { name: 'group', expression: GROUP },
    { name: 'label', expression: `${literal(nodeLabelOf(''))} + variables.group` },
    {
      name: 'isStray',
      expression: [
        `request.namespace.startsWith(variables.group + "--")`,
        `has(namespaceObject.metadata.annotations)`,
        `${literal(NAMESPACE_ANNOTATION)} in namespaceObject.metadata.annotations`,
        `object.spec.?nodeSelector[?variables.label].orValue("") != "true"`,
      ].join(' && '),
    },
  ],
};

export function validatingPolicySpec(): object {
  const messageExpression = [
    literal('a pod of the node group '),
    'variables.group',
    literal(' must stay on its nodes: add "'),
    'variables.label',
    literal(`: 'true'" to the pod's nodeSelector, or enable MutatingAdmissionPolicy on this cluster`),
  ].join(' + ');
  return {
    ...COMMON_SPEC,
    validations: [{ expression: '!variables.isStray', messageExpression, reason: 'Forbidden' }],
  };
}

function add(path: string, value: string): string {
  return `JSONPatch{op: "add", path: ${path}, value: ${value}}`;
}

/** Adds to a field of the pod's spec. An empty field is dropped between mutations, so each one creates it if needed. */
function mutation(when: string, field: string, empty: string, patches: string[]): object {
  const prepared = `(has(object.spec.${field}) ? [] : [${add(literal(`/spec/${field}`), empty)}])`;
  const expression = `${when} ? ${prepared} + [${patches.join(', ')}] : []`;
  return { patchType: 'JSONPatch', jsonPatch: { expression } };
}

/** Eviction uses the first matching toleration, and admission has already added five-minute ones, so ours go first. */
function prependToleration(toleration: Toleration): string {
  const fields = Object.entries(toleration).map(([field, value]) => `${field}: ${literal(value)}`);
  return add('"/spec/tolerations/0"', `Object.spec.tolerations{${fields.join(', ')}}`);
}

export function mutatingPolicySpec(groups: readonly ToleratingGroup[]): object {
  const tolerating = _.sortBy(groups, 'name').filter(({ tolerations }) => tolerations.length > 0);
  // The groups of a set share their tolerations, and so one mutation.
  const bySameTolerations = Object.values(_.groupBy(tolerating, ({ tolerations }) => literal(tolerations)));
  return {
    ...COMMON_SPEC,
    reinvocationPolicy: 'IfNeeded',
    mutations: [
      ...bySameTolerations.map((same) =>
        mutation(
          `variables.isStray && variables.group in ${literal(same.map(({ name }) => name))}`,
          'tolerations',
          '[]',
          (same[0]?.tolerations ?? []).toReversed().map(prependToleration),
        ),
      ),
      mutation('variables.isStray', 'nodeSelector', '{}', [
        add('"/spec/nodeSelector/" + jsonpatch.escapeKey(variables.label)', '"true"'),
      ]),
    ],
  };
}
