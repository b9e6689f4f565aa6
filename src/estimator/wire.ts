// The protobuf messages of proto/, and how to read a pod from them.
import { loadSync } from '@grpc/proto-loader';
import protobuf from 'protobufjs';
import type { WorkloadName } from '../capacity/cluster-source.js';
import type { NodeSelector } from '../capacity/index/listers.js';
import { parseAmount } from '../kube/quantity.js';
import type { PodSpec, Toleration } from '../kube/types.js';
import { packagePath } from '../util/package.js';

const PROTO = packagePath('proto/service.proto');
const PACKAGE = 'github.com.karmada_io.karmada.pkg.estimator';
const root = protobuf.loadSync(PROTO);

export const SERVICE = `${PACKAGE}.service.Estimator`;

export function messageType(name: string): protobuf.Type {
  return root.lookupType(`${PACKAGE}.pb.${name}`);
}

/** For server reflection. */
export function packageDefinition(...more: string[]): ReturnType<typeof loadSync> {
  return loadSync([PROTO, ...more]);
}

/** Each method's request, and the one field of its reply. */
export const METHODS = {
  MaxAvailableReplicas: ['MaxAvailableReplicasRequest', 'MaxAvailableReplicasResponse', 'maxReplicas'],
  MaxAvailableComponentSets: [
    'MaxAvailableComponentSetsRequest',
    'MaxAvailableComponentSetsResponse',
    'maxSets',
  ],
  GetUnschedulableReplicas: [
    'UnschedulableReplicasRequest',
    'UnschedulableReplicasResponse',
    'unschedulableReplicas',
  ],
} as const;

export type EstimatorMethod = keyof typeof METHODS;

// As protobufjs decodes them: a field that was not sent is empty, or null if it is a message.
export interface WireRequirements {
  nodeClaim: {
    nodeAffinity: NodeSelector | null;
    nodeSelector: Record<string, string>;
    tolerations: Toleration[];
    nodeAffinityBytes: Uint8Array;
    tolerationsBytes: Uint8Array[];
  } | null;
  resourceRequest: Record<string, { string: string } | null>;
  resourceRequestBytes: Record<string, Uint8Array>;
  namespace?: string;
  priorityClassName: string;
}

export interface WireComponent {
  name: string;
  replicaRequirements: WireRequirements | null;
  replicas: number;
}

export interface WireAssumed {
  namespace: string;
  components: WireComponent[];
}

export interface WireRequests {
  MaxAvailableReplicas: {
    cluster: string;
    replicaRequirements: WireRequirements | null;
    assumedWorkloads: WireAssumed[];
  };
  MaxAvailableComponentSets: {
    cluster: string;
    components: WireComponent[];
    namespace: string;
    assumedWorkloads: WireAssumed[];
  };
  GetUnschedulableReplicas: {
    cluster: string;
    resource: WorkloadName | null;
    unschedulableThreshold: { toString(): string };
  };
}

/** Reads a call's `object` metadata. */
export function parseWorkloadName(text: string): WorkloadName | undefined {
  const [, kind, namespace = '', name = ''] = /^kind=(\w+), name=([^/]*)\/([^/]+)$/.exec(text) ?? [];
  return kind === undefined ? undefined : { kind, namespace, name };
}

const [QUANTITY, NODE_SELECTOR, TOLERATION] = [
  messageType('Quantity'),
  messageType('NodeSelector'),
  messageType('Toleration'),
];

function decodeQuantity(bytes: Uint8Array): string {
  return bytes.length > 0 ? (QUANTITY.decode(bytes) as unknown as { string: string }).string : '0';
}

/** Karmada sends its fields as bytes, as messages or as both, depending on its version. */
function requestsOf({ resourceRequest, resourceRequestBytes }: WireRequirements): Record<string, string> {
  const requests: Record<string, string> = {};
  for (const [name, bytes] of Object.entries(resourceRequestBytes)) requests[name] = decodeQuantity(bytes);
  if (Object.keys(requests).length === 0)
    for (const [name, quantity] of Object.entries(resourceRequest)) requests[name] = quantity?.string || '0';
  for (const [name, text] of Object.entries(requests))
    if (parseAmount(name, text) < 0) throw new Error(`the request for ${name} is negative`);
  return requests;
}

/** All that a request says about a pod, as the spec of a pod with one container. */
export function podSpecOfRequest(requirements: WireRequirements | null): PodSpec {
  const claim = requirements?.nodeClaim;
  const spec: PodSpec = {
    containers: [{ name: '', resources: { requests: requirements ? requestsOf(requirements) : {} } }],
    priorityClassName: requirements?.priorityClassName,
  };
  if (!claim) return spec;
  const { nodeAffinityBytes, tolerationsBytes } = claim;
  const required =
    nodeAffinityBytes.length > 0
      ? (NODE_SELECTOR.decode(nodeAffinityBytes) as unknown as NodeSelector)
      : claim.nodeAffinity;
  spec.nodeSelector = claim.nodeSelector;
  spec.tolerations =
    tolerationsBytes.length > 0
      ? tolerationsBytes.map((it) => TOLERATION.decode(it) as Toleration)
      : claim.tolerations;
  if (required)
    spec.affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } };
  return spec;
}
