// A client of the estimator, for the demo, tests and benchmarks.
import { Client, credentials, Metadata, type ServiceError } from '@grpc/grpc-js';
import { service as health } from 'grpc-health-check';
import { formatWorkloadName, type WorkloadName } from '../capacity/cluster-source.js';
import type { NodeSelector } from '../capacity/index/listers.js';
import type { Toleration } from '../kube/types.js';
import { messageType, METHODS, SERVICE, type EstimatorMethod } from './wire.js';

export interface ReplicaRequirements {
  resourceRequest?: Record<string, string>;
  nodeClaim?: {
    nodeSelector?: Record<string, string>;
    nodeAffinity?: NodeSelector;
    tolerations?: Toleration[];
  };
  namespace?: string;
  priorityClassName?: string;
}

interface ComponentRequest {
  name: string;
  replicas: number;
  replicaRequirements?: ReplicaRequirements;
}

interface PlacementRequest {
  cluster: string;
  assumedWorkloads?: { namespace: string; components: ComponentRequest[] }[];
}

interface ClientRequests {
  MaxAvailableReplicas: PlacementRequest & { replicaRequirements?: ReplicaRequirements };
  MaxAvailableComponentSets: PlacementRequest & { namespace: string; components: ComponentRequest[] };
  /** The threshold is in nanoseconds. */
  GetUnschedulableReplicas: { cluster: string; resource: WorkloadName; unschedulableThreshold: number };
}

function bytesOf(type: string, message: object): Uint8Array {
  return messageType(type).encode(message).finish();
}

/** Writes each field both as a message and as bytes, as Karmada 1.18 does. */
function toWireRequirements({ resourceRequest = {}, nodeClaim, ...rest }: ReplicaRequirements): object {
  const quantities = Object.entries(resourceRequest).map(([name, string]) => [name, { string }] as const);
  return {
    ...rest,
    resourceRequest: Object.fromEntries(quantities),
    resourceRequestBytes: Object.fromEntries(quantities.map(([name, it]) => [name, bytesOf('Quantity', it)])),
    nodeClaim: nodeClaim && {
      ...nodeClaim,
      nodeAffinityBytes: nodeClaim.nodeAffinity && bytesOf('NodeSelector', nodeClaim.nodeAffinity),
      tolerationsBytes: nodeClaim.tolerations?.map((it) => bytesOf('Toleration', it)),
    },
  };
}

interface NestedRequest {
  replicaRequirements?: ReplicaRequirements;
  components?: NestedRequest[];
  assumedWorkloads?: NestedRequest[];
}

function toWireMessage({
  replicaRequirements,
  components,
  assumedWorkloads,
  ...rest
}: NestedRequest): object {
  return {
    ...rest,
    replicaRequirements: replicaRequirements && toWireRequirements(replicaRequirements),
    components: components?.map(toWireMessage),
    assumedWorkloads: assumedWorkloads?.map(toWireMessage),
  };
}

export function encodeRequest<M extends EstimatorMethod>(method: M, request: ClientRequests[M]): Buffer {
  return Buffer.from(bytesOf(METHODS[method][0], toWireMessage(request as NestedRequest)));
}

/** Calls an estimator as karmada-scheduler does. */
export class EstimatorClient {
  /** The scheduler's default. */
  timeoutMs = 3000;
  readonly #client: Client;

  constructor(
    address: string,
    { ca, cert, key }: { ca: string; cert?: string; key?: string },
    serverName?: string,
  ) {
    const pem = (text?: string): Buffer | null => (text === undefined ? null : Buffer.from(text));
    this.#client = new Client(address, credentials.createSsl(pem(ca), pem(key), pem(cert)), {
      'grpc.enable_http_proxy': 0,
      'grpc.enable_channelz': 0,
      ...(serverName !== undefined && { 'grpc.ssl_target_name_override': serverName }),
    });
  }

  maxAvailableReplicas(
    request: ClientRequests['MaxAvailableReplicas'],
    workload?: WorkloadName,
  ): Promise<number> {
    return this.call('MaxAvailableReplicas', request, workload);
  }

  /** The request may be one that is encoded already. */
  async call<M extends EstimatorMethod>(
    method: M,
    request: ClientRequests[M] | Buffer,
    workload?: WorkloadName,
  ): Promise<number> {
    const [, replyType, field] = METHODS[method];
    const bytes = Buffer.isBuffer(request) ? request : encodeRequest(method, request);
    const reply = messageType(replyType).decode(await this.#unary(`/${SERVICE}/${method}`, bytes, workload));
    return (reply as unknown as Record<typeof field, number>)[field];
  }

  /** The status from the standard gRPC health check, such as SERVING. */
  async health(): Promise<string> {
    const check = health.Check;
    if (!check) throw new Error('grpc-health-check has no Check method');
    const reply = await this.#unary(check.path, check.requestSerialize({ service: '' }));
    return (check.responseDeserialize(reply) as { status: string }).status;
  }

  close(): void {
    this.#client.close();
  }

  #unary(path: string, request: Buffer, workload?: WorkloadName): Promise<Buffer> {
    const metadata = new Metadata();
    if (workload) metadata.set('object', formatWorkloadName(workload));
    const identity = (bytes: Buffer): Buffer => bytes;
    const options = { deadline: Date.now() + this.timeoutMs };
    return new Promise((resolve, reject) => {
      const done = (error: ServiceError | null, reply?: Buffer): void =>
        reply ? resolve(reply) : reject(error ?? new Error('no reply'));
      this.#client.makeUnaryRequest(path, identity, identity, request, metadata, options, done);
    });
  }
}
