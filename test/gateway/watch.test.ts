// Watches and deletion, against a real API server and two replicas.
import { drive, seeded } from '../../bench/measure.js';
import { NODE_GROUPS } from '../../src/api/node-group.js';
import { CLUSTERS, keyOf, NODES } from '../../src/kube/resources.js';
import { sleep } from '../../src/util/waiting.js';
import type { Api } from '../harness/api.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { deployment, namespace, nodeGroup } from '../harness/manifests.js';
import { addNode } from '../harness/nodes.js';
import { testWith } from '../harness/real-test.js';
import { sumOfMetric, type Service } from '../harness/service.js';
import { addGroup, namesIn, openWatch, post, put, remove } from './fixture.js';

const test = testWith('kubectl');
const MAPS = '/api/v1/configmaps';
let lab: Lab;
let second: Service;
let beijing: Api;
let hangzhou: Api;

const mapsIn = (space: string) => `/api/v1/namespaces/${space}/configmaps`;
const versionOf = async (api: Api, path: string) => (await api.read(path)).metadata.resourceVersion;
const ownedNamespace = (group: string, name: string) =>
  namespace(`${group}--${name}`, {
    labels: { 'edgegroups.dev/group': group },
    annotations: { 'edgegroups.dev/namespace': name },
  });

test.before(async () => {
  lab = await Lab.bare();
  [beijing, hangzhou] = [await addGroup(lab, 'beijing'), await addGroup(lab, 'hangzhou')];
  second = await lab.startService({ name: 'second' });
  for (const group of [beijing, hangzhou]) await post(group, '/api/v1/namespaces', namespace('shop'));
});
test.after.always(() => lab?.stop());

test.serial("a watcher that is cut and moves between replicas sees exactly the host's events", async (t) => {
  const random = seeded(5);
  const pick = <T>(from: T[]) => from[Math.floor(random() * from.length)];
  const replicas = [beijing, lab.group('beijing', lab.hostToken, second)];
  const labelSelector = 'shown=yes';
  for (const replica of replicas) await replica.read(MAPS);
  const start = await versionOf(lab.host, MAPS);
  const onHost = await openWatch(lab.host, MAPS, { resourceVersion: start, labelSelector });
  const describe = ({ type, object: { metadata } }) =>
    `${metadata.resourceVersion} ${type} ${keyOf(metadata).replace('beijing--', '')}`;

  // An informer: it resumes from the last version that it saw, and lists again only when told to.
  const [seen, relists] = [[] as string[], [] as [number, number][]];
  const view = new Map<string, string>();
  let [version, isDone, cuts, close] = [start, false, 0, () => {}];
  const cutRandom = seeded(6);
  const following = (async () => {
    while (!isDone) {
      const replica = replicas[cuts++ % 2];
      let isExpired = false;
      const follow = async () => {
        const watch = await openWatch(
          replica,
          MAPS,
          { resourceVersion: version, labelSelector, allowWatchBookmarks: true },
          {
            onEvent: (event) => {
              if ((isExpired = event.type === 'ERROR')) return 'cut';
              const { metadata } = event.object;
              version = metadata.resourceVersion;
              if (event.type === 'BOOKMARK') return;
              seen.push(describe(event));
              if (event.type === 'DELETED') view.delete(keyOf(metadata));
              else view.set(keyOf(metadata), version);
              return cutRandom() < 0.2 && 'cut';
            },
          },
        );
        close = watch.close;
        if (!isDone) await watch.ended;
        watch.close();
        if (!isExpired) return;
        const { items, metadata } = await replica.read(`${MAPS}?labelSelector=${labelSelector}`);
        relists.push([Number(version), Number(metadata.resourceVersion)]);
        version = metadata.resourceVersion;
        view.clear();
        for (const item of items) view.set(keyOf(item.metadata), item.metadata.resourceVersion);
      };
      await follow().catch(() => sleep(10));
    }
  })();

  const spaces = ['beijing--shop', 'hangzhou--shop', 'default'];
  const live = new Set<string>();
  const churn = async (step: number) => {
    if (random() < 0.08) {
      // Its first object follows at once, so the two watches race.
      const made =
        random() < 0.8 ? ownedNamespace('beijing', `n${step}`) : namespace(`beijing--alike${step}`);
      await post(lab.host, '/api/v1/namespaces', made);
      spaces.unshift(made.metadata.name);
    }
    const [space, name] = [random() < 0.3 ? spaces[0] : pick(spaces), `m${pick([1, 2, 3])}`];
    const [path, body] = [
      `${mapsIn(space)}/${name}`,
      { metadata: { name, labels: { shown: pick(['yes', 'yes', 'no']) } }, data: { step: `${step}` } },
    ];
    if (!live.has(path)) await post(lab.host, mapsIn(space), body).then(() => live.add(path));
    else if (random() < 0.3) await remove(lab.host, path).then(() => live.delete(path));
    else await put(lab.host, path, body);
  };
  await drive(300, 1, churn);
  t.deepEqual(relists, []);
  await Promise.all([second.restart('SIGKILL'), drive(150, 1, (step) => churn(300 + step))]);
  await drive(150, 1, (step) => churn(450 + step));

  const isOurs = ({ metadata }) => /^beijing--(?!alike)/.test(metadata.namespace);
  const { items } = await lab.host.read(`${MAPS}?labelSelector=${labelSelector}`);
  const state = items
    .filter(isOurs)
    .map(({ metadata }) => [keyOf(metadata).replace('beijing--', ''), metadata.resourceVersion]);
  await settlesTo(t, () => Object.fromEntries(view), Object.fromEntries(state));
  const isRelisted = (event: string) =>
    relists.some(([from, to]) => parseInt(event) > from && parseInt(event) <= to);
  const expected = () =>
    onHost.events
      .filter((it) => isOurs(it.object))
      .map(describe)
      .filter((it) => !isRelisted(it));
  await eventually('the last event', () => expected().at(-1) === seen.at(-1));
  t.deepEqual(seen, expected());
  t.true(cuts > 10 && seen.length > 100);
  isDone = true;
  [close, onHost.close].forEach((it) => it());
  await following;
});

