// The approver as a systemd service on a control plane.

import { createHash } from 'node:crypto';
import type { V1Secret } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { stopwatch } from '../../base/time/clock.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import type { PhaseContext } from '../../engine/phase.js';
import { documentOf } from '../../model/kubeconfig/document.js';
import { apiServerAddress, observeNode } from '../../node/observe/observe.js';
import { APPROVER_TOKEN } from '../../node/passwords/rights.js';
import { APPROVER_START } from '../../node/store/records.js';
import { serviceCommand, unitCommandLine, wordsOfUnitCommand } from '../../ports/host/own-command.js';
import type { HostPort } from '../../ports/host/port.js';
import { PRIVATE_FILE } from '../../ports/host/records.js';
import { APPROVER_KUBECONFIG, WATCHING } from './approver.js';

export const APPROVER_SERVICE = 'tkadm-approver';
const UNIT_FILE = `/etc/systemd/system/${APPROVER_SERVICE}.service`;
/** It is written last, so that a run that is killed restarts the approver. */
const STARTED_FILE = APPROVER_START.path;
export const APPROVER_FILES: readonly string[] = [APPROVER_KUBECONFIG, STARTED_FILE];
const NOBODY = 65534;
/** Where no journal is kept, or the API server is still starting, one that stays up this long has started. */
const STAYED_UP = 5_000;

export type ControlPlaneNode = Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'report' | 'clock'>;

/** It starts as root, since its program and its kubeconfig may be where only root can read, and then gives that up. */
function unitText(command: readonly string[]): string {
  return `[Unit]
Description=tkadm approver: certificates for nodes
After=network.target
StartLimitIntervalSec=0

[Service]
ExecStart=${unitCommandLine(command)}
Restart=always
RestartSec=2
CapabilityBoundingSet=CAP_SETUID CAP_SETGID CAP_DAC_READ_SEARCH
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=read-only

[Install]
WantedBy=multi-user.target
`;
}

/** On a host with an API server's manifest: has the approver run from this tkadm. */
export async function ensureApprover(context: ControlPlaneNode): Promise<void> {
  await runFrom(context, await serviceCommand(context, 'The approver', 'tkadm approver install'));
}

/** Gives an approver that is installed its current token and CAs. It goes on running from the tkadm that it has. */
export async function refreshApprover(context: ControlPlaneNode): Promise<void> {
  const line = /^ExecStart=(.+) approver /m.exec((await context.host.readText(UNIT_FILE)) ?? '')?.[1];
  if (line) await runFrom(context, wordsOfUnitCommand(line));
}

async function runFrom(context: ControlPlaneNode, program: readonly string[]): Promise<void> {
  const { host, report } = context;
  const endpoint = apiServerAddress(await observeNode(host));
  if (!endpoint) return;
  const command = [...program, 'approver', `--uid=${NOBODY}`];
  const [kubeconfig, unit] = [await credentials(context, `https://${endpoint}`), unitText(command)];
  await host.ensureFile({ path: APPROVER_KUBECONFIG, content: kubeconfig, ...PRIVATE_FILE });
  await host.ensureFile({ path: UNIT_FILE, content: unit, mode: 0o644 });
  if (host.locate('/') !== '/') return report.info('The approver is not started under a root');
  if (!(await host.stat('/run/systemd/system'))) {
    const hint = `Have your init system keep this running: ${command.join(' ')}`;
    return report.warn('systemd does not run here, so the approver is not started and nodes get no certificates', {
      hint,
    });
  }
  const { enabled, active } = (await host.services.status(APPROVER_SERVICE)) ?? {};
  const record = await startRecord(host, program.at(-1) ?? '', kubeconfig + unit);
  if (enabled && active && (await host.readText(STARTED_FILE)) === record) return;
  for (const args of [['daemon-reload'], ['enable', APPROVER_SERVICE], ['restart', APPROVER_SERVICE]])
    await host.perform({ command: 'systemctl', args });
  await waitForStart(context);
  await host.ensureFile({ path: STARTED_FILE, content: record, ...PRIVATE_FILE });
}

async function credentials({ config, host, cluster }: ControlPlaneNode, server: string): Promise<string> {
  const read = async (): Promise<V1Secret['data']> => (await cluster.get<V1Secret>(APPROVER_TOKEN))?.data;
  if (!(await read())?.token) {
    await cluster.waitFor<V1Secret>(APPROVER_TOKEN, {
      what: "the approver's token",
      timeout: config.node.timeouts.kubernetesAPICall,
      hint: 'Check that the controller manager runs. If the Secret is gone, `tkadm approver install` makes a new one.',
      until: (secret) => Boolean(secret?.data?.token) || 'it has not been made yet',
    });
  }
  const { token = '' } = (await read()) ?? {};
  const ca = (await host.readFile(`${config.cluster.certificatesDir}/ca.crt`))?.toString('base64');
  return dumpYaml(
    documentOf({
      clusterName: config.cluster.clusterName,
      cluster: { server, 'certificate-authority-data': ca },
      userName: APPROVER_SERVICE,
      user: { token: Buffer.from(token, 'base64').toString() },
    }),
  );
}

/** The bundled CLI's first file names the others by their digests, so it stands for all of tkadm. */
async function startRecord(host: HostPort, program: string, settings: string): Promise<string> {
  const hash = createHash('sha256').update(settings);
  for await (const piece of host.readStream(program)) hash.update(piece);
  return `${JSON.stringify({ formatVersion: 1, digest: hash.digest('hex') })}\n`;
}

function waitForStart({ config, host, clock }: ControlPlaneNode): Promise<void> {
  const waited = stopwatch(clock);
  return host.waitFor({
    what: 'the approver',
    timeout: config.node.timeouts.kubernetesAPICall,
    async check(): Promise<true | string> {
      const { active, failed, invocation } = (await host.services.status(APPROVER_SERVICE)) ?? {};
      const evidence = await host.services.logs(APPROVER_SERVICE, { invocation, lines: 10 });
      if (active && (waited() > STAYED_UP || evidence.some((line) => line.includes(WATCHING)))) return true;
      if (!failed) return 'it is starting';
      const hint = `Mend what \`journalctl -u ${APPROVER_SERVICE}\` names, and run the same command again.`;
      throw new TkadmError({ code: 'approver-failed', message: 'The approver cannot start', evidence, hint });
    },
  });
}

export async function hasApprover(host: HostPort): Promise<boolean> {
  return (await host.stat(UNIT_FILE).catch(() => undefined)) !== undefined;
}

/** Stops the service, and deletes its unit and its credentials. The node's password stays. */
export async function removeApprover(host: HostPort): Promise<void> {
  if (!(await hasApprover(host))) return;
  for (const path of APPROVER_FILES) await host.remove(path);
  if (host.locate('/') === '/' && (await host.stat('/run/systemd/system')))
    await host.perform({ command: 'systemctl', args: ['disable', '--now', APPROVER_SERVICE] });
  await host.remove(UNIT_FILE);
}
