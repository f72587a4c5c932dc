import type { CertificateExpiration, ExpirationReport } from '../../phases/index.js';
import { formatTimeLeft } from '../formats/time-left.js';
import { formatTable } from '../terminal/text.js';

function row({ name, expirationDate, residualTime, caName, externallyManaged }: CertificateExpiration): string[] {
  if (expirationDate === null) return [`!MISSING! ${name}`];
  const expires = new Date(expirationDate)
    .toUTCString()
    .replace(/.*, (\d+) (\w+) (\d+) (\d+:\d+).*/, '$2 $1, $3 $4 UTC');
  return [name, expires, formatTimeLeft(residualTime), ...(caName ? [caName] : []), externallyManaged ? 'yes' : 'no'];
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
