import { Lab } from '../harness/lab.js';
import { settlesTo } from '../harness/eventually.js';
import { nodeGroup } from '../harness/manifests.js';
import { addNode } from '../harness/nodes.js';
import { testWith } from '../harness/real-test.js';
import { CrashingService, tracesOf } from './crashing.js';

const test = testWith('kube-controller-manager');
let lab: Lab;
let crashing: CrashingService;

test.before(async () => {
  lab = await Lab.bare({ service: false, host: { controllers: 'namespace' } });
  await addNode(lab.host, 'a', { location: 'beijing' });
  crashing = await CrashingService.start(lab);
});
test.after.always(() => lab?.stop());

test.serial(
  'a group is complete although the controller is killed after each step of its birth',
  async (t) => {
    const steps = await crashing.stepThrough(
      () => lab.karmada.apply(nodeGroup('beijing', { deletionPolicy: 'Delete' })),
      async () =>
        (await lab.karmada.get('nodegroup', 'beijing')).status?.readyNodes === 1 &&
        (await tracesOf(lab, 'beijing')).includes('Cluster beijing'),
    );
    t.true(steps.length >= 5, steps.join('\n'));
    t.deepEqual(
      (await tracesOf(lab, 'beijing')).map((it) => it.split(' ')[0]),
      ['NodeGroup', 'Cluster', 'Secret', 'Secret', 'Service', 'Node'],
    );
  },
);

test.serial(
  'nothing is left although the controller is killed after each step of its deletion',
  async (t) => {
    await lab.group('beijing').kubectl('create', 'namespace', 'shop');
    const steps = await crashing.stepThrough(
      () => lab.karmada.kubectl('delete', 'nodegroup', 'beijing', '--wait=false'),
      async () => !(await tracesOf(lab, 'beijing')).includes('NodeGroup beijing'),
    );
    t.true(steps.length >= 5, steps.join('\n'));
    await settlesTo(t, () => tracesOf(lab, 'beijing'), []);
    await settlesTo(t, async () => (await lab.karmada.get('cluster', 'edge')).metadata.finalizers ?? [], []);
  },
);