test.serial(
  'a watch sends initial events if asked, ends with a bookmark, and expires if it starts too early',
  async (t) => {
    await post(hangzhou, '/api/v1/namespaces/shop/secrets', { metadata: { name: 'a' } });
    const initial = {
      sendInitialEvents: true,
      resourceVersionMatch: 'NotOlderThan',
      allowWatchBookmarks: true,
    };
    const watch = await openWatch(hangzhou, '/api/v1/secrets', { ...initial, timeoutSeconds: 1 });
    await watch.ended;
    t.deepEqual(watch.summary().slice(0, 2), ['ADDED a', 'BOOKMARK']);
    t.deepEqual(watch.events[1].object.metadata.annotations, { 'k8s.io/initial-events-end': 'true' });

    const quiet = await openWatch(hangzhou, '/api/v1/secrets', {
      resourceVersion: watch.events[1].object.metadata.resourceVersion,
      allowWatchBookmarks: true,
    });
    const ownless = await openWatch(beijing, '/api/v1/secrets');
    const { metadata } = await post(beijing, '/api/v1/namespaces/shop/secrets', { metadata: { name: 'b' } });
    await settlesTo(t, ownless.summary, ['ADDED b']);
    // A replica that stops ends its watches.
    await lab.service.restart();
    await quiet.ended;
    t.deepEqual([...new Set(quiet.summary())], ['BOOKMARK']);
    t.true(Number(quiet.events.at(-1).object.metadata.resourceVersion) >= Number(metadata.resourceVersion));

    const old = await openWatch(hangzhou, '/api/v1/secrets', { resourceVersion: 2 });
    await old.ended;
    t.deepEqual(old.summary(), ['ERROR 410']);
  },
);

test.serial('a node that moves leaves one view and enters the other', async (t) => {
  const watches = await Promise.all([beijing, hangzhou].map((api) => openWatch(api, '/api/v1/nodes')));
  const changes = () => watches.map((it) => it.summary().filter((event) => !event.startsWith('MODIFIED')));
  await addNode(lab.host, 'mover', { location: 'beijing' });
  await settlesTo(t, changes, [['ADDED mover'], []]);
  await lab.host.client.patch(NODES, { name: 'mover' }, { metadata: { labels: { location: 'hangzhou' } } });
  await settlesTo(t, changes, [['ADDED mover', 'DELETED mover'], ['ADDED mover']]);
  watches.forEach((it) => it.close());
});

