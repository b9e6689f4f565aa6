// 1,000 groups, 10,000 nodes and 200,000 pods, and a tenth of that, from a simulated host with one pod
// event a second for each group. Start-up is from starting the process until /readyz. Then each group
// holds two watches, and each interface gets about 100 calls a second: for 30 s, and through a relist.
import { table } from '../src/cli/output.js';
import { sleep } from '../src/util/waiting.js';
import { sumOfMetric } from '../test/harness/service.js';
import { cpuSeconds, millisecondsFor, percentile, rssMiB } from './measure.js';
import { Simulation } from './scale/simulation.js';

const STEADY_SECONDS = 30;

async function measure(groups: number) {
  const simulation = await Simulation.start(groups);
  try {
    const { service } = simulation;
    // Each scrape starts the event-loop histogram afresh.
    const loopDelayMs = async () => {
      const text = await (await service.probe('/metrics')).text();
      return (which: string) => sumOfMetric(text, `nodejs_eventloop_lag_${which}_seconds`) * 1000;
    };
    await service.daemon.stop('SIGTERM');
    const startMs = await millisecondsFor(() => service.restart());
    const { pid } = service.daemon;
    await simulation.watchAll();
    await simulation.callUntil(sleep(5000));
    await loopDelayMs();

    const cpuBefore = cpuSeconds(pid);
    const steady = await simulation.callUntil(sleep(STEADY_SECONDS * 1000));
    const [cpu, memory, steadyDelay] = [cpuSeconds(pid) - cpuBefore, rssMiB(pid), await loopDelayMs()];
    const relisting = await simulation.callUntil(simulation.relist());
    const relistDelay = await loopDelayMs();
    return {
      'start-up, s': startMs / 1000,
      'memory, MiB': memory,
      'peak memory with a relist, MiB': rssMiB(pid, 'VmHWM'),
      'CPU, % of a core': (100 * cpu) / STEADY_SECONDS,
      ...Object.fromEntries(
        Object.entries(steady).map(([name, times]) => [`${name} p99, ms`, percentile(times, 99)]),
      ),
      'event-loop delay p99, ms': steadyDelay('p99'),
      'event-loop delay max, ms': steadyDelay('max'),
      'in a relist: hook p99, ms': percentile(relisting.interpreter, 99),
      'in a relist: slowest hook, ms': percentile(relisting.interpreter, 100),
      'in a relist: event-loop delay max, ms': relistDelay('max'),
      'failed calls': simulation.failures,
    };
  } finally {
    await simulation.stop();
  }
}

export default async function scale() {
  const [small, large] = [await measure(100), await measure(1000)];
  const rows = Object.keys(small).map((name) => [
    name,
    small[name].toFixed(1),
    large[name].toFixed(1),
    small[name] ? `${(large[name] / small[name]).toFixed(1)}x` : '',
  ]);
  console.log(table([['', '100 groups', '1,000 groups', 'growth'], ...rows]));
}
