import test from 'ava';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { createQueueStarter, type Reconcilers } from '../../src/controller/queues.js';
import type { ReconcileResult } from '../../src/controller/reconciler.js';
import { eventually } from '../harness/eventually.js';

/** Starts two reconcilers that take their results from one list, and record each call as `<queue> <key>`. */
function startQueues(t, results: (ReconcileResult | Error)[]) {
  const stop = new AbortController();
  t.teardown(() => stop.abort());
  const calls: string[] = [];
  const reconcilerOf = (queue: string) => ({
    async reconcile(key: string) {
      calls.push(`${queue} ${key}`);
      const result = results.shift() ?? {};
      if (result instanceof Error) throw result;
      return result;
    },
  });
  const start = createQueueStarter({ log: pino({ level: 'silent' }), registry: new Registry() });
  const reconcilers = { group: reconcilerOf('group'), scan: reconcilerOf('scan') } as Reconcilers;
  return { queues: start(reconcilers, stop.signal), calls };
}

test('a key is reconciled again after an error or a requeue', async (t) => {
  const { queues, calls } = startQueues(t, [new Error('no'), { requeueAfterMs: 1 }]);
  queues.group.add('a');
  await eventually('the third reconcile', () => calls.length === 3);
  t.deepEqual(calls, ['group a', 'group a', 'group a']);
});

test('follow-ups go to the named queue, at once or after their delay', async (t) => {
  const { queues, calls } = startQueues(t, [
    {
      followUps: [
        { queue: 'scan', key: 'later', afterMs: 500 },
        { queue: 'scan', key: 'now' },
      ],
    },
  ]);
  queues.group.add('a');
  await eventually('both follow-ups', () => calls.length === 3);
  t.deepEqual(calls, ['group a', 'scan now', 'scan later']);
});