test.serial('when a namespace changes owner on the host, watchers must list again', async (t) => {
  await lab.host.apply(namespace('hangzhou--given'));
  await post(lab.host, mapsIn('hangzhou--given'), { metadata: { name: 'kept' } });
  const path = `${MAPS}?fieldSelector=metadata.name%3Dkept`;
  const watch = await openWatch(hangzhou, MAPS, { resourceVersion: await versionOf(hangzhou, path) });
  await lab.host.apply(ownedNamespace('hangzhou', 'given'));
  await watch.ended;
  t.deepEqual(watch.summary(), ['ERROR 410']);
  t.deepEqual(namesIn(await hangzhou.read(path)), ['given/kept']);
});

test.serial("watches of one namespace and of Tables show only the group's objects", async (t) => {
  const table = { accept: 'application/json;as=Table;v=v1;g=meta.k8s.io' };
  const path = '/api/v1/namespaces/shop/serviceaccounts';
  const resourceVersion = await versionOf(beijing, path);
  const fromHost = await openWatch(beijing, path, { resourceVersion });
  await beijing.read('/api/v1/serviceaccounts');
  const fromMemory = await openWatch(beijing, path);
  const rows = await openWatch(beijing, '/api/v1/serviceaccounts', { resourceVersion }, { headers: table });
  await post(hangzhou, path, { metadata: { name: 'theirs' } });
  await post(beijing, '/api/v1/namespaces/default/serviceaccounts', { metadata: { name: 'near' } });
  await post(beijing, path, { metadata: { name: 'ours' } });
  for (const watch of [fromHost, fromMemory]) await settlesTo(t, watch.summary, ['ADDED ours']);
  await settlesTo(t, () => rows.events.map(({ object }) => keyOf(object.rows[0].object.metadata)), [
    'default/near',
    'shop/ours',
  ]);
  t.is(rows.events[0].object.columnDefinitions[0].name, 'Name');
  [fromHost, fromMemory, rows].forEach((it) => it.close());
});

test.serial(
  "other groups' claims reach a watcher as a few new versions, in order and up to the last",
  async (t) => {
    const classes = '/apis/storage.k8s.io/v1/storageclasses';
    const storage = (name: string, labels = {}) => ({
      metadata: { name, labels },
      provisioner: 'example.dev/disk',
    });
    await post(beijing, classes, storage('fast'));
    const watch = await openWatch(beijing, classes, { resourceVersion: await versionOf(beijing, classes) });
    const claimAndDrop = async () => {
      await post(hangzhou, classes, storage('fast', { 'karmada.io/managed': 'true' }));
      await remove(hangzhou, `${classes}/fast`);
    };
    const lastVersion = () => watch.events.at(-1)?.object.metadata.resourceVersion;
    await drive(20, 1, claimAndDrop);
    await settlesTo(t, lastVersion, await versionOf(lab.host, `${classes}/fast`));
    t.true(watch.events.length < 20);

    await claimAndDrop();
    await post(beijing, classes, storage('slow'));
    await lab.host.kubectl('label', 'storageclass', 'fast', 'tier=gold');
    await settlesTo(t, () => watch.events.at(-1).object.metadata.labels, { tier: 'gold' });
    t.deepEqual(watch.summary().slice(-3), ['MODIFIED fast', 'ADDED slow', 'MODIFIED fast']);
    watch.close();
  },
);

test.serial('a list is never older than the version that it asks for', async (t) => {
  const version = Number(await versionOf(beijing, MAPS));
  for (const path of [MAPS, mapsIn('shop')]) {
    t.true(Number(await versionOf(beijing, `${path}?resourceVersion=${version}`)) >= version);
    const { code, status } = await beijing.read(`${path}?resourceVersion=${version + 1e6}`).catch((it) => it);
    t.deepEqual([code, status.details.causes[0].reason], [504, 'ResourceVersionTooLarge']);
  }
});

