// The source of webhook-config/crds.yaml. After a change, run: npm run generate
import { z } from 'zod';
import type { Resource } from '../kube/resources.js';
import { GROUP_NAME_RULE, withValidations, type ValidationRule } from './common-schemas.js';
import { NODE_GROUP_SETS, nodeGroupSetFields } from './node-group-set.js';
import { NODE_GROUPS, nodeGroupFields } from './node-group.js';

/** zod's JSON Schema, without the keywords that a CRD's structural schema forbids. */
function structuralSchema(schema: z.ZodType): object {
  return z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) {
        delete jsonSchema.minimum;
        delete jsonSchema.maximum;
        jsonSchema.format = 'int64';
      }
    },
  });
}

interface CrdDefinition {
  description: string;
  fields: z.ZodRawShape;
  rules: ValidationRule<unknown>[];
  /** Name, type and JSONPath. A column marked 'wide' is shown only with `-o wide`. */
  columns: [string, 'string' | 'integer' | 'date', string, 'wide'?][];
}

function crd({ apiVersion, kind, plural }: Resource<unknown>, definition: CrdDefinition): object {
  const { description, fields, rules, columns } = definition;
  const [group = '', version] = apiVersion.split('/');
  const envelope = { apiVersion: z.string(), kind: z.string(), metadata: z.object({}) };
  const root = z.object(envelope).partial().extend(fields);
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Cluster',
      names: { kind, plural, singular: kind.toLowerCase(), categories: ['edgegroups'] },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: columns.map(([name, type, jsonPath, wide]) => ({
            name,
            type,
            jsonPath,
            ...(wide && { priority: 1 }),
          })),
          schema: {
            openAPIV3Schema: structuralSchema(withValidations(root, ...rules).describe(description)),
          },
        },
      ],
    },
  };
}

const condition = (type: string, field: string): string =>
  `.status.conditions[?(@.type=="${type}")].${field}`;

export function crds(): object[] {
  const syncModeOf = (set: string): string =>
    `(has(${set}.spec.template) && has(${set}.spec.template.spec) && has(${set}.spec.template.spec.syncMode) ? ${set}.spec.template.spec.syncMode : 'Push')`;
  return [
    crd(NODE_GROUPS, {
      description: "Some of a cluster's nodes, which Karmada sees as a member cluster of the same name.",
      fields: nodeGroupFields,
      rules: [
        { ...GROUP_NAME_RULE, message: `metadata.name ${GROUP_NAME_RULE.message}` },
        { cel: 'self.metadata.name != self.spec.cluster', message: "a group cannot have its host's name" },
        {
          cel: '!has(self.spec.within) || !(self.metadata.name in self.spec.within)',
          message: 'a group cannot be within itself',
        },
        {
          cel: 'has(self.spec.nodeSelector) || has(self.spec.nodeNames) || has(self.spec.nodeAnnotations) || has(self.spec.within)',
          message: 'spec needs nodeSelector, nodeNames, nodeAnnotations or within',
        },
      ],
      columns: [
        ['Host', 'string', '.spec.cluster'],
        ['Ready', 'string', condition('Ready', 'status')],
        ['Nodes', 'integer', '.status.nodes'],
        ['Ready-Nodes', 'integer', '.status.readyNodes'],
        ['Free-CPU', 'string', '.status.free.cpu'],
        ['Free-Memory', 'string', '.status.free.memory'],
        ['Age', 'date', '.metadata.creationTimestamp'],
        ['Reason', 'string', condition('Ready', 'reason'), 'wide'],
        ['Overrides-Valid', 'string', condition('OverridesValid', 'status'), 'wide'],
        ['Stray-Pods', 'integer', '.status.strayPods', 'wide'],
        ['Mode', 'string', '.spec.syncMode', 'wide'],
        ['On-Delete', 'string', '.spec.deletionPolicy', 'wide'],
      ],
    }),
    crd(NODE_GROUP_SETS, {
      description: 'Makes one NodeGroup for each value of a node label.',
      fields: nodeGroupSetFields,
      rules: [
        {
          cel: "self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",
          message: 'metadata.name must be a DNS label',
        },
        {
          cel: `${syncModeOf('self')} == ${syncModeOf('oldSelf')}`,
          message: 'spec.template.spec.syncMode cannot be changed',
        },
      ],
      columns: [
        ['Host', 'string', '.spec.cluster'],
        ['Label', 'string', '.spec.byLabel'],
        ['Ready', 'string', condition('Ready', 'status')],
        ['Groups', 'integer', '.status.groups'],
        ['Ready-Groups', 'integer', '.status.readyGroups'],
        ['Age', 'date', '.metadata.creationTimestamp'],
      ],
    }),
  ];
}
