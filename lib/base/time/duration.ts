import { TkadmError } from '../errors/error.js';

const SECOND = 1_000_000_000n;
const MILLISECOND = 1_000_000n;
const NANOSECONDS: Readonly<Record<string, bigint>> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: MILLISECOND,
  s: SECOND,
  m: 60n * SECOND,
  h: 3600n * SECOND,
};
/** Go counts nanoseconds in 64 bits, which is about 292 years. */
const LONGEST = 2n ** 63n - 1n;
const TERM = /(?=\.?\d)(\d*)(?:\.(\d*))?(ns|[uµμ]s|ms|s|m|h)/gy;

/** The milliseconds in a Go duration such as `1h30m`, or nothing when the text is not one. */
export function tryParseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[-+]/, '');
  if (unsigned === '0') return 0;
  let [total, consumed] = [0n, 0];
  for (const [term, whole = '', fraction = '', unit = ''] of unsigned.matchAll(TERM)) {
    total += (BigInt(whole + fraction) * (NANOSECONDS[unit] ?? 0n)) / 10n ** BigInt(fraction.length);
    consumed += term.length;
  }
  if (consumed === 0 || consumed < unsigned.length || total > LONGEST) return undefined;
  const milliseconds = Number(total / MILLISECOND) + Number(total % MILLISECOND) / 1e6;
  return text.startsWith('-') ? 0 - milliseconds : milliseconds;
}

/** What to write in place of a text that is not a duration. */
export function durationHint(text: string): string {
  const [, count, unit = ''] = /^(\d+) ?([dwy])[a-z]*$/.exec(text) ?? [];
  const hours = { d: 24, w: 168, y: 8760 }[unit];
  if (hours) return `The largest unit is the hour: write ${Number(count) * hours}h.`;
  return 'Write numbers with the units h, m, s or ms, such as 90s or 1h30m, up to 2562047h.';
}

/** The milliseconds in a Go duration such as `1h30m`. */
export function parseDuration(text: string): number {
  const milliseconds = tryParseDuration(text);
  if (milliseconds !== undefined) return milliseconds;
  const message = `${JSON.stringify(text)} is not a duration`;
  throw new TkadmError({ code: 'invalid-config', message, hint: durationHint(text) });
}

function decimal(amount: bigint, unit: bigint): string {
  const fraction = (unit + (amount % unit)).toString().slice(1).replace(/0+$/, '');
  return `${amount / unit}${fraction && `.${fraction}`}`;
}

/** Milliseconds as Go prints a duration: `24h0m0s`, `1.5s`, `250ms`. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 0) return `-${formatDuration(-milliseconds)}`;
  const total = BigInt(Math.trunc(milliseconds)) * MILLISECOND + BigInt(Math.round((milliseconds % 1) * 1e6));
  if (total === 0n) return '0s';
  if (total < 1000n) return `${total}ns`;
  if (total < MILLISECOND) return `${decimal(total, 1000n)}µs`;
  if (total < SECOND) return `${decimal(total, MILLISECOND)}ms`;
  const minutes = total / (60n * SECOND);
  const seconds = `${decimal(total % (60n * SECOND), SECOND)}s`;
  if (minutes === 0n) return seconds;
  return `${minutes < 60n ? '' : `${minutes / 60n}h`}${minutes % 60n}m${seconds}`;
}
