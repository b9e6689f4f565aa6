import { z } from 'zod';
import { resource } from '../kube/resources.js';
import type { KubeObject } from '../kube/types.js';
import {
  countField,
  dnsLabelSchema,
  IMMUTABLE_RULE,
  labelValueSchema,
  nodeSelectorSchema,
  selectorKeySchema,
  statusConditionsSchema,
  stringMapSchema,
  withValidations,
} from './common-schemas.js';
import { groupTemplateFields, hostClusterSchema } from './node-group.js';
import { parseCustomResource } from './parse-object.js';

const template = z.strictObject({
  metadata: z
    .strictObject({
      labels: stringMapSchema(labelValueSchema)
        .optional()
        .describe('Labels of each group, and so of its Cluster.'),
      annotations: stringMapSchema(z.string()).optional().describe('Annotations of each group.'),
    })
    .optional()
    .describe("Each group's metadata."),
  spec: z
    .strictObject(groupTemplateFields)
    .optional()
    .describe("Each group's spec, but for its host and nodes."),
});

const spec = z.strictObject({
  cluster: hostClusterSchema,
  byLabel: withValidations(selectorKeySchema, IMMUTABLE_RULE).describe(
    "The node label whose values each get a group. Can't be changed.",
  ),
  nodeSelector: nodeSelectorSchema.optional().describe('Leaves out the nodes that it does not match.'),
  namePrefix: withValidations(
    z
      .string()
      .max(32)
      .regex(/^([a-z0-9]+(-[a-z0-9]+)*-?)?$/, 'must be the start of a group name, such as store-')
      .default(''),
    IMMUTABLE_RULE,
  ).describe("Put before the label's value to name a group. Can't be changed."),
  template: template.optional().describe('What every group of the set has.'),
});

const status = z.object({
  observedGeneration: countField('The generation that this status describes.'),
  groups: countField('How many groups the set has.'),
  readyGroups: countField('How many of them are Ready.'),
  conditions: statusConditionsSchema
    .optional()
    .describe('Ready: whether every value of the label has its group.'),
});

export const nodeGroupSetFields = {
  spec: spec.describe('Which groups to make.'),
  status: status.optional().describe('What the controller last saw.'),
};

export interface NodeGroupSet extends KubeObject {
  spec: z.input<typeof spec>;
  status?: z.input<typeof status>;
}

export const NODE_GROUP_SETS = resource<NodeGroupSet>(
  'edgegroups.dev/v1alpha1',
  'NodeGroupSet',
  'nodegroupsets',
);

const nodeGroupSet = z.looseObject({
  metadata: z.looseObject({ name: dnsLabelSchema }),
  ...nodeGroupSetFields,
});

/** Like parseNodeGroup. */
export function parseNodeGroupSet(input: unknown): NodeGroupSet {
  return parseCustomResource(NODE_GROUP_SETS.kind, nodeGroupSet, input);
}
