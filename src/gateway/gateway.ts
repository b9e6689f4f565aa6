// The gateway's HTTP entry point. It finds a request's group and host, and hands the request to pipeline.ts.
import { ServerResponse, type IncomingMessage, type RequestListener } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Fleet } from '../fleet/fleet.js';
import { messageOf } from '../util/errors.js';
import type { Telemetry } from '../util/telemetry.js';
import { GatewayError, HostError, toGatewayError, unavailable } from './errors.js';
import { Caller, identityOf } from './host/caller.js';
import { Deadline } from './host/deadline.js';
import { HostState } from './host/host-state.js';
import { createMetrics } from './metrics.js';
import { OpenStreams } from './open-streams.js';
import { serveRequest } from './pipeline.js';
import { parseRequestInfo, type RequestInfo } from './wire/request-info.js';
import { sendJson } from './wire/responses.js';

export interface Gateway {
  request: RequestListener;
  upgrade: (request: IncomingMessage, socket: Duplex, head: Buffer) => void;
  /** Ends watches and other open-ended streams, so that their clients move to another replica. */
  endStreams: () => void;
}

function sendError(response: ServerResponse, { code, status }: GatewayError | HostError): void {
  if (response.headersSent) return void response.destroy();
  const retryAfter = status.details?.retryAfterSeconds;
  sendJson(response, code, status, retryAfter ? { 'retry-after': retryAfter } : {});
}

export function createGateway(fleet: Fleet, karmadaNamespace: string, { log, registry }: Telemetry): Gateway {
  const streams = new OpenStreams();
  const metrics = createMetrics(registry, () => streams.size);
  const hostStateOf = fleet.perHost((host) => new HostState(host, log.child({ host: host.name })));
  fleet.groups.onChange((_previous, current, name) => current ?? streams.endGroup(name));

  async function route(
    incoming: IncomingMessage,
    response: ServerResponse,
    info: RequestInfo,
    isUpgrade: boolean,
  ): Promise<void> {
    const identity = identityOf(incoming);
    const group = fleet.groups.get(info.group);
    const hostState = group && hostStateOf(group.spec.cluster);
    // Not a 404, because Karmada would treat that as a successful delete.
    if (!group || !hostState?.namespaces.synced)
      throw unavailable(`the group "${info.group}" is not served here, or not yet`);
    const registerStream = (end: () => void): void => streams.add(info.group, response, end);
    const deadline = new Deadline();
    const work = async (): Promise<void> => {
      const caller = new Caller(
        await hostState.transport(),
        identity,
        deadline,
        incoming.headers['user-agent'],
      );
      return serveRequest({
        incoming,
        response,
        info,
        isUpgrade,
        group,
        caller,
        hostState,
        fleet,
        karmadaNamespace,
        metrics,
        registerStream,
      });
    };
    await deadline.run(work, info, response, hostState.host.health);
  }

  function handleError(error: unknown, response: ServerResponse, info: RequestInfo | undefined): void {
    const isExpected = error instanceof GatewayError || error instanceof HostError;
    const fields = { group: info?.group, verb: info?.verb, resource: info?.target?.resource };
    if (!isExpected && !response.destroyed)
      log.warn({ ...fields, error: messageOf(error) }, 'could not serve a request');
    sendError(response, isExpected ? error : toGatewayError(error));
  }

  async function serve(
    incoming: IncomingMessage,
    response: ServerResponse,
    isUpgrade: boolean,
  ): Promise<void> {
    const start = performance.now();
    let info: RequestInfo | undefined;
    try {
      info = parseRequestInfo(incoming.method ?? '', incoming.url ?? '');
      // A Go client then reconnects at once, and reaches another replica. After an empty watch it would back off.
      if (streams.isDraining && info.verb === 'watch') return void incoming.socket.destroy();
      await route(incoming, response, info, isUpgrade);
    } catch (error) {
      handleError(error, response, info);
    }
    const verb = info?.verb ?? 'invalid';
    metrics.requests.inc({ verb, code: response.statusCode });
    metrics.duration.observe({ verb }, (performance.now() - start) / 1000);
  }

  return {
    request: (incoming, response) => void serve(incoming, response, false),
    upgrade(incoming, socket, head) {
      socket.on('error', () => socket.destroy()).unshift(head);
      // Until the host accepts the upgrade, the response is ordinary HTTP.
      const response = new ServerResponse(incoming);
      response.shouldKeepAlive = false;
      response.assignSocket(incoming.socket);
      response.once('finish', () => incoming.socket.destroySoon());
      void serve(incoming, response, true);
    },
    endStreams: () => streams.drain(),
  };
}
