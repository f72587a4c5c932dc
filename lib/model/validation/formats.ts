import { ipFamily } from '../../base/addresses/address.js';
import { quote, type Report } from '../config/report.js';

const DNS_LABEL = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';
const DNS_NAME = new RegExp(`^${DNS_LABEL}(?:\\.${DNS_LABEL})*$`);
const REGISTRY = /^(?:[a-z\d](?:[-a-z\d]*[a-z\d])?(?:\.[a-z\d](?:[-a-z\d]*[a-z\d])?)*|\[[\da-f:]+\])(?::\d+)?$/i;
const REPOSITORY_PART = /^[a-z\d]+(?:(?:[._]|__|-+)[a-z\d]+)*$/;

export const DNS_NAME_HINT = 'Use lower-case letters, digits, "-" and ".", with a letter or digit at each end.';

/** Whether a text is a DNS name as Kubernetes has them: lower case, and no dot at the end. */
export function isDnsName(text: string): boolean {
  return text.length <= 253 && DNS_NAME.test(text);
}

export function checkDnsName(report: Report, path: string, name: string | undefined): void {
  if (name !== undefined && !isDnsName(name)) report.error(path, `${quote(name)} is not a DNS name`, DNS_NAME_HINT);
}

export function checkAbsolutePath(report: Report, path: string, file: string | undefined): void {
  if (file === undefined || file.startsWith('/')) return;
  report.error(path, `${quote(file)} is not an absolute path`, 'Start it with /.');
}

export function checkCertificateNames(report: Report, path: string, names: readonly string[] = []): void {
  for (const [index, name] of names.entries()) {
    if (ipFamily(name) || isDnsName(name.replace(/^\*\./, ''))) continue;
    const hint = 'Give one name or address in each item, in lower case, with no scheme, port or brackets.';
    report.error(`${path}[${index}]`, `${quote(name)} is not an IP address, a DNS name or a *. wildcard`, hint);
  }
}

export function checkImageRepository(report: Report, path: string, repository: string | undefined): void {
  if (repository === undefined) return;
  const [first = '', ...rest] = repository.split('/');
  const parts = REGISTRY.test(first) ? rest : [first, ...rest];
  if (repository.length <= 255 && parts.every((part) => REPOSITORY_PART.test(part))) return;
  const hint = 'Write it as in registry.example:5000/k8s, with no scheme, tag or / at the end.';
  report.error(path, `${quote(repository)} is not an image repository`, hint);
}

export function checkArgs(report: Report, path: string, args: readonly { name: string }[] = []): void {
  for (const [index, { name }] of args.entries()) {
    if (!name.startsWith('--')) continue;
    const flag = name.replace(/^-+|=.*/gs, '');
    report.error(`${path}[${index}].name`, 'must not start with dashes, which tkadm adds', `Write ${quote(flag)}.`);
  }
}
