import { existsSync } from 'node:fs';
import { runCommand } from '../command.js';
import type { Installation } from './consent.js';

/**
 * Hosts use this machine's /usr. Each Debian package is known by a file there, so that another
 * build of the same program (Docker's containerd, say) counts and is left alone.
 */
const PACKAGES = {
  'busybox-static': 'bin/busybox',
  catatonit: 'bin/catatonit',
  conntrack: 'sbin/conntrack',
  containerd: 'bin/containerd',
  'containernetworking-plugins': 'lib/cni/bridge',
  dbus: 'lib/systemd/system/dbus.socket',
  ethtool: 'sbin/ethtool',
  faketime: 'bin/faketime',
  haproxy: 'sbin/haproxy',
  iproute2: 'sbin/ip',
  iptables: 'sbin/xtables-nft-multi',
  nftables: 'sbin/nft',
  'openssh-client': 'bin/ssh',
  python3: 'bin/python3',
  runc: 'bin/runc',
  systemd: 'lib/systemd/systemd',
};

/** The system packages that this machine lacks: of those given, or else of those that hosts need. */
export function missingPackages(packages: Record<string, string> = PACKAGES): Installation[] {
  const names = Object.entries(packages)
    .filter(([, file]) => !existsSync(`/usr/${file}`) && !existsSync(`/usr/s${file}`))
    .map(([name]) => name);
  if (names.length === 0) return [];
  if (!existsSync('/usr/bin/apt-get')) {
    throw new Error(`Test hosts need what these Debian packages hold, and there is no apt-get: ${names.join(', ')}`);
  }
  const install = async (): Promise<void> => {
    await runCommand(['apt-get', 'update', '-qq']);
    await runCommand(['apt-get', 'install', '-qq', '--no-install-recommends', '--no-remove', ...names], {
      env: { DEBIAN_FRONTEND: 'noninteractive' },
    });
  };
  return [{ description: `system-wide, with apt-get: ${names.join(', ')}`, install }];
}
