// The large fleet of the scale benchmark for 25 minutes, in which each pod is replaced nearly four times.
import { sleep } from '../src/util/waiting.js';
import { percentile, rssMiB } from './measure.js';
import { Simulation } from './scale/simulation.js';

const MINUTES = 25;

export default async function soak() {
  const simulation = await Simulation.start(1000);
  try {
    const { service } = simulation;
    await service.restart();
    await simulation.watchAll();
    for (let minute = 1; minute <= MINUTES; minute++) {
      const samples = [];
      const sampler = setInterval(() => samples.push(rssMiB(service.daemon.pid)), 1000);
      await simulation.callUntil(sleep(60_000));
      clearInterval(sampler);
      const [least, most] = [0, 100].map((percent) => percentile(samples, percent).toFixed(0));
      console.log(`minute ${minute}: ${least} to ${most} MiB, ${simulation.failures} failed calls`);
    }
  } finally {
    await simulation.stop();
  }
}
