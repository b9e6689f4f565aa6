import { ServerResponse, type IncomingMessage, type RequestListener } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Fleet } from '../fleet/fleet.js';
import { messageOf } from '../util/errors.js';
import { SetMap } from '../util/set-map.js';
import type { Telemetry } from '../util/telemetry.js';
import { Deadline } from './deadline.js';
import { sendJson } from './exchange.js';
import { Caller, identityOf } from './host/caller.js';
import { Site } from './host/site.js';
import { createMetrics } from './metrics.js';
import { HostRefusal, Refusal, refusalFor, unavailable } from './refusals.js';
import { serveResource } from './routing.js';
import { staggerMs } from './stagger.js';
import { serveDocument } from './verbs/documents.js';
import { parseCall, type Call } from './wire/call.js';

export interface Gateway {
  request: RequestListener;
  upgrade: (request: IncomingMessage, socket: Duplex, head: Buffer) => void;
  /** Ends watches and other open-ended streams, so that their clients move to another replica. */
  endStreams: () => void;
}

const ALL_GROUPS = '*';

function refuse(response: ServerResponse, { code, status }: Refusal | HostRefusal): void {
  if (response.headersSent) return void response.destroy();
  const retryAfter = status.details?.retryAfterSeconds;
  sendJson(response, code, status, retryAfter ? { 'retry-after': retryAfter } : {});
}

export function createGateway(fleet: Fleet, karmadaNamespace: string, { log, registry }: Telemetry): Gateway {
  const streams = new SetMap<() => void>();
  const endStreamsOf = (group: string): void =>
    [...streams.get(group)].forEach((end, index, all) => setTimeout(end, staggerMs(index, all.length)));
  const metrics = createMetrics(registry, () => streams.get(ALL_GROUPS).size);
  const siteOf = fleet.perHost((host) => new Site(host, log.child({ host: host.name })));
  let isStopping = false;
  fleet.groups.onChange((_previous, current, name) => current ?? endStreamsOf(name));

  async function answer(
    request: IncomingMessage,
    response: ServerResponse,
    call: Call,
    isUpgrade: boolean,
  ): Promise<void> {
    const identity = identityOf(request);
    const group = fleet.groups.get(call.group);
    const site = group && siteOf(group.spec.cluster);
    // Never 404, which Karmada would take for a successful delete.
    if (!group || !site?.namespaces.synced)
      throw unavailable(`the group "${call.group}" is not served here, or not yet`);
    const onEnd = (end: () => void): void => {
      if (isStopping || response.destroyed) {
        end();
        return;
      }
      for (const key of [call.group, ALL_GROUPS]) {
        streams.add(key, end);
        response.once('close', () => streams.delete(key, end));
      }
    };
    const deadline = new Deadline();
    const work = async (): Promise<void> => {
      const caller = new Caller(await site.transport(), identity, deadline, request.headers['user-agent']);
      const visit = { request, response, call, group, caller, site, fleet, karmadaNamespace, metrics, onEnd };
      if (!call.target) return serveDocument(visit);
      await site.access.authenticate(caller);
      return serveResource(visit, call.target, isUpgrade);
    };
    await deadline.run(work, call, response, site.host.health);
  }

  async function serve(
    request: IncomingMessage,
    response: ServerResponse,
    isUpgrade: boolean,
  ): Promise<void> {
    const start = performance.now();
    let call: Call | undefined;
    try {
      call = parseCall(request.method ?? '', request.url ?? '');
      // Go then dials anew at once, and reaches another replica. After an empty watch it would back off.
      if (isStopping && call.verb === 'watch') return void request.socket.destroy();
      await answer(request, response, call, isUpgrade);
    } catch (error) {
      const isRefusal = error instanceof Refusal || error instanceof HostRefusal;
      const about = { group: call?.group, verb: call?.verb, resource: call?.target?.resource };
      if (!isRefusal && !response.destroyed)
        log.warn({ ...about, error: messageOf(error) }, 'could not serve a request');
      refuse(response, isRefusal ? error : refusalFor(error));
    }
    const verb = call?.verb ?? 'invalid';
    metrics.requests.inc({ verb, code: response.statusCode });
    metrics.duration.observe({ verb }, (performance.now() - start) / 1000);
  }

  return {
    request: (request, response) => void serve(request, response, false),
    upgrade(request, socket, head) {
      socket.on('error', () => socket.destroy()).unshift(head);
      // Until the host agrees to the upgrade, the answer is an ordinary one.
      const response = new ServerResponse(request);
      response.shouldKeepAlive = false;
      response.assignSocket(request.socket);
      response.once('finish', () => request.socket.destroySoon());
      void serve(request, response, true);
    },
    endStreams() {
      isStopping = true;
      endStreamsOf(ALL_GROUPS);
    },
  };
}
