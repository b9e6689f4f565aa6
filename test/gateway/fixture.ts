import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { linesOf } from '../../src/kube/list-watch.js';
import type { Api } from '../harness/api.js';
import { eventually } from '../harness/eventually.js';
import type { Lab } from '../harness/lab.js';
import { nodeGroup } from '../harness/manifests.js';

export const EDGE_TOLERATION = { key: 'edge', operator: 'Exists', effect: 'NoSchedule' };

/** Applies a NodeGroup, and gives its API once the gateway serves it. */
export async function addGroup(lab: Lab, name: string, spec = {}) {
  await eventually('the NodeGroup CRD', () => lab.karmada.apply(nodeGroup(name, spec)));
  const api = lab.group(name);
  await eventually(`the group ${name}`, () => api.client.text({ path: '/readyz' }));
  return api;
}

export const post = (api: Api, path: string, body: object) =>
  api.client.json<ReturnType<typeof JSON.parse>>({ method: 'POST', path, body });
export const put = (api: Api, path: string, body: object) =>
  api.client.json<ReturnType<typeof JSON.parse>>({ method: 'PUT', path, body });
export const remove = (api: Api, path: string) => api.client.text({ method: 'DELETE', path });
export const namesIn = ({ items }) =>
  items.map(({ metadata }) => [metadata.namespace, metadata.name].filter(Boolean).join('/'));

/** Sends a path and a body exactly as given, and returns whatever comes back. */
export async function rawCall(
  lab: Lab,
  path: string,
  { method = 'GET', headers = {}, body = undefined as string | Buffer, token = lab.hostToken } = {},
) {
  const outgoing = request({
    host: lab.service.address,
    port: lab.service.ports.gateway,
    ca: lab.sandbox.ca.cert,
    method,
    path,
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      'content-type': 'application/json',
      ...headers,
    },
  });
  const [response] = (await once(outgoing.on('error', () => {}).end(body), 'response')) as [IncomingMessage];
  return {
    code: response.statusCode,
    text: await text(response),
    retryAfter: response.headers['retry-after'],
  };
}

interface WatchOptions {
  /** Returns 'cut' to read no further. */
  onEvent?: (event) => unknown;
  headers?: Record<string, string>;
}

/** Opens a watch, and collects its events. `ended` settles when either side has closed it. */
export async function openWatch(api: Api, path: string, query = {}, { onEvent, headers }: WatchOptions = {}) {
  const response = await api.client.open({
    path,
    query: { watch: true, ...query },
    headers,
    idleTimeoutMs: 600_000,
  });
  const events = [];
  const ended = (async () => {
    for await (const lines of linesOf(response)) {
      for (const event of lines.map((line) => JSON.parse(line))) {
        events.push(event);
        if (onEvent?.(event) === 'cut') return;
      }
    }
  })().catch(() => {});
  const summary = () =>
    events.map(({ type, object }) => `${type} ${object.metadata.name ?? object.code ?? ''}`.trim());
  return { events, summary, ended, close: () => void response.destroy() };
}
