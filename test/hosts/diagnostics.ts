import type { TestHost } from './host.js';
import type { VirtualMachine } from './machine.js';

const RECENT_LOGS = `
[ ! -e /var/lib/kubelet/config.yaml ] || journalctl --unit=kubelet --lines=25 --no-pager --output=cat
find /var/log/pods -name '*.log' -exec tail --verbose --lines=12 {} +
`;

/** The end of the kubelet's journal and of each container's log, to explain a failed test. */
export async function recentLogs(host: TestHost): Promise<string> {
  if (host.state !== 'on') return `${host.name} is ${host.state}`;
  const { stdout } = await host.exec(['sh', '-c', RECENT_LOGS], { timeout: 15_000 });
  return `The kubelet and the containers of ${host.name}:\n${stdout.replace(/^(.{300}).+$/gm, '$1...')}`;
}

/** The same for a virtual machine, whose containerd may be at fault too. */
export async function recentMachineLogs(machine: VirtualMachine): Promise<string> {
  const script = `journalctl --unit=containerd --lines=15 --no-pager --output=cat\n${RECENT_LOGS}`;
  return `The services and the containers of ${machine.name}:\n${(await machine.exec(['sh', '-c', script])).stdout}`;
}
