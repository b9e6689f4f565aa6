import { z } from 'zod';
import { resource } from '../kube/resources.js';
import type { KubeObject, Labels } from '../kube/types.js';
import {
  countField,
  dnsLabelSchema,
  groupNameSchema,
  IMMUTABLE_RULE,
  labelValueSchema,
  nodeSelectorSchema,
  statusConditionsSchema,
  stringMapSchema,
  tolerationSchema,
  withValidations,
} from './common-schemas.js';
import { GROUP_LABEL, HOST_LABEL } from './labels.js';
import { overridesSchema, typeMetaSchema } from './override-schema.js';
import { parseCustomResource } from './parse-object.js';

export const DEFAULT_MIN_READY_NODES = 1;

export const hostClusterSchema = withValidations(dnsLabelSchema, IMMUTABLE_RULE).describe(
  "The host: the Cluster that the nodes belong to. Can't be changed.",
);

/** The fields that a NodeGroupSet's template can set too. There they have no defaults. */
export const groupTemplateFields = {
  nodeAnnotations: stringMapSchema(z.string())
    .optional()
    .describe('Annotations that a node must also have for nodeSelector to match it.'),
  within: z
    .array(groupNameSchema)
    .max(16)
    .optional()
    .describe('Keep only nodes that are in all these groups of the same host, and inherit their overrides.'),
  tolerations: z.array(tolerationSchema).max(64).optional().describe("Added to the group's pods."),
  provider: labelValueSchema.optional().describe('Copied to the Cluster.'),
  region: labelValueSchema.optional().describe('Copied to the Cluster.'),
  zones: z.array(labelValueSchema).max(64).optional().describe('Copied to the Cluster.'),
  minReadyNodes: z
    .int32()
    .min(0)
    .optional()
    .describe('With fewer Ready nodes, the Cluster gets a NoSchedule taint and NodesReady=False. Default 1.'),
  deletionPolicy: z
    .enum(['Retain', 'Delete'])
    .optional()
    .describe("Retain, the default, leaves a deleted group's workloads and volumes. Delete removes them."),
  syncMode: z
    .enum(['Push', 'Pull'])
    .optional()
    .describe(
      "Push, the default, has Karmada call the gateway. Pull runs a karmada-agent. Can't be changed.",
    ),
  overrides: overridesSchema.optional().describe('Changes to what Karmada sends to the group.'),
};

function withDefault<T extends z.ZodType>(
  field: z.ZodOptional<T>,
  value: z.core.util.NoUndefined<z.output<T>>,
): z.ZodDefault<T> {
  return field
    .unwrap()
    .default(value)
    .describe(field.description ?? '');
}

const spec = z.strictObject({
  cluster: hostClusterSchema,
  nodeSelector: nodeSelectorSchema
    .optional()
    .describe("Selects nodes by label. {} selects all the host's nodes."),
  nodeNames: z
    .array(z.string().min(1).max(253))
    .max(10_000)
    .optional()
    .describe('Nodes that belong whether or not nodeSelector matches them.'),
  ...groupTemplateFields,
  minReadyNodes: withDefault(groupTemplateFields.minReadyNodes, DEFAULT_MIN_READY_NODES),
  deletionPolicy: withDefault(groupTemplateFields.deletionPolicy, 'Retain'),
  syncMode: withValidations(withDefault(groupTemplateFields.syncMode, 'Push'), IMMUTABLE_RULE),
});

const amounts = z.record(z.string(), z.string()).optional();

const status = z.object({
  observedGeneration: countField('The generation that this status describes.'),
  nodes: countField('How many nodes the group has.'),
  readyNodes: countField('How many of them are Ready.'),
  strayPods: countField("How many of the group's pods are on nodes that have left it."),
  allocatable: amounts.describe('The resources of the nodes that are Ready and not cordoned.'),
  free: amounts.describe('Allocatable, less what the pods on those nodes request.'),
  conditions: statusConditionsSchema.optional().describe('Ready and OverridesValid.'),
  blockedKinds: z
    .array(typeMetaSchema)
    .optional()
    .describe('While OverridesValid is False: the kinds that the gateway refuses to create or change.'),
});

export const nodeGroupFields = {
  spec: spec.describe('Which nodes belong, and how Karmada sees them.'),
  status: status.optional().describe('What the controller last saw.'),
};

export type NodeGroupSpec = z.input<typeof spec>;
export type NodeGroupStatus = z.input<typeof status>;

export interface NodeGroup extends KubeObject {
  spec: NodeGroupSpec;
  status?: NodeGroupStatus;
}

export const NODE_GROUPS = resource<NodeGroup>('edgegroups.dev/v1alpha1', 'NodeGroup', 'nodegroups');

const nodeGroup = z.looseObject({ metadata: z.looseObject({ name: groupNameSchema }), ...nodeGroupFields });

/** Validates a NodeGroup from a file and fills in its defaults. The error is one line that names the bad field. */
export function parseNodeGroup(input: unknown): NodeGroup {
  return parseCustomResource(NODE_GROUPS.kind, nodeGroup, input);
}

/** The labels of every object that the controller creates for a group. */
export function labelsOfGroup({ metadata, spec }: NodeGroup): Labels {
  return { [GROUP_LABEL]: metadata.name, [HOST_LABEL]: spec.cluster };
}
