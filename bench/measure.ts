// Process figures come from /proc, so the benchmarks need Linux.
import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

/** User and system time of all a process's threads, in steps of 10 ms. */
export function cpuSeconds(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

/** Resident memory now, or with VmHWM at its peak. */
export function rssMiB(pid: number, field: 'VmRSS' | 'VmHWM' = 'VmRSS') {
  return (
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024
  );
}

export function percentile(samples: number[], percent: number) {
  return samples.toSorted((a, b) => a - b)[Math.max(0, Math.ceil((samples.length * percent) / 100) - 1)];
}

export async function millisecondsFor(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Makes `count` calls from `callers` concurrent callers, and returns each call's milliseconds. */
export async function drive(count: number, callers: number, call: (index: number) => unknown) {
  const times: number[] = [];
  let next = 0;
  const caller = async () => {
    while (next < count) times.push(await millisecondsFor(() => call(next++)));
  };
  await Promise.all(Array.from({ length: callers }, caller));
  return times;
}

/** A repeatable stream of numbers in [0, 1). */
export function seeded(seed: number) {
  let state = seed >>> 0;
  return () => {
    state = (state + 0x9e3779b9) >>> 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((again ^ (again >>> 15)) >>> 0) / 2 ** 32;
  };
}
