import test from 'ava';
import { WorkQueue } from '../../src/kube/work-queue.js';
import { eventually } from '../harness/eventually.js';

/** Keys are `<lane>/<name>`. */
function queueWith(t, work: (key: string) => unknown) {
  const stop = new AbortController();
  t.teardown(() => stop.abort());
  const [started, failed] = [[], []];
  const queue = new WorkQueue({
    work: async (key) => void (started.push(key), await work(key)),
    onFailure: (key) => failed.push(key),
    laneOf: (key) => key.split('/')[0],
    workersPerLane: 2,
    workers: 3,
    signal: stop.signal,
  });
  return { queue, started, failed, stop };
}

test('a key that is added while waiting runs once, and one that is added while running runs again', async (t) => {
  let finish: () => void;
  const { queue, started } = queueWith(
    t,
    (key) => key === 'a/1' && new Promise<void>((resolve) => (finish = resolve)),
  );
  ['a/1', 'a/1'].forEach((key) => queue.add(key));
  await eventually('the first run', () => finish);
  ['a/1', 'a/1', 'a/2'].forEach((key) => queue.add(key));
  await eventually('the other key', () => started.includes('a/2'));
  t.deepEqual(started, ['a/1', 'a/2']);
  finish();
  await eventually('the second run', () => started.length === 3);
  t.is(queue.depth, 0);
});

test('a lane that hangs does not starve another', async (t) => {
  const { queue, started } = queueWith(t, (key) => key.startsWith('hung') && new Promise(() => {}));
  for (const lane of ['hung', 'fine']) for (let i = 0; i < 20; i++) queue.add(`${lane}/${i}`);
  await eventually('the other lane', () => started.includes('fine/19'));
  t.is(queue.depth, 18);
});

test('a failed key is retried until it succeeds', async (t) => {
  const { queue, started, failed } = queueWith(
    t,
    () => started.length < 3 && Promise.reject(new Error('no')),
  );
  queue.add('a/1');
  await eventually('the third try', () => started.length === 3);
  t.deepEqual(failed, ['a/1', 'a/1']);
});

test('the shorter of two delays applies, and nothing starts after the signal aborts', async (t) => {
  const { queue, started, stop } = queueWith(t, () => stop.abort());
  queue.addAfter('a/1', 3_600_000);
  queue.addAfter('a/1', 1);
  await eventually('the run', () => started.length === 1);
  queue.add('a/2');
  await new Promise((resolve) => setImmediate(resolve));
  t.deepEqual(started, ['a/1']);
});
