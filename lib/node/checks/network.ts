import { joinHostPort } from '../../base/addresses/address.js';
import { proxyFor } from '../../base/addresses/proxy.js';
import { addressAt } from '../../base/addresses/subnet.js';
import type { HostPort } from '../../ports/host/port.js';
import { type Check, error, type Finding, warning } from './check.js';
import { nameFor } from './files.js';

const FORWARDING = { 4: 'net.ipv4.ip_forward', 6: 'net.ipv6.conf.default.forwarding' } as const;

export function forwarding(host: HostPort, family: 4 | 6): Check {
  const setting = FORWARDING[family];
  const path = `/proc/sys/${setting.replaceAll('.', '/')}`;
  return {
    name: nameFor('FileContent', path),
    async run(): Promise<Finding[]> {
      const value = await host.readText(path);
      if (value === undefined) return [error(`There is no ${path}`, `Turn IPv${family} on in the kernel.`)];
      if (value.startsWith('1')) return [];
      // It turns IPv6 forwarding on only for a config that needs it.
      const prepare = family === 4 ? '`tkadm prepare`' : '`tkadm prepare --config FILE` with these settings';
      const hint = `Run ${prepare}, or run \`sysctl -w ${setting}=1\` and keep the setting in /etc/sysctl.d.`;
      return [error(`IPv${family} forwarding is off, so pods could not be reached`, hint)];
    },
  };
}

export function proxyToHost(host: HostPort, address: string): Check {
  return { name: 'HTTPProxy', run: () => proxyFindings(host, address, address) };
}

export function proxyToSubnet(host: HostPort, subnet: string): Check {
  return { name: 'HTTPProxyCIDR', run: async () => proxyFindings(host, addressAt(subnet, 1), subnet) };
}

async function proxyFindings(host: HostPort, address: string, destination: string): Promise<Finding[]> {
  const proxy = proxyFor(new URL(`https://${joinHostPort(address, 443)}`), (await host.facts()).env);
  if (proxy === undefined) return [];
  const message = `Connections to ${destination} go through the proxy ${new URL(proxy).host}`;
  return [warning(message, `Unless you mean that, add ${destination} to NO_PROXY.`)];
}
