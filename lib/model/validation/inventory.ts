import { canonicalIp, isLoopback } from '../../base/addresses/address.js';
import type { Inventory, InventoryHost } from '../config/config.js';
import { isUnspecifiedAddress } from '../config/node-defaults.js';
import { quote, type Report } from '../config/report.js';
import { checkArgs, checkDnsName, isDnsName } from './formats.js';

const LABEL_WORD = /^[a-z\d]([-\w.]{0,61}[a-z\d])?$/i;
const LABEL_HINT = 'Use up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end.';

/** Checks each host, and that no two are the same. */
export function checkInventory({ hosts = [] }: Inventory, report: Report): void {
  for (const [index, host] of hosts.entries()) checkHost(host, `inventory.hosts[${index}]`, report);
  const identities = {
    name: ({ name }: InventoryHost) => name.toLowerCase(),
    address: ({ address = '' }: InventoryHost) => canonicalIp(address),
    // Two users of one machine are still one machine.
    ssh: ({ ssh }: InventoryHost) => ssh?.replace(/^(ssh:\/\/)?(.*@)?|(:22)?\/?$/g, '').toLowerCase(),
  };
  for (const [field, identityOf] of Object.entries(identities)) {
    const firsts = new Map<string, InventoryHost>();
    for (const [index, host] of hosts.entries()) {
      const identity = identityOf(host);
      if (identity === undefined) continue;
      const first = firsts.get(identity);
      if (first)
        report.error(
          `inventory.hosts[${index}].${field}`,
          `${host.name} has the same ${field} as ${first.name}, further up`,
          'List each host once.',
        );
      else firsts.set(identity, host);
    }
  }
}

function checkHost(
  { name, ssh = '', address, labels = {}, taints = [], kubeletExtraArgs }: InventoryHost,
  path: string,
  report: Report,
): void {
  checkDnsName(report, `${path}.name`, name.toLowerCase());
  checkArgs(report, `${path}.kubeletExtraArgs`, kubeletExtraArgs);
  const [, login, port] = /^([^:/]+):(\d+)$/.exec(ssh) ?? [];
  if (port) report.error(`${path}.ssh`, 'ssh takes a port only in a URL', `Write it as ssh://${login}:${port}.`);
  if (address !== undefined && (!canonicalIp(address) || isLoopback(address) || isUnspecifiedAddress(address))) {
    const hint = "Give one of the host's own IP addresses, without a port. A DNS name goes in `ssh`.";
    report.error(`${path}.address`, `${quote(address)} is not an address that other nodes can reach`, hint);
  }
  for (const [key, value] of Object.entries(labels)) checkPair(report, `${path}.labels.${key}`, key, value);
  for (const [index, { key, value = '' }] of taints.entries())
    checkPair(report, `${path}.taints[${index}]`, key, value);
}

function checkPair(report: Report, path: string, key: string, value: string): void {
  const [word = '', prefix, ...more] = key.split('/').reverse();
  if (more.length > 0 || !LABEL_WORD.test(word) || (prefix !== undefined && !isDnsName(prefix)))
    report.error(
      path,
      `${quote(key)} is not a key that Kubernetes takes`,
      `${LABEL_HINT} A DNS name and "/" may come first.`,
    );
  if (value !== '' && !LABEL_WORD.test(value))
    report.error(path, `${quote(value)} is not a value that Kubernetes takes`, LABEL_HINT);
}
