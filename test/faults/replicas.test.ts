// The quick faults, against real API servers. The test is Karmada's stand-in only as a client: it writes
// and watches through the gateway while a node changes sites.
import { pino } from 'pino';
import { seeded } from '../../bench/measure.js';
import { Client } from '../../src/kube/client.js';
import { Informer } from '../../src/kube/informer.js';
import { LiveSource } from '../../src/kube/live-source.js';
import { NODES, resource } from '../../src/kube/resources.js';
import { sleep } from '../../src/util/waiting.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { deployment, nodeGroup } from '../harness/manifests.js';
import { addNode } from '../harness/nodes.js';
import { testWith } from '../harness/real-test.js';
import { Faults } from './faults.js';

const test = testWith();
const DEPLOYMENTS = resource('apps/v1', 'Deployment', 'deployments');
const random = seeded(8);
let lab: Lab;
let faults: Faults;
let group: Client;
let watched: Informer<string>;

const versionOf = ({ metadata }) => `${metadata.name}@${metadata.resourceVersion}`;

test.before(async () => {
  lab = await Lab.bare({ service: false });
  await addNode(lab.host, 'roaming', { location: 'elsewhere' });
  faults = await Faults.prepare(lab);
  await lab.karmada.apply(nodeGroup('beijing'));
  const route = { server: faults.replicas.front.groupUrl('beijing'), ca: lab.sandbox.ca.cert };
  group = new Client(() => ({ route, headers: { authorization: `Bearer ${lab.hostToken}` } }));
  const stop = new AbortController();
  lab.sandbox.onStop(() => (stop.abort(), group.close()));
  watched = new Informer(new LiveSource(group, pino({ level: 'silent' })).start(), DEPLOYMENTS, {
    transform: versionOf,
    signal: stop.signal,
  });
  await watched.whenSynced;
});
test.after.always(() => lab?.stop());

function changeSomething() {
  const name = `app-${Math.floor(random() * 6)}`;
  const replicas = Math.floor(random() * 8);
  if (replicas > 5) return group.remove(DEPLOYMENTS, { namespace: 'default', name });
  return group.apply(DEPLOYMENTS, deployment('default', name, { replicas }));
}

let isInside = false;

for (const [fault, strike] of Object.entries({
  'the leader is killed': () => faults.killLeader(),
  'both replicas restart in turn': () => faults.restartInTurn(),
  'the host’s API server restarts': () => faults.restartHost(),
  'Karmada’s API server restarts': () => faults.restartKarmada(),
  'etcd is compacted': () => faults.compactEtcd(),
  'the certificate rotates': () => faults.rotateCertificate(),
  'the host’s token rotates': () => faults.rotateToken(['beijing']),
})) {
  test.serial(`a watcher agrees with the host, and the controller works, after ${fault}`, async (t) => {
    const stop = new AbortController();
    const churn = (async () => {
      while (await sleep(50, stop.signal)) await changeSomething().catch(() => {});
    })();
    await sleep(300);
    await strike();
    await faults.replicas.untilAllServe();
    stop.abort();
    await churn;
    await eventually('a write to succeed', () =>
      group.apply(DEPLOYMENTS, deployment('default', 'last', { replicas: Math.floor(random() * 1e6) })),
    );
    const onHost = await lab.host.client.list(DEPLOYMENTS);
    await settlesTo(t, () => [...watched.values()].sort(), onHost.map(versionOf).sort());
    t.true(
      onHost.every(({ spec }) => spec.template.spec.nodeSelector['group.edgegroups.dev/beijing'] === 'true'),
    );

    isInside = !isInside;
    await lab.host.client.patch(
      NODES,
      { name: 'roaming' },
      { metadata: { labels: { location: isInside ? 'beijing' : 'elsewhere' } } },
    );
    await settlesTo(t, async () => (await group.list(NODES)).length, Number(isInside));
  });
}
