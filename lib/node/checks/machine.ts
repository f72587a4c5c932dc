import { messageOf } from '../../base/errors/error.js';
import type { HostPort } from '../../ports/host/port.js';
import { type Check, error, type Finding, warning } from './check.js';

const LEAST_CPUS = 2;
const LEAST_MEBIBYTES = 1700;
/** Those that `tkadm prepare` installs. */
const PREPARED_PROGRAMS = ['losetup', 'mount'];

export function cpuCount(host: HostPort): Check {
  return {
    name: 'NumCPU',
    async run(): Promise<Finding[]> {
      const { cpus } = await host.facts();
      if (cpus >= LEAST_CPUS) return [];
      return [error(`A control plane needs ${LEAST_CPUS} CPUs, and this host has ${cpus}`, 'Give the host more CPUs.')];
    },
  };
}

export function memory(host: HostPort): Check {
  return {
    name: 'Mem',
    async run(): Promise<Finding[]> {
      const mebibytes = Math.floor((await host.facts()).memory / 2 ** 20);
      if (mebibytes >= LEAST_MEBIBYTES) return [];
      const message = `A control plane needs ${LEAST_MEBIBYTES} MiB of memory, and this host has ${mebibytes}`;
      return [error(message, 'Give the host more memory.')];
    },
  };
}

export function swap(host: HostPort): Check {
  return {
    name: 'Swap',
    async run(): Promise<Finding[]> {
      const [, ...rows] = ((await host.readText('/proc/swaps')) ?? '').trim().split('\n');
      if (rows.length === 0) return [];
      return [
        warning(
          `Swap is on (${rows.map((row) => row.split(/\s/)[0]).join(', ')}), and by default the kubelet will not start with it`,
          'Run `tkadm prepare`, or `swapoff -a` and take it out of /etc/fstab. To keep swap, set `failSwapOn: false` in the KubeletConfiguration.',
        ),
      ];
    },
  };
}

export function program(host: HostPort, name: string, packageName: string): Check {
  return {
    name: `FileExisting-${name}`,
    async run(): Promise<Finding[]> {
      if (await host.findProgram(name)) return [];
      const isPrepared = PREPARED_PROGRAMS.includes(name);
      return [
        error(
          `The kubelet needs ${name}, which is not on the PATH`,
          `${isPrepared ? 'Run `tkadm prepare`, or install' : 'Install'} ${packageName}.`,
        ),
      ];
    },
  };
}

export function kubeletService(host: HostPort): Check {
  return {
    name: 'Service-Kubelet',
    async run(): Promise<Finding[]> {
      const status = await host.services.status('kubelet');
      if (!status) return [warning('Neither systemd nor OpenRC runs here', 'Start the kubelet yourself.')];
      if (!status.exists)
        return [warning('There is no kubelet service', 'Run `tkadm prepare`, or install the kubelet package.')];
      if (status.enabled) return [];
      return [
        warning(
          'The kubelet will not start after a reboot',
          'Run `tkadm prepare`, or enable it, as with `systemctl enable kubelet`.',
        ),
      ];
    },
  };
}

export function firewalld(host: HostPort, ports: readonly number[]): Check {
  return {
    name: 'Firewalld',
    async run(): Promise<Finding[]> {
      if (!(await host.services.status('firewalld'))?.active) return [];
      return [warning('firewalld is running', `See that it lets in TCP ports ${ports.join(' and ')}.`)];
    },
  };
}

export function nodeName(host: HostPort, name: string): Check {
  return {
    name: 'Hostname',
    async run(): Promise<Finding[]> {
      try {
        await host.resolveName(name);
        return [];
      } catch (cause) {
        const message = `The node's name "${name}" does not resolve here (${messageOf(cause)})`;
        return [warning(message, 'Add it to /etc/hosts or to DNS.')];
      }
    },
  };
}
