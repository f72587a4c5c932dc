import { posix } from 'node:path';
import { shellQuote } from '../../base/shell.js';
import type { HostPort } from '../../ports/host/port.js';
import { commentOut, globPattern, readBootFiles } from './system.js';

/** Values by their paths below /proc/sys, in the order in which they are set. */
export type Sysctls = ReadonlyMap<string, string>;

const FOLDER = '/etc/sysctl.d';
/** It sorts after 99-sysctl.conf, the link through which systemd reads /etc/sysctl.conf. */
const OWN_NAME = '99-tkadm.conf';
/** `sysctl --system` and `sysctl -p` apply it after all others. */
const LAST_FILE = '/etc/sysctl.conf';
const OTHER_NAMES: Readonly<Record<string, string>> = { 'net/ipv4/ip_forward': 'net/ipv4/conf/all/forwarding' };
/** The kernel's flag on a route that a router advertised. */
const RTF_ADDRCONF = 0x40000;

export async function wantedSysctls(host: HostPort, usesIpv6: boolean): Promise<Sysctls> {
  const bridge = ['net/bridge/bridge-nf-call-iptables', 'net/bridge/bridge-nf-call-ip6tables'];
  const ipv6 = usesIpv6 ? ['net/ipv6/conf/all/forwarding', 'net/ipv6/conf/default/forwarding'] : [];
  const advertised = usesIpv6 ? await advertisedInterfaces(host) : [];
  return new Map([
    ...advertised.map((name) => [`net/ipv6/conf/${name}/accept_ra`, '2'] as const),
    ...['net/ipv4/ip_forward', ...bridge, ...ipv6].map((key) => [key, '1'] as const),
  ]);
}

/** A host that forwards IPv6 drops the routes that routers gave it, unless `accept_ra` is 2. */
async function advertisedInterfaces(host: HostPort): Promise<string[]> {
  const rows = ((await host.readText('/proc/net/ipv6_route')) ?? '').split('\n').map((row) => row.trim().split(/\s+/));
  const names = rows.flatMap((row) => (Number.parseInt(row[8] ?? '', 16) & RTF_ADDRCONF ? row.slice(9) : []));
  const found: string[] = [];
  for (const name of new Set(names.sort())) {
    if (/^[12]/.test((await host.readText(`/proc/sys/net/ipv6/conf/${name}/accept_ra`)) ?? '')) found.push(name);
  }
  return found;
}

/** Sets these values now and at each boot. */
export async function ensureSysctls(host: HostPort, wanted: Sysctls): Promise<void> {
  await keepAtBoot(host, wanted);
  for (const [key, value] of wanted) {
    const path = `/proc/sys/${key}`;
    // The bridge's settings appear with their module, and are then on.
    if (((await host.readText(path))?.trim() ?? value) === value) continue;
    await host.perform({ command: 'sh', args: ['-c', `echo ${value} >${shellQuote(path)}`] });
  }
}

async function keepAtBoot(host: HostPort, wanted: Sysctls): Promise<void> {
  const contradicts = (text: string): boolean =>
    [...wanted].some(([key, value]) => (lastValue(text, key) ?? value) !== value);
  await commentOut(host, LAST_FILE, contradicts);
  const files = (await readBootFiles(host, 'sysctl.d')).filter(({ path }) => !path.startsWith('/run/'));
  const atBoot = files.map(({ text }) => text).join('\n');
  if ([...wanted].every(([key, value]) => lastValue(atBoot, key) === value)) return;

  // Another's file is outranked, not edited: whatever installed it would put it back.
  const rival = posix.basename(files.findLast(({ text }) => contradicts(text))?.path ?? '');
  const path = posix.join(FOLDER, rival > OWN_NAME ? rival.replace(/(\.tkadm)?\.conf$/, '.tkadm.conf') : OWN_NAME);
  // What an earlier run added for another config stays.
  const lines = ((await host.readText(path)) ?? '').split('\n');
  const kept = lines.filter((line) => line && ![...wanted.keys()].some((key) => lastValue(line, key) !== undefined));
  const added = [...wanted].map(([key, value]) => `${swapSeparators(key)} = ${value}`);
  await host.ensureFile({ path, content: `${[...kept, ...added].join('\n')}\n`, mode: 0o644 });
}

/** The value that a text in the format of sysctl.d leaves a setting with. */
function lastValue(text: string, key: string): string | undefined {
  const assignments = [...text.matchAll(/^[ \t]*-?(\w[^=\s]*)[ \t]*=(.*)$/gm)];
  const names = [key, OTHER_NAMES[key] ?? key];
  const sets = ([, name = '']: RegExpMatchArray): boolean =>
    names.some((path) => globPattern(/^\w+\//.test(name) ? name : swapSeparators(name)).test(path));
  return assignments.findLast(sets)?.[2]?.trim();
}

/** A dotted name has a slash where its path has a dot, as in the interface `eth0.100`. */
function swapSeparators(name: string): string {
  return name.replace(/[./]/g, (separator) => (separator === '.' ? '/' : '.'));
}
