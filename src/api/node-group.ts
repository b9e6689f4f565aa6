import { z } from 'zod';
import { resource } from '../kube/resources.js';
import type { KubeObject, Labels } from '../kube/types.js';
import { GROUP_LABEL, HOST_LABEL } from './labels.js';
import { kind, overrides } from './override-schema.js';
import { parseObject } from './parse-object.js';
import {
  conditions,
  count,
  dnsLabel,
  groupName,
  IMMUTABLE,
  keyedStrings,
  labelValue,
  nodeSelector,
  toleration,
  withRules,
} from './schema-parts.js';

export const DEFAULT_MIN_READY_NODES = 1;

export const hostName = withRules(dnsLabel, IMMUTABLE).describe(
  "The host: the Cluster that the nodes belong to. Can't be changed.",
);

/** The fields that a NodeGroupSet's template can set too. There they have no defaults. */
export const sharedFields = {
  nodeAnnotations: keyedStrings(z.string())
    .optional()
    .describe('Annotations that a node must also have for nodeSelector to match it.'),
  within: z
    .array(groupName)
    .max(16)
    .optional()
    .describe('Keep only nodes that are in all these groups of the same host, and inherit their overrides.'),
  tolerations: z.array(toleration).max(64).optional().describe("Added to the group's pods."),
  provider: labelValue.optional().describe('Copied to the Cluster.'),
  region: labelValue.optional().describe('Copied to the Cluster.'),
  zones: z.array(labelValue).max(64).optional().describe('Copied to the Cluster.'),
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
  overrides: overrides.optional().describe('Changes to what Karmada sends to the group.'),
};

function defaulted<T extends z.ZodType>(
  field: z.ZodOptional<T>,
  value: z.core.util.NoUndefined<z.output<T>>,
): z.ZodDefault<T> {
  return field
    .unwrap()
    .default(value)
    .describe(field.description ?? '');
}

const spec = z.strictObject({
  cluster: hostName,
  nodeSelector: nodeSelector.optional().describe("Selects nodes by label. {} selects all the host's nodes."),
  nodeNames: z
    .array(z.string().min(1).max(253))
    .max(10_000)
    .optional()
    .describe('Nodes that belong whether or not nodeSelector matches them.'),
  ...sharedFields,
  minReadyNodes: defaulted(sharedFields.minReadyNodes, DEFAULT_MIN_READY_NODES),
  deletionPolicy: defaulted(sharedFields.deletionPolicy, 'Retain'),
  syncMode: withRules(defaulted(sharedFields.syncMode, 'Push'), IMMUTABLE),
});

const amounts = z.record(z.string(), z.string()).optional();

const status = z.object({
  observedGeneration: count('The generation that this status describes.'),
  nodes: count('How many nodes the group has.'),
  readyNodes: count('How many of them are Ready.'),
  strayPods: count("How many of the group's pods are on nodes that have left it."),
  allocatable: amounts.describe('The resources of the nodes that are Ready and not cordoned.'),
  free: amounts.describe('Allocatable, less what the pods on those nodes request.'),
  conditions: conditions.optional().describe('Ready and OverridesValid.'),
  blockedKinds: z
    .array(kind)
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

const nodeGroup = z.looseObject({ metadata: z.looseObject({ name: groupName }), ...nodeGroupFields });

/** Checks a NodeGroup from a file and fills in its defaults. Throws one line that names the field at fault. */
export function parseNodeGroup(given: unknown): NodeGroup {
  return parseObject(NODE_GROUPS.kind, nodeGroup, given);
}

/** The labels of all that the controller makes for a group. */
export function labelsOfGroup({ metadata, spec }: NodeGroup): Labels {
  return { [GROUP_LABEL]: metadata.name, [HOST_LABEL]: spec.cluster };
}
