// Failures that a real API server cannot be made to show on demand come from a scripted one.
import { once } from 'node:events';
import { createServer } from 'node:https';
import test from 'ava';
import { createAuthority } from '../../src/cli/x509.js';
import { Client } from '../../src/kube/client.js';
import { Informer } from '../../src/kube/informer.js';
import { ListWatch } from '../../src/kube/list-watch.js';
import { NODES } from '../../src/kube/resources.js';
import { eventually, settlesTo } from '../harness/eventually.js';

const node = (name, resourceVersion, labels = {}) => ({ metadata: { name, resourceVersion, labels } });
const list = (resourceVersion, items, next?) => (response) =>
  response.end(JSON.stringify({ metadata: { resourceVersion, continue: next }, items }));
const line = (type, object) => `${JSON.stringify({ type, object })}\n`;
const events =
  (...lines) =>
  (response) =>
    response.end(lines.join(''));
const refuse =
  (code, status = {}) =>
  (response) =>
    response
      .writeHead(code, { 'content-type': 'application/json' })
      .end(JSON.stringify({ message: 'no', ...status }));
const silence = (response) => response.flushHeaders();

/** Answers each request with the next step, then stays silent. */
async function watching(t, steps, watchSeconds = 30, latestVersion = '100') {
  const ca = await createAuthority('ca');
  const asked = [];
  const server = createServer(await ca.issue('CN=localhost'), (request, response) => {
    const query = new URL(request.url, 'https://localhost').searchParams;
    if (query.get('limit') === '1') return list(latestVersion, [])(response);
    asked.push(
      query.has('watch')
        ? `watch ${query.get('resourceVersion')}`
        : `list ${query.get('continue') ?? ''}`.trim(),
    );
    (steps[asked.length - 1] ?? silence)(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = new Client(() => ({
    route: { server: `https://127.0.0.1:${server.address().port}`, ca: ca.cert },
  }));
  const stop = new AbortController();
  t.teardown(() => {
    stop.abort();
    client.close();
    server.close().closeAllConnections();
  });
  const source = {
    subscribe(of, sink) {
      const watch = new ListWatch(client, of, sink, { watchSeconds });
      void watch.run(stop.signal);
      return watch;
    },
  };
  const informer = new Informer(source, NODES, {
    transform: ({ metadata: { name, labels } }) => name + (labels.mark ?? ''),
    signal: stop.signal,
  });
  return { asked, informer, names: () => [...informer.values()].sort() };
}

test('pages its list, then watches from the list’s version', async (t) => {
  const { asked, names } = await watching(t, [
    list('5', [node('a', '1')], 'more'),
    list('5', [node('b', '2')]),
  ]);
  await settlesTo(t, () => asked, ['list', 'list more', 'watch 5']);
  t.deepEqual(names(), ['a', 'b']);
});

test('resumes from the last event or bookmark', async (t) => {
  const { asked } = await watching(t, [
    list('5', []),
    events(line('ADDED', node('a', '6'))),
    events(line('BOOKMARK', node('', '9'))),
  ]);
  await settlesTo(t, () => asked, ['list', 'watch 5', 'watch 6', 'watch 9']);
});

const tooLarge = { details: { causes: [{ reason: 'ResourceVersionTooLarge' }] } };
for (const [how, step] of Object.entries({
  'a 410 answer': refuse(410),
  'a 410 event': events(line('ERROR', { code: 410 })),
  'a version from the future': refuse(504, tooLarge),
})) {
  test(`lists again after ${how}, and forgets what has gone`, async (t) => {
    const { asked, names } = await watching(t, [
      list('5', [node('a', '1'), node('b', '2')]),
      step,
      list('8', [node('b', '2'), node('c', '7')]),
    ]);
    await settlesTo(t, () => asked, ['list', 'watch 5', 'list', 'watch 8']);
    t.deepEqual(names(), ['b', 'c']);
  });
}

test('starts a list over when its continue token expires, and is not synced before the end', async (t) => {
  const { asked, informer, names } = await watching(t, [
    list('5', [node('a', '1')], 'more'),
    (response) => (t.false(informer.synced), refuse(410)(response)),
    list('8', [node('b', '2')]),
  ]);
  await settlesTo(t, () => asked, ['list', 'list more', 'list', 'watch 8']);
  t.deepEqual(names(), ['b']);
});

test('survives errors, resets, bad JSON and a line cut short, without a new list', async (t) => {
  const added = line('ADDED', node('a', '6'));
  const steps = [
    refuse(500),
    (response) => response.destroy(),
    events('{"type":\n'),
    events(added.slice(0, 20)),
    events(added),
  ];
  const { asked, names } = await watching(t, [list('5', []), ...steps]);
  await settlesTo(t, () => asked, ['list', ...steps.map(() => 'watch 5'), 'watch 6']);
  t.deepEqual(names(), ['a']);
});

test('lists again when a failure turns out to have been a restore from a backup', async (t) => {
  const steps = [
    list('9', [node('a', '1'), node('b', '9')]),
    (response) => response.destroy(),
    list('4', [node('a', '1')]),
  ];
  const { asked, names } = await watching(t, steps, 30, '4');
  await settlesTo(t, () => asked, ['list', 'watch 9', 'list', 'watch 4']);
  t.deepEqual(names(), ['a']);
});

test('catches up on what a silent watch has missed', async (t) => {
  const { asked, informer, names } = await watching(t, [
    list('5', []),
    silence,
    events(line('ADDED', node('a', '6'))),
  ]);
  await settlesTo(t, () => asked, ['list', 'watch 5']);
  await informer.catchUp();
  t.deepEqual(names(), ['a']);
});

test('joins an event that is split inside a character', async (t) => {
  const bytes = Buffer.from(line('ADDED', node('a', '6', { mark: '北' })));
  const cut = bytes.indexOf('北') + 1;
  const { names } = await watching(t, [
    list('5', []),
    (response) =>
      response.write(bytes.subarray(0, cut), () => setTimeout(() => response.write(bytes.subarray(cut)), 20)),
  ]);
  await settlesTo(t, names, ['a北']);
});

test('forgets many objects over several turns, but not one that has come back meanwhile', async (t) => {
  let sink;
  const source = { subscribe: (_of, it) => (sink = it) };
  const informer = new Informer(source, NODES, {
    transform: () => true,
    signal: new AbortController().signal,
  });
  for (let i = 0; i < 20_000; i++) sink.changed('ADDED', node(`n${i}`, '1'));
  sink.listStarted();
  sink.listEnded('2');
  sink.changed('ADDED', node('n19999', '3'));
  await settlesTo(t, () => [informer.size, informer.get('n19999')], [1, true]);
});

test('gives up a silent connection', async (t) => {
  const { names } = await watching(t, [list('5', []), silence, events(line('ADDED', node('a', '6')))], 1);
  await settlesTo(t, names, ['a']);
});

test('backs off from a server that closes each watch at once', async (t) => {
  const times = [];
  const close = (response) => (times.push(performance.now()), response.end());
  await watching(t, [list('5', []), close, close, close, close, close]);
  await eventually('five watches', () => times.length === 5);
  // The four waits are at least 50, 100, 200 and 400 ms; load only makes them longer.
  t.true(times[4] - times[0] >= 700);
});

test('tells listeners only of changes to what is kept', async (t) => {
  const { informer, asked } = await watching(t, [
    list('5', [node('a', '1')]),
    events(
      line('MODIFIED', node('a', '6')),
      line('MODIFIED', node('a', '7', { mark: '!' })),
      line('DELETED', node('a', '8')),
    ),
  ]);
  const told = [];
  informer.onChange((previous, current) => told.push([previous, current]));
  await eventually('the second watch', () => asked.includes('watch 8'));
  t.deepEqual(told, [
    [undefined, 'a'],
    ['a', 'a!'],
    ['a!', undefined],
  ]);
});
