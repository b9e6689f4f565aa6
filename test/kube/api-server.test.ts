import { pino } from 'pino';
import { drive } from '../../bench/measure.js';
import { Client } from '../../src/kube/client.js';
import { Informer } from '../../src/kube/informer.js';
import { kubeconfigEndpoint } from '../../src/kube/kubeconfig.js';
import { LeaderElection, LEASES, UNINSTALLED_HOLDER } from '../../src/kube/leader-election.js';
import { LiveSource } from '../../src/kube/live-source.js';
import { resource } from '../../src/kube/resources.js';
import { aborted, sleep } from '../../src/util/waiting.js';
import { Api } from '../harness/api.js';
import { ControlPlane } from '../harness/control-plane.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { testWith } from '../harness/real-test.js';
import { Relay } from '../harness/relay.js';
import { freePort, Sandbox } from '../harness/sandbox.js';

const test = testWith();
const CONFIG_MAPS = resource('v1', 'ConfigMap', 'configmaps');
const log = pino({ level: 'silent' });
let sandbox: Sandbox;
let api: ControlPlane;

test.before(async () => {
  sandbox = await Sandbox.create();
  api = await ControlPlane.start(sandbox, 'api');
});
test.after.always(() => sandbox?.stop());

function untilTeardown(t) {
  const stop = new AbortController();
  t.teardown(() => stop.abort());
  return stop;
}

test.serial('informers share one watch, read every page and outlive a restart of the server', async (t) => {
  const create = (name) => api.client.create(CONFIG_MAPS, { metadata: { namespace: 'default', name } });
  await drive(600, 8, (i) => create(`map-${i}`));
  const source = new LiveSource(api.client, log);
  const options = { namespace: 'default', transform: () => true, signal: untilTeardown(t).signal };
  const informers = [new Informer(source, CONFIG_MAPS, options)];
  // Sharing does not depend on timing.
  await sleep(50);
  informers.push(new Informer(source, CONFIG_MAPS, options));
  source.start();
  const sizes = () => informers.map(({ size }) => size);
  await informers[0].whenSynced;
  t.deepEqual(sizes(), [600, 600]);
  t.is(source.watches().length, 1);

  await api.restartApiServer();
  await create('late');
  await api.client.remove(CONFIG_MAPS, { namespace: 'default', name: 'map-0' });
  await settlesTo(t, () => informers.map((it) => [it.get('late', 'default'), it.get('map-0', 'default')]), [
    [true, undefined],
    [true, undefined],
  ]);
});

test('a name stays one segment of the path', async (t) => {
  await t.throwsAsync(api.client.get(CONFIG_MAPS, { namespace: 'default', name: 'late?x=1' }), {
    message: /"late\?x=1" not found/,
  });
  t.throws(() => api.client.get(CONFIG_MAPS, { namespace: '..', name: 'a' }), {
    message: /cannot be part of an API path/,
  });
});

test('a kubeconfig is read with its context, and its faults are named', async (t) => {
  const client = new Client(await kubeconfigEndpoint({ kubeconfig: api.kubeconfig, context: 'api' }));
  t.teardown(() => client.close());
  t.is(await client.text({ path: '/readyz' }), 'ok');
  await t.throwsAsync(kubeconfigEndpoint({ kubeconfig: api.kubeconfig, context: 'other' }), {
    message: /no context "other"/,
  });
  await t.throwsAsync(kubeconfigEndpoint({ kubeconfig: sandbox.path('absent') }), {
    message: /absent: ENOENT/,
  });
});

test('one silent connection is the last: the idle ones go with it', async (t) => {
  const port = await freePort();
  const relay = await Relay.start(sandbox, port, () => [
    { host: '127.0.0.1', port: Number(new URL(api.url).port) },
  ]);
  const { client } = new Api(sandbox, 'relayed', `https://127.0.0.1:${port}`);
  await drive(4, 4, () => client.text({ path: '/livez' }));
  relay.silence();
  await t.throwsAsync(client.text({ path: '/livez', idleTimeoutMs: 200 }), { message: /was silent/ });
  t.is(await client.text({ path: '/livez' }), 'ok');
});

function candidate(t, name, identity, leaders, client = api.client) {
  const stop = untilTeardown(t);
  const lead = async (term) => {
    leaders.add(identity);
    t.is(leaders.size, 1, 'two lead at once');
    await aborted(term);
    leaders.delete(identity);
  };
  const done = new LeaderElection(client, { namespace: 'default', name, identity, leaseSeconds: 6 }, log).run(
    lead,
    stop.signal,
  );
  return () => (stop.abort(), done);
}

test('the lead passes on when the leader stops, or is cut off', async (t) => {
  const leaders = new Set();
  let isCutOff = false;
  const flaky = new Client(() => (isCutOff ? Promise.reject(new Error('cut off')) : api.client.endpoint()));
  t.teardown(() => flaky.close());
  const stopFirst = candidate(t, 'turns', 'a', leaders);
  await eventually('a to lead', () => leaders.has('a'));
  candidate(t, 'turns', 'b', leaders, flaky);
  await stopFirst();
  await eventually('b to lead', () => leaders.has('b'));
  candidate(t, 'turns', 'c', leaders);
  isCutOff = true;
  await settlesTo(t, () => [...leaders], ['c']);
});

test('a retired Lease stops the replicas that know it, but not a new installation', async (t) => {
  const leaders = new Set();
  candidate(t, 'retiring', 'old', leaders);
  await eventually('a leader', () => leaders.size);
  await api.client.patch(
    LEASES,
    { namespace: 'default', name: 'retiring' },
    { spec: { holderIdentity: UNINSTALLED_HOLDER } },
  );
  await eventually('no leader', () => leaders.size === 0);
  await sleep(2000);
  t.is(leaders.size, 0);
  candidate(t, 'retiring', 'new', leaders);
  await settlesTo(t, () => [...leaders], ['new']);
});
