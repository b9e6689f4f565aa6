// The controller is killed after each of its writes, while Karmada keeps sending a workload.
import test from 'ava';
import { CrashingService, tracesOf } from '../faults/crashing.js';
import { settlesTo } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { deployment, namespace, nodeGroup, policyFor } from '../harness/manifests.js';
import { playKubelets } from '../harness/nodes.js';
import { addSites, podUids, runningBySite } from './sites.js';

let lab: Lab;
let crashing: CrashingService;
let pods: string[];

test.before(async () => {
  lab = await Lab.withKarmada({ service: false, schedulerFlags: { 'enable-scheduler-estimator': false } });
  await addSites(lab, { beijing: 1 });
  playKubelets(lab.host);
  crashing = await CrashingService.start(lab);
  const web = deployment('shop', 'web', { replicas: 2 });
  await lab.karmada.apply(namespace('shop'), web, policyFor(web, ['beijing']));
});
test.after.always(() => lab?.stop());

const isServing = async () =>
  (await lab.karmada.read('/apis/work.karmada.io/v1alpha2/namespaces/shop/resourcebindings/web-deployment'))
    .status.aggregatedStatus?.[0]?.health === 'Healthy';
const create = (spec = {}) =>
  crashing.stepThrough(() => lab.karmada.apply(nodeGroup('beijing', spec)), isServing);
const remove = () =>
  crashing.stepThrough(
    () => lab.karmada.kubectl('delete', 'nodegroup', 'beijing', '--wait=false'),
    async () => !(await tracesOf(lab, 'beijing')).includes('NodeGroup beijing'),
  );

test('a group is born and gets its workload', async (t) => {
  t.true((await create()).length >= 5);
  t.deepEqual(await runningBySite(lab.host), { beijing: 2 });
  pods = await podUids(lab.host);
});

test('deleting it keeps its pods, and creating it again takes them up', async (t) => {
  t.true((await remove()).length >= 5);
  t.deepEqual(await podUids(lab.host), pods);
  await settlesTo(t, isServing, false);
  await create({ deletionPolicy: 'Delete' });
  t.deepEqual(await podUids(lab.host), pods);
});

test('deleting it under the policy Delete leaves nothing', async (t) => {
  await remove();
  await settlesTo(t, () => tracesOf(lab, 'beijing'), []);
  t.deepEqual(await podUids(lab.host), []);
});
