import test from 'ava';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { EstimatorReporter } from '../../src/estimator/reporter.js';

test('onCall runs for each answered call, including one that is answered with -1', (t) => {
  let calls = 0;
  const reporter = new EstimatorReporter({
    log: pino({ level: 'silent' }),
    registry: new Registry(),
    onCall: () => calls++,
  });
  reporter.answered('MaxAvailableReplicas', performance.now());
  reporter.answered('MaxAvailableReplicas', performance.now(), { cause: 'stale' });
  reporter.templateFailed('web', new Error('timeout'));
  t.is(calls, 2);
});
