import type { CertificateExpiration, ExpirationReport } from '../../phases/index.js';
import { formatTable } from '../terminal/text.js';

const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const UNITS = [
  ['y', 365 * DAY],
  ['d', DAY],
  ['h', HOUR],
  ['m', MINUTE],
] as const;

/** In its largest whole unit. Scripts know an expired certificate by `<invalid>`. */
function residual(seconds: number): string {
  if (seconds < 0) return '<invalid>';
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

function row({ name, expirationDate, residualTime, caName, externallyManaged }: CertificateExpiration): string[] {
  if (expirationDate === null) return [`!MISSING! ${name}`];
  const expires = new Date(expirationDate)
    .toUTCString()
    .replace(/.*, (\d+) (\w+) (\d+) (\d+:\d+).*/, '$2 $1, $3 $4 UTC');
  return [name, expires, residual(residualTime), ...(caName ? [caName] : []), externallyManaged ? 'yes' : 'no'];
}

/** The two tables, with kubeadm's columns. */
export function formatExpiration({ certificates, certificateAuthorities }: ExpirationReport): string {
  const leaves = ['CERTIFICATE', 'EXPIRES', 'RESIDUAL TIME', 'CERTIFICATE AUTHORITY', 'EXTERNALLY MANAGED'];
  const authorities = ['CERTIFICATE AUTHORITY', 'EXPIRES', 'RESIDUAL TIME', 'EXTERNALLY MANAGED'];
  return [
    formatTable([leaves, ...certificates.map(row)]),
    formatTable([authorities, ...certificateAuthorities.map(row)]),
  ].join('\n\n');
}
