// What an etcd node leaves for when there is an API server: a file, and a service that works it off.

import type { Phase, PhaseContext } from '../../../lib/engine/phase.js';
import { baseOf, CLUSTER_CA } from '../../../lib/model/catalogs/certificates.js';
import { dumpConfig } from '../../../lib/model/documents/print.js';
import { caPins } from '../../../lib/model/pki/pins.js';
import { PLAN_FORMAT } from '../../../lib/model/plan/nodes.js';
import { DEFERRED_JOIN } from '../../../lib/node/store/plan.js';
import { ownCommand, unitCommandLine } from '../../../lib/ports/host/own-command.js';
import type { HostPort } from '../../../lib/ports/host/port.js';
import type { Planned } from './planned.js';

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

export function deferRegistration({ given, own, endpoint, apiTls }: Planned, token: string): Phase {
  return {
    name: 'defer-registration',
    summary: 'Have this node register by itself once there is an API server',
    rerun: 'skip',
    async run(context): Promise<void> {
      const { nodeRegistration, patches, timeouts } = given.init ?? {};
      const apiServerEndpoint = endpoint.replace('https://', '');
      const content = dumpConfig({
        join: {
          nodeRegistration,
          patches,
          timeouts,
          caCertPath: `${baseOf(CLUSTER_CA, context.config.cluster)}.crt`,
          discovery: { bootstrapToken: { token, apiServerEndpoint, caCertHashes: caPins(apiTls.ca ?? '') } },
        },
        tkadm: given.tkadm,
        plan: { formatVersion: PLAN_FORMAT, thisNode: own.name, nodes: [own] },
      });
      await context.host.ensureFile({ path: DEFERRED_JOIN, content, mode: 0o600, directoryMode: 0o700, secret: true });
      await installService(context);
    },
  };
}

async function installService({ host, report }: PhaseContext): Promise<void> {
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
