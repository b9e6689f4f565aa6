// The gRPC adapter. Karmada drops every cluster's estimate if one call fails, so no call does: it gets -1.
import { Server, type sendUnaryData, type ServerUnaryCall } from '@grpc/grpc-js';
import { ReflectionService } from '@grpc/reflection';
import { HealthImplementation, protoPath as HEALTH_PROTO } from 'grpc-health-check';
import type { TargetCluster } from '../capacity/admission/admission.js';
import type { Rule } from '../capacity/rules/rule.js';
import { QUESTIONS, type Question } from './answers.js';
import type { Cause, Failure, Reporter } from './reporter.js';
import { SlowCallers } from './slow-callers.js';
import type { KnownTemplate, TemplateReader } from './template-reader.js';
import {
  messageType,
  METHODS,
  packageDefinition,
  parseObject,
  SERVICE,
  type Method,
  type Requests,
} from './wire.js';

/** Where the estimator's knowledge comes from: live clusters, or a snapshot. */
export interface ClusterSource {
  clusterOf(cluster: string): TargetCluster | Extract<Cause, 'unknown_cluster' | 'not_synced' | 'stale'>;
  templateOf: TemplateReader;
}

const CANNOT_TELL = -1;
// As much as any Go gRPC server takes by default, Karmada's own estimator included.
const MAX_REQUEST_BYTES = 4 * 1024 * 1024;
const MAX_CALLS_A_CONNECTION = 2048;

type Handler = (call: ServerUnaryCall<Buffer, number>, reply: sendUnaryData<number>) => void;

function handlerOf(
  method: Method,
  world: ClusterSource,
  rules: readonly Rule[],
  reporter: Reporter,
): Handler {
  const requestType = messageType(METHODS[method][0]);
  const read = QUESTIONS[method] as (
    request: Requests[Method],
    workload?: ReturnType<typeof parseObject>,
  ) => Question;
  return (call, reply) => {
    const startedAt = performance.now();
    const object = call.metadata.get('object')[0]?.toString();
    const workload = object === undefined ? undefined : parseObject(object);
    let cluster: string | undefined;
    const end = (outcome: number | Failure): void => {
      const isAnswer = typeof outcome === 'number';
      reporter.answered(method, startedAt, isAnswer ? undefined : { ...outcome, cluster, object });
      reply(null, isAnswer ? outcome : CANNOT_TELL);
    };

    let question: Question;
    try {
      const request = requestType.decode(call.request) as unknown as Requests[Method];
      cluster = request.cluster;
      question = read(request, workload);
    } catch (error) {
      end({ cause: 'bad_request', error });
      return;
    }
    const place = world.clusterOf(cluster);
    if (typeof place === 'string') {
      end({ cause: place });
      return;
    }

    const answer = (template: KnownTemplate | undefined): number | Failure => {
      if (template?.onlyIn?.has(cluster) === false) return 0;
      try {
        return question(place, rules, template);
      } catch (error) {
        return { cause: 'internal', error };
      }
    };
    const template =
      workload && method !== 'GetUnschedulableReplicas' ? world.templateOf(workload) : undefined;
    if (template instanceof Promise) void template.then((it) => end(answer(it)));
    else end(answer(template));
  };
}

export function createEstimator(world: ClusterSource, rules: readonly Rule[], reporter: Reporter): Server {
  const methods = new Map((Object.keys(METHODS) as Method[]).map((it) => [`/${SERVICE}/${it}`, it]));
  const slowCallers = new SlowCallers(new Set(methods.keys()), (path) => {
    const failure = { cause: 'bad_request', error: 'the request did not arrive whole' } as const;
    reporter.answered(methods.get(path) as Method, performance.now(), failure);
    return CANNOT_TELL;
  });
  const server = new Server({
    'grpc.enable_channelz': 0,
    'grpc.max_receive_message_length': MAX_REQUEST_BYTES,
    'grpc.max_concurrent_streams': MAX_CALLS_A_CONNECTION,
    interceptors: [slowCallers.interceptor],
  });
  for (const [path, method] of methods) {
    const [, replyName, field] = METHODS[method];
    const replyType = messageType(replyName);
    const handle = handlerOf(method, world, rules, reporter);
    const handler: Handler = (call, reply) => {
      if (slowCallers.arrived(call)) handle(call, reply);
    };
    const encode = (count: number): Buffer => replyType.encode({ [field]: count }).finish() as Buffer;
    // The handler decodes, since grpc-js would answer an unreadable request with an error.
    server.register(path, handler, encode, (bytes) => bytes, 'unary');
  }
  new HealthImplementation({ '': 'SERVING', [SERVICE]: 'SERVING' }).addToServer(server);
  new ReflectionService(packageDefinition(HEALTH_PROTO)).addToServer(server);
  return server;
}
