import test from 'ava';
import { settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { playKubelets } from '../harness/nodes.js';
import { edgegroups } from '../harness/service.js';
import { exampleFiles } from '../install/examples.js';
import { addSites, podUids, runningBySite, untilSchedulable } from './sites.js';

let lab: Lab;
let pods: string[];

test.before(async () => {
  lab = await Lab.withKarmada();
  await addSites(lab);
  playKubelets(lab.host);
  await lab.karmada.kubectl('apply', '-f', 'examples/groups.yaml');
  await untilSchedulable(lab, ['beijing', 'hangzhou']);
  await lab.karmada.kubectl('apply', '-f', 'examples/app.yaml');
  await lab.karmada.kubectl('rollout', 'status', 'deployment/web', '--timeout=120s');
  pods = await podUids(lab.host);
});
test.after.always(() => lab?.stop());

test('Karmada’s own schemas and webhooks take every example', async (t) => {
  await lab.karmada.kubectl('create', 'namespace', 'shop');
  for (const file of exampleFiles()) {
    const applied = lab.karmada.kubectl('apply', '--dry-run=server', '--validate=strict', '-f', file);
    // This example names the flags that it needs. offline-sites.test.ts sets them, and applies it.
    if (file.endsWith('failover.yaml'))
      await t.throwsAsync(applied, { message: /NoExecute effect is not allowed/ });
    else t.regex(await applied, /server dry run/, file);
  }
});

test('uninstall leaves no hook, finalizer or stale condition, and every pod running', async (t) => {
  t.like(await edgegroups(['uninstall', '--kubeconfig', lab.karmada.kubeconfig]), { code: 0, stderr: '' });
  t.is(await lab.service.metric('edgegroups_leader'), 0);
  await lab.service.daemon.stop('SIGTERM');
  t.deepEqual((await lab.karmada.get('resourceinterpreterwebhookconfigurations')).items, []);
  const finalizers = (await lab.karmada.get('nodegroups,clusters')).items.flatMap(
    (it) => it.metadata.finalizers ?? [],
  );
  t.deepEqual(
    finalizers.filter((it) => it.startsWith('edgegroups')),
    [],
  );
  t.is((await lab.karmada.get('deployment', 'web')).status.conditions, undefined);
  t.deepEqual(await podUids(lab.host), pods);
});

test('a new installation carries on with the same pods', async (t) => {
  await lab.service.restart();
  await lab.karmada.kubectl('wait', '--for=create', 'resourceinterpreterwebhookconfiguration/edgegroups');
  await lab.untilClustersReady('beijing', 'hangzhou');
  await lab.karmada.kubectl('scale', 'deployment/web', '--replicas=12');
  await lab.karmada.kubectl('wait', '--for=condition=Available', 'deployment/web', '--timeout=120s');
  await settlesTo(
    t,
    async () => Object.values(await runningBySite(lab.host)).reduce((a: number, b: number) => a + b),
    12,
  );
  const now = await podUids(lab.host);
  t.true(pods.every((uid) => now.includes(uid)));
});
