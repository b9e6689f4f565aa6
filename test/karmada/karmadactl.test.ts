// karmadactl reaches a group through Karmada's cluster proxy, which impersonates the user.
import test from 'ava';
import { Api } from '../harness/api.js';
import { eventually, settlesTo } from '../harness/eventually.js';
import { startKubelet } from '../harness/kubelet.js';
import { Lab } from '../harness/lab.js';
import { startMetricsServer } from '../harness/metrics-server.js';
import { playKubelets } from '../harness/nodes.js';
import { addSites, groupOf, podsOn, runningBySite, SITES, untilSchedulable } from './sites.js';

const MEMBERS = '--operation-scope=members';
let lab: Lab;
let pod: string;

const karmadactl = (...args: string[]) => lab.programs.karmadactl(...args);

/** How many rows of a table name each cluster, in the column CLUSTER. */
function rowsByCluster(table: string) {
  const [head, ...rows] = table
    .trim()
    .split('\n')
    .map((line) => line.split(/\s+/));
  const counts = {};
  for (const cluster of rows.map((row) => row[head.indexOf('CLUSTER')]))
    counts[cluster] = (counts[cluster] ?? 0) + 1;
  return counts;
}

test.before(async (t) => {
  lab = await Lab.withKarmada();
  await addSites(lab, SITES, { status: await startKubelet(lab.sandbox) });
  await startMetricsServer(lab.host);
  playKubelets(lab.host);
  await lab.karmada.kubectl('apply', '-f', 'examples/groups.yaml');
  await lab.karmada.kubectl('create', 'namespace', 'shop');
  await untilSchedulable(lab, ['beijing', 'hangzhou']);
  await lab.karmada.kubectl('apply', '-f', 'examples/workloads/duplicated.yaml');
  await settlesTo(t, () => runningBySite(lab.host, 'till'), { beijing: 2, hangzhou: 2 });
  pod = (await podsOn(lab.host, 'till')).find((it) => groupOf(it) === 'hangzhou').metadata.name;
  await eventually('impersonation', () =>
    karmadactl('get', 'pods', '-n', 'shop', MEMBERS, '-C', 'beijing,hangzhou'),
  );
});
test.after.always(() => lab?.stop());

test('get, for one group and for all', async (t) => {
  t.deepEqual(rowsByCluster(await karmadactl('get', 'pods', '-n', 'shop', MEMBERS, '-C', 'beijing')), {
    beijing: 2,
  });
  t.deepEqual(rowsByCluster(await karmadactl('get', 'pods', '-n', 'shop', MEMBERS)), {
    beijing: 2,
    hangzhou: 2,
  });
  t.deepEqual(rowsByCluster(await karmadactl('get', 'nodes', MEMBERS)), { beijing: 3, hangzhou: 1, edge: 4 });
  t.regex(
    await karmadactl('get', 'deployments', '-A', MEMBERS, '-C', 'hangzhou'),
    /^shop +till +hangzhou +2\/2 /m,
  );
});

test('describe shows the group’s own names, with events', async (t) => {
  const text = await karmadactl(
    'describe',
    'deployment',
    'till',
    '-n',
    'shop',
    MEMBERS,
    '--cluster=hangzhou',
  );
  t.regex(text, /^Namespace: +shop$/m);
  t.regex(text, /ScalingReplicaSet/);
  t.notRegex(text, /hangzhou--|group\.edgegroups\.dev/);
  t.regex(
    await karmadactl('describe', 'node', 'hangzhou-1', MEMBERS, '--cluster=hangzhou'),
    new RegExp(`shop +${pod}`),
  );
});

test('logs and exec reach the pod, and only through its own group', async (t) => {
  t.regex(
    await karmadactl('logs', pod, '-n', 'shop', '-C', 'hangzhou'),
    new RegExp(`log of hangzhou--shop/${pod}`),
  );
  t.regex(
    await karmadactl('exec', pod, '-n', 'shop', MEMBERS, '--cluster=hangzhou', '--', 'date'),
    /exec date in hangzhou--shop/,
  );
  await t.throwsAsync(karmadactl('logs', pod, '-n', 'shop', '-C', 'beijing'), { message: /not found/ });
});

test('top node and top pod, for one group and for all', async (t) => {
  t.deepEqual(rowsByCluster(await karmadactl('top', 'node', '--clusters', 'hangzhou')), { hangzhou: 1 });
  t.deepEqual(rowsByCluster(await karmadactl('top', 'node')), { beijing: 3, hangzhou: 1, edge: 4 });
  t.deepEqual(rowsByCluster(await karmadactl('top', 'pod', '-n', 'shop', '--clusters', 'beijing')), {
    beijing: 2,
  });
  t.deepEqual(rowsByCluster(await karmadactl('top', 'pod', '-n', 'shop')), { beijing: 2, hangzhou: 2 });
});

test('a user with access to one group sees that group alone', async (t) => {
  await lab.karmada.kubectl('apply', '-f', 'examples/workloads/one-group-user.yaml');
  const token = (await lab.karmada.kubectl('create', 'token', 'clerk', '-n', 'shop')).trim();
  const { kubeconfig } = new Api(lab.sandbox, 'clerk', lab.karmada.url, { token });
  const get = (...args: string[]) => karmadactl('get', ...args, MEMBERS, '--kubeconfig', kubeconfig);
  await settlesTo(t, async () => rowsByCluster(await get('pods', '-n', 'shop', '-C', 'beijing')), {
    beijing: 2,
  });
  await t.throwsAsync(get('pods', '-n', 'shop', '-C', 'hangzhou'), { message: /hangzhou.*authorization/ });
  await t.throwsAsync(get('secrets', '-n', 'shop', '-C', 'beijing'), { message: /forbidden/i });
  await t.throwsAsync(get('pods', '-A', '-C', 'beijing'), { message: /forbidden/i });
});
