import { z } from 'zod';
import { resource } from '../kube/resources.js';
import type { KubeObject } from '../kube/types.js';
import { hostName, sharedFields } from './node-group.js';
import { parseObject } from './parse-object.js';
import {
  conditions,
  count,
  dnsLabel,
  IMMUTABLE,
  keyedStrings,
  labelValue,
  nodeSelector,
  selectableKey,
  withRules,
} from './schema-parts.js';

const template = z.strictObject({
  metadata: z
    .strictObject({
      labels: keyedStrings(labelValue).optional().describe('Labels of each group, and so of its Cluster.'),
      annotations: keyedStrings(z.string()).optional().describe('Annotations of each group.'),
    })
    .optional()
    .describe("Each group's metadata."),
  spec: z.strictObject(sharedFields).optional().describe("Each group's spec, but for its host and nodes."),
});

const spec = z.strictObject({
  cluster: hostName,
  byLabel: withRules(selectableKey, IMMUTABLE).describe(
    "The node label whose values each get a group. Can't be changed.",
  ),
  nodeSelector: nodeSelector.optional().describe('Leaves out the nodes that it does not match.'),
  namePrefix: withRules(
    z
      .string()
      .max(32)
      .regex(/^([a-z0-9]+(-[a-z0-9]+)*-?)?$/, 'must be the start of a group name, such as store-')
      .default(''),
    IMMUTABLE,
  ).describe("Put before the label's value to name a group. Can't be changed."),
  template: template.optional().describe('What every group of the set has.'),
});

const status = z.object({
  observedGeneration: count('The generation that this status describes.'),
  groups: count('How many groups the set has.'),
  readyGroups: count('How many of them are Ready.'),
  conditions: conditions.optional().describe('Ready: whether every value of the label has its group.'),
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

const nodeGroupSet = z.looseObject({ metadata: z.looseObject({ name: dnsLabel }), ...nodeGroupSetFields });

/** Like parseNodeGroup. */
export function parseNodeGroupSet(given: unknown): NodeGroupSet {
  return parseObject(NODE_GROUP_SETS.kind, nodeGroupSet, given);
}
