/** An exact Kubernetes quantity, in billionths, and the notation that it was written in. */
export interface Quantity {
  readonly nanos: bigint;
  readonly notation: 'binary' | 'decimal' | 'exponent';
}

export type QuantityText = string | number | bigint;

const NANO = 1_000_000_000n;
const MAX_NANOS = (2n ** 63n - 1n) * NANO;
const MAX_LENGTH = 64;
const MAX_EXPONENT = 100;
const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const SYNTAX = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d+)|([numkMGTPE]?))$/;

function divideUp(dividend: bigint, divisor: bigint): bigint {
  return (dividend + divisor - 1n) / divisor;
}

/** Multiplies by a power of ten, rounds up, and caps at the largest quantity. */
function scaleToNanos(digits: bigint, power: number): bigint {
  const scale = 10n ** BigInt(Math.abs(power));
  const exact = power >= 0 ? digits * scale : divideUp(digits, scale);
  return exact > MAX_NANOS ? MAX_NANOS : exact;
}

function notationOf(binarySuffix: string | undefined, exponent: string | undefined): Quantity['notation'] {
  if (binarySuffix) return 'binary';
  return exponent ? 'exponent' : 'decimal';
}

/** Parses as Kubernetes does: rounds up to a billionth, and caps at 2^63 - 1. Throws on anything else. */
export function parseQuantity(given: QuantityText): Quantity {
  const text = String(given).trim();
  const match = text.length <= MAX_LENGTH && SYNTAX.exec(text);
  if (!match) throw new Error(`"${text.slice(0, MAX_LENGTH)}" is not a quantity such as 500m or 1.5Gi`);
  const [, sign, whole = '', fraction = '', binary = '', exponent, decimal = ''] = match;
  const power = exponent ? Number(exponent) : DECIMAL.indexOf(decimal) * 3 - 9;
  if (Math.abs(power) > MAX_EXPONENT) throw new Error(`the exponent of the quantity "${text}" is too large`);

  const digits = BigInt(whole + fraction) << BigInt(10 * BINARY.indexOf(binary));
  const size = scaleToNanos(digits, power + 9 - fraction.length);
  return { nanos: sign === '-' ? -size : size, notation: notationOf(binary, exponent) };
}

function factorOut(value: bigint, base: bigint, maxTimes: number): [rest: bigint, times: number] {
  let [rest, times] = [value, 0];
  for (; times < maxTimes && rest % base === 0n; times++) rest /= base;
  return [rest, times];
}

/** The canonical spelling, as an API server writes it: 1.5Gi is 1536Mi. */
export function formatQuantity({ nanos, notation }: Quantity): string {
  if (nanos === 0n) return '0';
  const size = nanos < 0n ? -nanos : nanos;
  if (notation === 'binary' && nanos % NANO === 0n && size >= 1024n * NANO) {
    const [rest, times] = factorOut(nanos / NANO, 1024n, BINARY.length - 1);
    return `${String(rest)}${BINARY[times] ?? ''}`;
  }
  const [rest, times] = factorOut(nanos, 1000n, DECIMAL.length - 1);
  const power = times * 3 - 9;
  return `${String(rest)}${notation === 'exponent' && power !== 0 ? `e${power}` : (DECIMAL[times] ?? '')}`;
}

export function addQuantities(a: Quantity, b: Quantity): Quantity {
  return { nanos: a.nanos + b.nanos, notation: a.nanos === 0n ? b.notation : a.notation };
}

/** The number that kube-scheduler counts with: millicores of CPU, whole units of all else, rounded up. */
export function amountOf(resourceName: string, { nanos }: Quantity): number {
  const unit = resourceName === 'cpu' ? NANO / 1000n : NANO;
  return Number(nanos < 0n ? -divideUp(-nanos, unit) : divideUp(nanos, unit));
}

const PLAIN = /^(\d{1,9})(m|[KMG]i)?$/;
const THOUSANDTHS: Record<string, number> = {
  '': 1e3,
  m: 1,
  Ki: 1024e3,
  Mi: 1024 ** 2 * 1e3,
  Gi: 1024 ** 3 * 1e3,
};

/** `amountOf` for a quantity's text. The usual spellings need no big integers. */
export function parseAmount(resourceName: string, text: QuantityText): number {
  const match = typeof text === 'string' && PLAIN.exec(text);
  const thousandths = match ? Number(match[1]) * (THOUSANDTHS[match[2] ?? ''] ?? NaN) : NaN;
  if (!Number.isSafeInteger(thousandths)) return amountOf(resourceName, parseQuantity(text));
  return resourceName === 'cpu' ? thousandths : Math.ceil(thousandths / 1000);
}
