// The watch cache, with its two watches racing in orders that a real API server produces only by chance.
import { PassThrough } from 'node:stream';
import { json } from 'node:stream/consumers';
import test from 'ava';
import { pino } from 'pino';
import { NamespaceCache } from '../../src/gateway/cache/namespace-cache.js';
import { WatchCache } from '../../src/gateway/cache/watch-cache.js';
import { Watcher } from '../../src/gateway/cache/watcher.js';
import { PODS } from '../../src/kube/resources.js';
import { settlesTo } from '../harness/eventually.js';

const owned = (resourceVersion: string) => ({
  metadata: {
    name: 'g--shop',
    resourceVersion,
    labels: { 'edgegroups.dev/group': 'g' },
    annotations: { 'edgegroups.dev/namespace': 'shop' },
  },
});
const pod = (name: string, version: number, more = {}) => ({
  metadata: { namespace: 'g--shop', name, resourceVersion: `${version}` },
  ...more,
});

/** A cache of pods, whose pod and namespace events the test sends. `find` serves the reads of a namespace. */
function cacheWith(find: () => Promise<unknown>) {
  const handlers = {} as Record<string, ReturnType<typeof JSON.parse>>;
  const source = { subscribe: (of, handler) => (handlers[of.plural] = handler) };
  const host = { name: 'edge', source, client: { find }, signal: new AbortController().signal } as never;
  const namespaces = new NamespaceCache(host);
  const view = {
    host: 'edge',
    resource: 'pods',
    scope: 'namespaced',
    plainNameOf: namespaces.plainNameOf,
  } as const;
  const cache = new WatchCache({ host, namespaces, log: pino({ level: 'silent' }) }, PODS, view);
  for (const handler of Object.values(handlers)) {
    handler.listStarted();
    handler.listEnded('1');
  }
  function watch(version: number) {
    const output = new PassThrough().setEncoding('utf8');
    let text = '';
    output.on('data', (chunk) => (text += chunk));
    const options = {
      group: 'g',
      of: PODS,
      selection: { labels: [], fields: [] },
      version,
      wantsBookmarks: true,
    };
    cache.attach(new Watcher(output, { ...options, onEvents() {}, onTooSlow() {} }));
    const events = () =>
      text
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    return () =>
      events().map(({ type, object }) => `${type} ${object.metadata.resourceVersion ?? object.code}`);
  }
  return { cache, watch, pods: handlers.pods, namespaces: handlers.namespaces };
}

test('an object that comes before its namespace is not lost, nor overtaken by a bookmark', async (t) => {
  let reads = 0;
  const { watch, pods } = cacheWith(async () =>
    reads++ === 0 ? Promise.reject(new Error('down')) : owned('2'),
  );
  const events = watch(1);
  pods.changed('ADDED', pod('a', 3));
  pods.bookmark('4');
  pods.changed('DELETED', pod('a', 5));
  await settlesTo(t, events, ['ADDED 3', 'BOOKMARK 4', 'DELETED 5']);
});

test("events that come after their namespace's deletion are still sent", async (t) => {
  const { watch, pods, namespaces } = cacheWith(async () => undefined);
  const events = watch(1);
  namespaces.changed('ADDED', owned('2'));
  namespaces.changed('DELETED', owned('5'));
  pods.changed('ADDED', pod('a', 3));
  pods.changed('DELETED', pod('a', 4));
  await settlesTo(t, events, ['ADDED 3', 'DELETED 4']);
});

test("a foreign namespace that reuses a deleted one's name shows nothing", async (t) => {
  const { watch, pods, namespaces } = cacheWith(async () => ({
    metadata: { name: 'g--shop', resourceVersion: '4' },
  }));
  const events = watch(1);
  namespaces.changed('DELETED', owned('3'));
  pods.changed('ADDED', pod('a', 5));
  pods.bookmark('6');
  await settlesTo(t, events, ['BOOKMARK 6']);
});

test('a client from a replica that is ahead gets nothing twice, and a new list expires it', async (t) => {
  const { watch, pods, namespaces } = cacheWith(async () => undefined);
  namespaces.changed('ADDED', owned('2'));
  const events = watch(4);
  pods.changed('ADDED', pod('a', 3));
  pods.changed('MODIFIED', pod('a', 4));
  pods.changed('MODIFIED', pod('a', 5));
  pods.listStarted();
  pods.listEnded('9');
  await settlesTo(t, events, ['MODIFIED 5', 'ERROR 410']);
});

test('history is bounded by size and by age, and an unused cache becomes idle', async (t) => {
  const { cache, watch, pods, namespaces } = cacheWith(async () => undefined);
  namespaces.changed('ADDED', owned('2'));
  const big = { text: 'x'.repeat(2 ** 20) };
  for (let version = 3; version <= 50; version++) pods.changed('MODIFIED', pod('a', version, big));
  await settlesTo(t, watch(3), ['ERROR 410']);
  t.is(cache.store.changesSince('g', 48).length, 2);
  t.deepEqual(cache.store.changesSince('quiet', 1), []);
  for (let sweeps = 0; sweeps < 10; sweeps++) cache.sweep();
  t.deepEqual([cache.store.changesSince('g', 48), cache.store.changesSince('g', 50)], [undefined, []]);
  t.true(cache.isIdle);
});

test('a watch that ends before its delayed 410 gets the 410, and no bookmark past what it missed', async (t) => {
  const output = new PassThrough();
  const selection = { labels: [], fields: [] };
  const options = { group: 'g', of: PODS, selection, version: 1, wantsBookmarks: true };
  const watcher = new Watcher(output, { ...options, onEvents() {}, onTooSlow() {} });
  watcher.expire(60_000);
  watcher.bookmark(9);
  watcher.end();
  t.like(await json(output), { type: 'ERROR', object: { code: 410 } });
});