test.serial('a client that does not read is dropped, and the others go on', async (t) => {
  const resourceVersion = await versionOf(beijing, MAPS);
  const stalled = await beijing.client.open({
    path: MAPS,
    query: { watch: true, resourceVersion },
    idleTimeoutMs: 600_000,
  });
  stalled.on('error', () => {});
  const reading = await openWatch(beijing, MAPS, { resourceVersion });
  await post(beijing, mapsIn('shop'), { metadata: { name: 'big' } });
  let writes = 1;
  while ((await lab.service.metric('edgegroups_gateway_dropped_watches_total')) === 0 && writes < 100) {
    await put(beijing, `${mapsIn('shop')}/big`, {
      metadata: { name: 'big' },
      data: { text: `${writes++}`.padEnd(1e6) },
    });
    await eventually('the event', () => reading.events.length === writes);
  }
  t.is(await lab.service.metric('edgegroups_gateway_dropped_watches_total'), 1);
  reading.close();
  stalled.destroy();
});

test.serial('the host sees no more watches for many groups than for one', async (t) => {
  const hostWatches = async () =>
    sumOfMetric(
      await lab.host.client.text({ path: '/metrics', headers: { accept: '*/*' } }),
      'apiserver_longrunning_requests',
      { resource: 'podtemplates', verb: 'WATCH' },
    );
  const names = Array.from({ length: 20 }, (_, index) => `site${index}`);
  await lab.karmada.apply(...names.map((it) => nodeGroup(it)));
  const watches = await Promise.all(
    names.map((it) => eventually(it, () => openWatch(lab.group(it), '/api/v1/podtemplates'))),
  );
  await settlesTo(t, hostWatches, 1);
  watches.forEach((it) => it.close());
});

test.serial(
  'while overrides conflict, new workloads and changed templates are refused, and scaling goes on',
  async (t) => {
    const path = '/apis/apps/v1/namespaces/shop/deployments';
    const web = deployment('shop', 'web');
    await post(hangzhou, path, web);
    const override = (name: string) => ({
      name,
      priority: 1,
      overriders: { imageOverrider: [{ component: 'Tag', operator: 'replace', value: name }] },
    });
    await lab.karmada.apply(nodeGroup('hangzhou', { overrides: [override('one'), override('two')] }));
    const refusal = { code: 403, message: /one.*two/ };
    const isRefused = () =>
      post(hangzhou, `${path}?dryRun=All`, deployment('shop', 'new')).then(
        () => false,
        () => true,
      );
    await eventually('the condition', isRefused);
    await t.throwsAsync(post(hangzhou, path, deployment('shop', 'new')), refusal);
    await t.throwsAsync(put(hangzhou, `${path}/web`, deployment('shop', 'web', { cpu: '1' })), refusal);
    await t.throwsAsync(hangzhou.kubectl('-n', 'shop', 'set', 'image', 'deployment/web', 'app=app:2'), {
      message: refusal.message,
    });
    t.is((await put(hangzhou, `${path}/web`, deployment('shop', 'web', { replicas: 4 }))).spec.replicas, 4);
    await hangzhou.kubectl('-n', 'shop', 'scale', 'deployment/web', '--replicas=5');
    await post(hangzhou, mapsIn('shop'), { metadata: { name: 'other-kind' } });
    await lab.karmada.apply(nodeGroup('hangzhou'));
    await settlesTo(t, isRefused, false);
  },
);

test.serial('a terminating group keeps its objects, unless its policy is Delete', async (t) => {
  const hold = { metadata: { finalizers: ['example.dev/hold'] } };
  const cases = [
    ['leaving', 'Retain', NODE_GROUPS, true],
    ['unjoined', 'Retain', CLUSTERS, true],
    ['erased', 'Delete', CLUSTERS, false],
  ] as const;
  for (const [name, deletionPolicy, deleted, isKept] of cases) {
    const api = await addGroup(lab, name, { deletionPolicy });
    await post(api, mapsIn('default'), { metadata: { name: 'data' } });
    await eventually('its Cluster', () => lab.karmada.client.patch(CLUSTERS, { name }, hold));
    await lab.karmada.client.remove(deleted, { name });
    await remove(api, `${mapsIn('default')}/data`);
    t.is((await lab.host.read(mapsIn(`${name}--default`))).items.length, isKept ? 1 : 0, name);
  }
});

test.serial('with Karmada unreachable a delete fails with 503, and reads continue', async (t) => {
  await lab.karmada.apiServer.stop();
  await t.throwsAsync(remove(beijing, `${mapsIn('shop')}/big`), { code: 503 });
  t.truthy(await beijing.read(`${mapsIn('shop')}/big`));
});
