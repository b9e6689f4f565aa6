// examples/groups.yaml and examples/app.yaml, from joining the host to deleting the Deployment.
import test from 'ava';
import { sleep } from '../../src/util/waiting.js';
import { settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { playKubelets } from '../harness/nodes.js';
import { edgegroups } from '../harness/service.js';
import {
  addSites,
  AT_REST_MS,
  podsOn,
  podUids,
  runningBySite,
  SETTLING_MS,
  untilSchedulable,
  writesTo,
} from './sites.js';

let lab: Lab;

test.before(async () => {
  lab = await Lab.withKarmada({ schedulerFlags: { v: 4 } });
  await addSites(lab);
  playKubelets(lab.host);
  await lab.karmada.kubectl('apply', '-f', 'examples/groups.yaml');
  await untilSchedulable(lab, ['beijing', 'hangzhou']);
});
test.after.always(() => lab?.stop());

const rolledOut = () => lab.karmada.kubectl('rollout', 'status', 'deployment/web', '--timeout=120s');

test('kubectl get nodegroups shows host, ready nodes, free CPU and memory', async (t) => {
  const shown = async () =>
    /^beijing +edge .*\b3\b.* 12 +6Gi /m.test(await lab.karmada.kubectl('get', 'nodegroups'));
  await settlesTo(t, shown, true);
  t.falsy((await lab.karmada.get('cluster', 'beijing')).spec.resourceModels);
});

test('the scheduler gets 24 and 8, assigns 6 and 2, and every pod is bound in its group', async (t) => {
  await lab.karmada.kubectl('apply', '-f', 'examples/app.yaml');
  await settlesTo(t, () => runningBySite(lab.host, 'web'), { beijing: 6, hangzhou: 2 });
  const [answers] = /of estimator scheduler-estimator .*/.exec(lab.programs.daemons.scheduler.log());
  t.regex(answers, /beijing\W+24\b/);
  t.regex(answers, /hangzhou\W+8\b/);
});

test('on Karmada it reads 8/8, and kubectl wait and rollout status succeed', async (t) => {
  await lab.karmada.kubectl('wait', '--for=condition=Available', 'deployment/web', '--timeout=120s');
  t.regex(await rolledOut(), /successfully rolled out/);
  t.regex(await lab.karmada.kubectl('get', 'deployment', 'web'), /^web +8\/8 /m);
});

test('scaling it and changing its image reach both groups', async (t) => {
  await lab.karmada.kubectl('scale', 'deployment/web', '--replicas=16');
  await rolledOut();
  t.deepEqual(await runningBySite(lab.host, 'web'), { beijing: 12, hangzhou: 4 });
  await lab.karmada.kubectl('set', 'image', 'deployment/web', 'web=nginx:1.28');
  await rolledOut();
  t.deepEqual(
    (await podsOn(lab.host, 'web')).map((pod) => pod.spec.containers[0].image),
    Array(16).fill('nginx:1.28'),
  );
  t.deepEqual(await runningBySite(lab.host, 'web'), { beijing: 12, hangzhou: 4 });
});

test('at rest nothing is written, on Karmada or on the host', async (t) => {
  const writes = async () => [await writesTo(lab.karmada), await writesTo(lab.host)];
  await sleep(SETTLING_MS);
  const atRest = await writes();
  t.true(atRest[1].deployments > 0);
  await sleep(AT_REST_MS);
  t.deepEqual(await writes(), atRest);
});

test('a restart of karmada-controller-manager or of this service rolls no pod', async (t) => {
  const before = await podUids(lab.host);
  const restarts = [() => lab.programs.daemons['controller-manager'].restart(), () => lab.service.restart()];
  for (const [round, restart] of restarts.entries()) {
    await restart();
    // A new label takes the whole path to the host again, and leaves the spec alone.
    await lab.karmada.kubectl('label', '--overwrite', 'deployment/web', `round=${round}`);
    await settlesTo(
      t,
      async () => (await lab.host.get('deployments', '-A', '-l', `round=${round}`)).items.length,
      2,
    );
    t.deepEqual(await podUids(lab.host), before);
  }
  t.is((await lab.host.get('replicasets', '-A')).items.length, 4);
});

test('doctor finds only the untainted host, and nothing after its cure', async (t) => {
  const doctor = () => edgegroups(['doctor', '--kubeconfig', lab.karmada.kubeconfig]);
  const { stdout, code } = await doctor();
  t.is(code, 1);
  t.deepEqual(stdout.match(/^FAULT +[^:]+/gm), ['FAULT  host taints']);
  await lab.programs.karmadactl(.../cure: karmadactl (.*)/.exec(stdout)[1].split(' '));
  t.like(await doctor(), { code: 0 });
});

test('deleting it reaches both groups', async (t) => {
  await lab.karmada.kubectl('delete', '-f', 'examples/app.yaml');
  await settlesTo(t, async () => (await lab.host.get('deployments,pods', '-A')).items, []);
  await settlesTo(t, async () => (await lab.karmada.get('resourcebindings', '-A')).items, []);
});
