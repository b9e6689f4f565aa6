// The gRPC adapter. Karmada drops every cluster's estimate if one call fails, so a failure is answered with -1.
import { Server, type handleUnaryCall } from '@grpc/grpc-js';
import { ReflectionService } from '@grpc/reflection';
import { HealthImplementation, protoPath as HEALTH_PROTO } from 'grpc-health-check';
import type { ClusterSource, KnownTemplate, WorkloadName } from '../capacity/cluster-source.js';
import type { PlacementRule } from '../capacity/rules/rule.js';
import { REQUEST_PARSERS, type ParsedRequest } from './methods.js';
import type { CallFailure, EstimatorReporter } from './reporter.js';
import { requestTimeout } from './request-timeout.js';
import {
  messageType,
  METHODS,
  packageDefinition,
  parseWorkloadName,
  SERVICE,
  type EstimatorMethod,
  type WireRequests,
} from './wire.js';

const UNKNOWN_ANSWER = -1;
// The default of Go's gRPC servers, and so of Karmada's own estimator.
const MAX_REQUEST_BYTES = 4 * 1024 * 1024;
const MAX_CALLS_PER_CONNECTION = 2048;

type WireRequest = WireRequests[EstimatorMethod];

function handlerOf(
  method: EstimatorMethod,
  source: ClusterSource,
  rules: readonly PlacementRule[],
  reporter: EstimatorReporter,
): handleUnaryCall<Buffer, number> {
  const requestType = messageType(METHODS[method][0]);
  const parse = REQUEST_PARSERS[method] as (request: WireRequest, workload?: WorkloadName) => ParsedRequest;
  return (call, reply) => {
    const startedAt = performance.now();
    const object = call.metadata.get('object')[0]?.toString();
    const workload = object === undefined ? undefined : parseWorkloadName(object);
    let cluster: string | undefined;
    const end = (outcome: number | CallFailure): void => {
      const isAnswer = typeof outcome === 'number';
      reporter.answered(method, startedAt, isAnswer ? undefined : { ...outcome, cluster, object });
      reply(null, isAnswer ? outcome : UNKNOWN_ANSWER);
    };

    let compute: ParsedRequest;
    try {
      const request = requestType.decode(call.request) as unknown as WireRequest;
      cluster = request.cluster;
      compute = parse(request, workload);
    } catch (error) {
      end({ cause: 'bad_request', error });
      return;
    }
    const target = source.clusterOf(cluster);
    if (typeof target === 'string') {
      end({ cause: target });
      return;
    }

    const answer = (template: KnownTemplate | undefined): number | CallFailure => {
      if (template?.onlyIn?.has(cluster) === false) return 0;
      try {
        return compute(target, rules, template);
      } catch (error) {
        return { cause: 'internal', error };
      }
    };
    const template =
      workload && method !== 'GetUnschedulableReplicas' ? source.templateOf(workload) : undefined;
    if (template instanceof Promise) void template.then((it) => end(answer(it)));
    else end(answer(template));
  };
}

export function createEstimator(
  source: ClusterSource,
  rules: readonly PlacementRule[],
  reporter: EstimatorReporter,
): Server {
  const methods = Object.keys(METHODS) as EstimatorMethod[];
  const pathOf = (method: EstimatorMethod): string => `/${SERVICE}/${method}`;
  const onTimeout = (method: EstimatorMethod) => (): number => {
    reporter.answered(method, performance.now(), {
      cause: 'bad_request',
      error: 'the request did not arrive whole',
    });
    return UNKNOWN_ANSWER;
  };
  const server = new Server({
    'grpc.enable_channelz': 0,
    'grpc.max_receive_message_length': MAX_REQUEST_BYTES,
    'grpc.max_concurrent_streams': MAX_CALLS_PER_CONNECTION,
    interceptors: [requestTimeout(new Map(methods.map((it) => [pathOf(it), onTimeout(it)])))],
  });
  for (const method of methods) {
    const [, replyName, field] = METHODS[method];
    const replyType = messageType(replyName);
    const encode = (count: number): Buffer => replyType.encode({ [field]: count }).finish() as Buffer;
    // The handler decodes, since grpc-js would answer an unreadable request with an error.
    server.register(
      pathOf(method),
      handlerOf(method, source, rules, reporter),
      encode,
      (bytes) => bytes,
      'unary',
    );
  }
  new HealthImplementation({ '': 'SERVING', [SERVICE]: 'SERVING' }).addToServer(server);
  new ReflectionService(packageDefinition(HEALTH_PROTO)).addToServer(server);
  return server;
}
