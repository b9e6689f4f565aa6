// A host's API server is stopped with SIGSTOP, and a Deployment that all its groups hold is scaled. A second later,
// and then every 5 s, a ConfigMap is sent to an ordinary member. Real Karmada, on its default flags.
// OUTAGE_SIZES=20,100 sets the numbers of groups.
import { table } from '../src/cli/output.js';
import { sleep } from '../src/util/waiting.js';
import { eventually } from '../test/harness/eventually.js';
import { Lab } from '../test/harness/lab.js';
import { SickHost } from '../test/karmada/sick-host.js';
import { millisecondsFor } from './measure.js';

const TIMEOUT_SECONDS = 600;
const seconds = (ms: number) => (ms / 1000).toFixed(1);

async function hang(groups: number) {
  const lab = await Lab.withKarmada();
  try {
    const sick = await SickHost.prepare(lab, groups);
    const probe = () => lab.group('site-0').client.text({ path: '/readyz' });
    const atRest = await sick.deliver(TIMEOUT_SECONDS);
    sick.signal('SIGSTOP');
    const detection = millisecondsFor(() => probe().catch(() => {}));
    await sick.scale(2);
    await sleep(1000);
    const first = await sick.deliver(TIMEOUT_SECONDS);
    const later = [];
    while (later.length < 10 && (await sleep(5000))) later.push(await sick.deliver(TIMEOUT_SECONDS));
    sick.signal('SIGCONT');
    const caughtUp = millisecondsFor(() => sick.untilAvailable(2, TIMEOUT_SECONDS));
    const recovery = await millisecondsFor(() => eventually('the gateway', probe));
    return [
      groups,
      ...[await detection, atRest, first, Math.max(...later), recovery, await caughtUp].map(seconds),
    ];
  } finally {
    await lab.stop();
  }
}

export default async function outage() {
  const rows = [];
  for (const size of (process.env.OUTAGE_SIZES ?? '20,100').split(',')) rows.push(await hang(Number(size)));
  const head = [
    'GROUPS',
    '503 AFTER s',
    'DELIVERY AT REST s',
    'FIRST s',
    'WORST LATER s',
    'GATEWAY BACK s',
    'ALL SCALED s',
  ];
  console.log(table([head, ...rows]));
}
