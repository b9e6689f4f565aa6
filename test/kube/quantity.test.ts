import test from 'ava';
import fc from 'fast-check';
import { amountOf, formatQuantity, parseAmount, parseQuantity } from '../../src/kube/quantity.js';

test('every spelling has its value, rounded up', (t) => {
  const cpu = {
    '500m': 500,
    '0.5': 500,
    '.5': 500,
    '2': 2000,
    '1e0': 1000,
    '+1.': 1000,
    '100u': 1,
    '1n': 1,
    '2k': 2e6,
  };
  for (const [text, amount] of Object.entries(cpu)) t.is(parseAmount('cpu', text), amount, text);
  const memory = {
    '1.5Gi': 1.5 * 2 ** 30,
    '129e6': 129e6,
    '129M': 129e6,
    '1Ti': 2 ** 40,
    '1500m': 2,
    '1E3': 1000,
    '1E': 1e18,
    '-1': -1,
    '-1m': -1,
  };
  for (const [text, amount] of Object.entries(memory)) t.is(parseAmount('memory', text), amount, text);
});

test('what is not a quantity is refused by name', (t) => {
  for (const text of ['lots', '', '1 Gi', '1gi', '1K', '1e', '0x10', '--1', 'NaN', '9'.repeat(10_000)])
    t.throws(() => parseAmount('cpu', text), { message: /is not a quantity/ });
  t.throws(() => parseAmount('cpu', '1e999999999'), { message: /exponent .* too large/ });
});

const spelled = fc.stringMatching(/^[+-]?\d{1,12}(\.\d{0,4})?(|m|u|k|M|G|Ki|Mi|Gi|Ti|e-?\d)$/);

test('the quick parser agrees with the exact one, and a formatted quantity reads back', (t) => {
  const agrees = (text: string, name: string) => {
    const quantity = parseQuantity(text);
    return (
      parseAmount(name, text) === amountOf(name, quantity) &&
      parseQuantity(formatQuantity(quantity)).nanos === quantity.nanos
    );
  };
  t.notThrows(() =>
    fc.assert(fc.property(spelled, fc.constantFrom('cpu', 'memory'), agrees), { seed: 1, numRuns: 5000 }),
  );
});

test('any text gives a finite amount or a clear error', (t) => {
  const isHandled = (text: string) => {
    try {
      return Number.isFinite(parseAmount('cpu', text));
    } catch (error) {
      return /quantity/.test(error.message);
    }
  };
  const noise = fc.string({ unit: fc.constantFrom(...'0199.eE+-mKiG '), maxLength: 80 });
  t.notThrows(() =>
    fc.assert(fc.property(fc.oneof(noise, fc.string()), isHandled), { seed: 1, numRuns: 10_000 }),
  );
});
