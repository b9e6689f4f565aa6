import test from 'ava';
import { sleep } from '../../src/util/waiting.js';
import { CLUSTERS, condition, GROUPS, items } from '../controller/support.js';
import { Lab } from '../harness/lab.js';
import { throttle } from '../harness/throttle.js';
import { SickHost } from './sick-host.js';
import { podUids } from './sites.js';

let lab: Lab;
let sick: SickHost;

test.before(async () => {
  lab = await Lab.withKarmada();
  sick = await SickHost.prepare(lab, 20);
});
test.after.always(() => lab?.stop());

test('while the host throttles, its groups stay Ready and keep their APIs', async (t) => {
  const release = await throttle(lab);
  // Longer than the 30 to 40 s after which Karmada holds a failing cluster not Ready.
  await sleep(55_000);
  const clusters = await items(lab.karmada, CLUSTERS, 'edgegroups.dev/group');
  const groups = await items(lab.karmada, GROUPS);
  release();
  const verdicts = (objects, type: string) => objects.map((it) => condition(it, type).status);
  for (const all of [
    verdicts(clusters, 'Ready'),
    verdicts(clusters, 'CompleteAPIEnablements'),
    verdicts(groups, 'Ready'),
  ])
    t.deepEqual(all, Array(20).fill('True'));
});

test('a hung host does not hold up a healthy member, and catches up when it returns', async (t) => {
  const before = await podUids(lab.host);
  sick.signal('SIGSTOP');
  await sick.scale(2);
  await sleep(1000);
  await sick.deliver(15);
  // Past the time at which Karmada holds the groups not Ready.
  for (let round = 0; round < 5; round++) {
    await sleep(10_000);
    await sick.deliver(15);
  }
  sick.signal('SIGCONT');
  await sick.untilAvailable(2, 90);
  const after = await podUids(lab.host);
  t.true(before.every((uid) => after.includes(uid)));
});
