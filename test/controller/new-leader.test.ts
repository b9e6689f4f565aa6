// A standby whose watches have stalled has stale caches when it becomes the leader.
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { NODE_GROUPS } from '../../src/api/node-group.js';
import { sleep } from '../../src/util/waiting.js';
import { openWatch } from '../gateway/fixture.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { listenOnLoopback } from '../harness/loopback.js';
import { nodeGroup } from '../harness/manifests.js';
import { addNode } from '../harness/nodes.js';
import { testWith } from '../harness/real-test.js';
import { CLUSTERS, labelledNodes } from './support.js';

const test = testWith();
let lab: Lab;
test.after.always(() => lab?.stop());

/** A kubeconfig for Karmada through a proxy that can stall the open watches of NodeGroups. */
async function startProxy() {
  const watches = [];
  const { port } = await listenOnLoopback(lab.sandbox, (incoming, response) => {
    const { method, headers, url } = incoming;
    const outgoing = request(
      lab.karmada.url + url,
      { method, headers, ca: lab.sandbox.ca.cert },
      (upstream) => {
        upstream.pipe(response.writeHead(upstream.statusCode, upstream.headers));
        if (/nodegroups\?watch/.test(url)) watches.push(upstream);
      },
    );
    incoming.pipe(outgoing.on('error', () => response.destroy()));
  });
  const kubeconfig = readFileSync(lab.serviceKubeconfig, 'utf8').replace(
    lab.karmada.url,
    `https://127.0.0.1:${port}`,
  );
  return {
    kubeconfig: lab.sandbox.write('standby.conf', kubeconfig),
    stallWatches: () => watches.forEach((it) => it.unpipe()),
  };
}

test('a new leader with stale caches does not revert the last leader’s changes', async (t) => {
  lab = await Lab.bare();
  for (const location of ['old', 'new']) await addNode(lab.host, location, { location });
  await eventually('the CRDs', () =>
    lab.karmada.apply(nodeGroup('old', {}, { name: 'site', labels: { tier: 'old' } })),
  );
  await settlesTo(t, () => labelledNodes(lab.host, 'site'), ['old']);
  const { kubeconfig, stallWatches } = await startProxy();
  const standby = await lab.startService({ name: 'standby', flags: { kubeconfig } });
  await sleep(500);
  stallWatches();

  const edit = {
    metadata: { labels: { tier: 'new' } },
    spec: { nodeSelector: { matchLabels: { location: 'new' } } },
  };
  await lab.karmada.client.patch(NODE_GROUPS, { name: 'site' }, edit);
  await settlesTo(t, () => labelledNodes(lab.host, 'site'), ['new']);
  await settlesTo(t, async () => (await lab.karmada.read(`${CLUSTERS}/site`)).metadata.labels.tier, 'new');
  const [clusters, nodes] = await Promise.all([
    openWatch(lab.karmada, CLUSTERS, { resourceVersion: 0 }),
    openWatch(lab.host, '/api/v1/nodes', { resourceVersion: 0 }),
  ]);
  await lab.service.daemon.stop('SIGTERM');
  // The standby has acted once the Cluster points at its gateway.
  await eventually('the new leader', () =>
    clusters.events.some(({ object }) => object.spec.apiEndpoint.includes(standby.ports.gateway)),
  );
  await sleep(1000);
  t.deepEqual(
    new Set(clusters.events.flatMap(({ object }) => object.metadata.labels?.tier ?? [])),
    new Set(['new']),
  );
  t.deepEqual(nodes.summary().sort(), ['ADDED new', 'ADDED old']);
});
