// Several hosts, one of them unreachable, and two installations that share them out.
import { readFileSync } from 'node:fs';
import { CLUSTERS } from '../../src/kube/resources.js';
import { registerHost } from '../harness/bare-karmada.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { nodeGroup } from '../harness/manifests.js';
import { addNode } from '../harness/nodes.js';
import { testWith } from '../harness/real-test.js';
import { freePort } from '../harness/sandbox.js';
import type { Service } from '../harness/service.js';

const test = testWith();
let lab: Lab;
let east: Service;
let west: Service;

test.before(async () => {
  lab = await Lab.bare({ service: false });
  await addNode(lab.host, 'a', { location: 'beijing' });
  await registerHost(lab.karmada, 'dark', `https://127.0.0.1:${await freePort()}`, 'unused');
  await registerHost(
    lab.karmada,
    'twin',
    lab.karmada.url,
    await lab.karmada.tokenFor('twin', 'cluster-admin'),
  );
  for (const [name, shard] of Object.entries({ edge: 'east', dark: 'east', twin: 'west' })) {
    await lab.karmada.client.patch(CLUSTERS, { name }, { metadata: { labels: { shard } } });
  }
  east = await lab.startService({ name: 'east', flags: { hosts: 'shard=east' } });
  west = await lab.startService({ name: 'west', flags: { hosts: 'shard in (west)' } });
  await lab.karmada.apply(
    nodeGroup('beijing'),
    nodeGroup('lost', { cluster: 'dark' }),
    nodeGroup('oslo', { cluster: 'twin' }),
  );
});
test.after.always(() => lab?.stop());

test.serial('each installation leads its own shard, and its groups point at it', async (t) => {
  const endpointOf = async (name: string) =>
    new URL((await lab.karmada.client.get(CLUSTERS, { name })).spec.apiEndpoint).port;
  await settlesTo(
    t,
    () => Promise.all(['beijing', 'oslo'].map(endpointOf)),
    [east, west].map(({ ports }) => String(ports.gateway)),
  );
  t.deepEqual([await east.metric('edgegroups_leader'), await west.metric('edgegroups_leader')], [1, 1]);
  t.is(await west.metric('edgegroups_upstream_watches', { api: 'edge' }), 0);
});

test.serial(
  'an unreachable host keeps neither a replica from readiness nor other hosts from service',
  async (t) => {
    await east.restart();
    t.is(await east.metric('edgegroups_cache_age_seconds', { api: 'dark', resource: 'nodes' }), Infinity);
    t.is((await lab.group('beijing', lab.hostToken, east).get('nodes')).items.length, 1);
    await t.throwsAsync(lab.group('lost', lab.hostToken, east).read('/api/v1/nodes'), { code: 503 });
  },
);

test.serial('metrics give each group’s nodes and free room, and the log holds no token', async (t) => {
  const of = (name: string, labels: object) =>
    east.metric(`edgegroups_group_${name}`, { group: 'beijing', ...labels });
  await eventually('the node', () => of('nodes', { ready: 'true' }));
  t.deepEqual(
    [await of('free', { resource: 'cpu' }), await of('allocatable', { resource: 'memory' })],
    [4, 2 ** 31],
  );
  const lines = east.daemon.log().trim().split('\n');
  t.true(lines.every((line) => JSON.parse(line).msg));
  t.false(lines.some((line) => line.includes(lab.hostToken) || line.includes(btoa(lab.hostToken))));
});

test.serial('the dashboard and the alerts use only metrics that exist', async (t) => {
  const declared = [...(await (await east.probe('/metrics')).text()).matchAll(/^# TYPE (\w+)/gm)].map(
    (it) => it[1],
  );
  for (const file of ['alerts.yaml', 'dashboard.json']) {
    const used = readFileSync(`charts/edgegroups/files/${file}`, 'utf8').match(
      /\b(edgegroups|karmada|process|nodejs)_\w+/g,
    );
    t.true(used.length > 10);
    t.deepEqual(
      used.filter((name) => !declared.includes(name.replace(/_(bucket|count)$/, ''))),
      [],
    );
  }
});
