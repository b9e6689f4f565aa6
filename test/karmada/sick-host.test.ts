import test from 'ava';
import { pause } from '../../src/kube/waiting.js';
import { Lab } from '../harness/lab.js';
import { SickHost } from './sick-host.js';
import { podUids } from './sites.js';

let lab: Lab;
test.after.always(() => lab?.stop());

test('a hung host does not hold up a healthy member, and catches up when it returns', async (t) => {
  lab = await Lab.withKarmada();
  const sick = await SickHost.prepare(lab, 20);
  const before = await podUids(lab.host);
  sick.signal('SIGSTOP');
  await sick.scale(2);
  await pause(1000);
  await sick.deliver(15);
  // Past the time at which Karmada holds the groups not Ready.
  for (let round = 0; round < 5; round++) {
    await pause(10_000);
    await sick.deliver(15);
  }
  sick.signal('SIGCONT');
  await sick.untilAvailable(2, 90);
  const after = await podUids(lab.host);
  t.true(before.every((uid) => after.includes(uid)));
});
