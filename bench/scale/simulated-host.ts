// A process that plays a host too large for a real API server on a small machine: paged lists, watches
// with history, and pods that are replaced at a steady rate. POST /expire makes every watcher list again.
import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { seeded } from '../measure.js';
import { namespaceAt, nodeAt, NODES_PER_GROUP, podAt, PODS_PER_NODE } from './fleet-objects.js';

const text = { type: 'string' } as const;
const { values } = parseArgs({ options: { port: text, groups: text, churn: text, 'cert-dir': text } });
const groups = Number(values.groups);
const slots = groups * NODES_PER_GROUP * PODS_PER_NODE;
const HISTORY = 100_000;

let version = 1;
let oldestVersion = 1;
const lives = new Uint16Array(slots);
const versions = new Uint32Array(slots).fill(1);
let history: { type: string; slot: number; life: number; version: number }[] = [];
const watchers = new Map<ServerResponse, string>();

const versioned = (object, at: number) => ({
  ...object,
  metadata: { ...object.metadata, resourceVersion: String(at) },
});
const lineOf = ({ type, slot, life, version }) =>
  `${JSON.stringify({ type, object: { kind: 'Pod', apiVersion: 'v1', ...versioned(podAt(slot, life), version) } })}\n`;

// A list stays as it was at its first page.
let listed = { version, lives, versions };
const COLLECTIONS = {
  namespaces: { kind: 'Namespace', size: groups, at: (i) => versioned(namespaceAt(i), 1) },
  nodes: { kind: 'Node', size: groups * NODES_PER_GROUP, at: (i) => versioned(nodeAt(i), 1) },
  pods: { kind: 'Pod', size: slots, at: (i) => versioned(podAt(i, listed.lives[i]), listed.versions[i]) },
};

function page(plural: string, query: URLSearchParams) {
  const { kind = 'Any', size = 0, at = undefined } = COLLECTIONS[plural] ?? {};
  const from = Number(query.get('continue') ?? 0);
  if (plural === 'pods' && from === 0) listed = { version, lives: lives.slice(), versions: versions.slice() };
  const to = Math.min(size, from + Number(query.get('limit') ?? size));
  const metadata = {
    resourceVersion: String(plural === 'pods' ? listed.version : version),
    continue: to < size ? String(to) : undefined,
  };
  return {
    kind: `${kind}List`,
    apiVersion: 'v1',
    metadata,
    items: Array.from({ length: to - from }, (_, i) => at(from + i)),
  };
}

const GONE = `${JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old resource version' } })}\n`;

function watch(plural: string, query: URLSearchParams, response: ServerResponse) {
  const from = Number(query.get('resourceVersion'));
  if (plural === 'pods' && from < oldestVersion) return response.end(GONE);
  response.flushHeaders();
  if (plural === 'pods')
    response.write(
      history
        .filter((event) => event.version > from)
        .map(lineOf)
        .join(''),
    );
  watchers.set(response, plural);
  const end = () => {
    if (watchers.delete(response))
      response.end(`${JSON.stringify({ type: 'BOOKMARK', object: versioned({}, version) })}\n`);
  };
  setTimeout(end, Number(query.get('timeoutSeconds')) * 1000);
  response.on('close', () => watchers.delete(response));
}

const random = seeded(3);
setInterval(() => {
  const first = history.length;
  // A replacement is two events, and this runs ten times a second.
  for (let i = 0; i < Number(values.churn) / 20; i++) {
    const slot = Math.floor(random() * slots);
    history.push({ type: 'DELETED', slot, life: lives[slot], version: ++version });
    history.push({ type: 'ADDED', slot, life: ++lives[slot], version: (versions[slot] = ++version) });
  }
  const lines = history.slice(first).map(lineOf).join('');
  for (const [response, plural] of watchers) if (plural === 'pods') response.write(lines);
  if (history.length > 2 * HISTORY) {
    history = history.slice(-HISTORY);
    oldestVersion = history[0].version;
  }
}, 100);

const DISCOVERY = {
  kind: 'APIResourceList',
  groupVersion: 'v1',
  resources: Object.entries(COLLECTIONS).map(([name, { kind }]) => ({
    name,
    kind,
    namespaced: name === 'pods',
    verbs: ['get', 'list', 'watch'],
  })),
};

const read = (name: string) => readFileSync(join(values['cert-dir'], name));
createServer(
  { cert: read('tls.crt'), key: read('tls.key'), keepAliveTimeout: 90_000 },
  (request, response) => {
    const { pathname, searchParams: query } = new URL(request.resume().url, 'https://host');
    const plural = pathname.split('/').at(-1);
    const reply = (body: object, code = 200) => response.writeHead(code).end(JSON.stringify(body));
    response.setHeader('content-type', 'application/json');
    if (pathname === '/expire') {
      for (const watcher of watchers.keys()) watcher.end(GONE);
      watchers.clear();
      return reply({});
    }
    if (pathname === '/readyz')
      return reply({ podWatches: [...watchers.values()].filter((it) => it === 'pods').length });
    if (pathname === '/api/v1') return reply(DISCOVERY);
    if (plural.endsWith('reviews'))
      return reply({ status: { allowed: true, userInfo: { username: 'karmada' } } }, 201);
    if (query.has('watch')) return watch(plural, query, response);
    if (query.has('limit')) return reply(page(plural, query));
    reply(
      { kind: 'Status', code: 404, message: `the simulated host has no ${request.method} ${pathname}` },
      404,
    );
  },
).listen(Number(values.port), '127.0.0.1');
