// The service with which an etcd node registers once there is an API server.

import type { PhaseContext } from '../../engine/phase.js';
import { ownCommand, unitCommandLine } from '../../ports/host/own-command.js';
import type { HostPort } from '../../ports/host/port.js';
import { DEFERRED_JOIN } from '../store/plan.js';
export const REGISTER_SERVICE = 'tkadm-register';

const UNIT = `/etc/systemd/system/${REGISTER_SERVICE}.service`;

/** It is wanted by the kubelet, and so starts at every boot for as long as there is work left. */
function unitFile(command: readonly string[]): string {
  return `[Unit]
Description=Registers this etcd node once the cluster has an API server
ConditionPathExists=${DEFERRED_JOIN}
StartLimitIntervalSec=0

[Service]
ExecStart=${unitCommandLine([...command, 'etcd', 'register'])}
Restart=on-failure
RestartSec=10

[Install]
WantedBy=kubelet.service
`;
}

export async function installRegisterService({ host, report }: PhaseContext): Promise<void> {
  const command = await ownCommand(host).catch(() => undefined);
  if (!command || !(await host.stat('/run/systemd/system'))) {
    return report.warn(`This host has no ${command ? 'systemd' : 'tkadm'}, so nothing finishes its registration`, {
      hint: 'Run `tkadm etcd register` here. It waits for the API server.',
    });
  }
  await host.ensureFile({ path: UNIT, content: unitFile(command), mode: 0o644 });
  await host.perform({ command: 'systemctl', args: ['enable', REGISTER_SERVICE] });
  await host.services.restart(REGISTER_SERVICE);
}

/** Stops and removes the service, on a host that has it. */
export async function removeRegisterService(host: HostPort): Promise<void> {
  if (!(await host.stat(UNIT))) return;
  await host.perform({ command: 'systemctl', args: ['disable', '--now', REGISTER_SERVICE] });
  await host.remove(UNIT);
}
