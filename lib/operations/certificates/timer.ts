// The systemd timer that renews a node's certificates.

import { parseDuration } from '../../base/time/duration.js';
import type { PhaseContext } from '../../engine/phase.js';
import { RENEWAL } from '../../node/store/records.js';
import { serviceCommand, unitCommandLine } from '../../ports/host/own-command.js';
import type { HostPort } from '../../ports/host/port.js';

export const RENEWAL_SERVICE = 'tkadm-renew';
export const RENEWAL_TIMER = `${RENEWAL_SERVICE}.timer`;
const SERVICE_FILE = `/etc/systemd/system/${RENEWAL_SERVICE}.service`;
const TIMER_FILE = `/etc/systemd/system/${RENEWAL_TIMER}`;
const LONGEST_INTERVAL = 6 * 3_600;
/** So that a renewal that fails is tried several times before the certificates expire. */
const CHECKS_PER_LIFETIME = 15;

function serviceText(command: readonly string[]): string {
  return `[Unit]
Description=Renews this node's Kubernetes certificates when they are due
After=kubelet.service

[Service]
Type=oneshot
ExecStart=${unitCommandLine(command)}
TimeoutStartSec=1h
`;
}

/** The first check comes soon after a boot, since the certificates may have expired while the node was off. */
function timerText(seconds: number): string {
  return `[Unit]
Description=Checks whether this node's Kubernetes certificates are due

[Timer]
OnActiveSec=${Math.min(seconds, 120)}
OnUnitInactiveSec=${seconds}
AccuracySec=${Math.min(60, Math.ceil(seconds / 10))}

[Install]
WantedBy=timers.target
`;
}

export async function ensureRenewalTimer(context: Pick<PhaseContext, 'config' | 'host' | 'report'>): Promise<void> {
  const { config, host, report } = context;
  const command = [
    ...(await serviceCommand(context, 'The renewal of certificates', 'tkadm apply')),
    'certs',
    'renew-due',
  ];
  const lifetime = parseDuration(config.cluster.certificateValidityPeriod) / 1_000;
  const timer = timerText(Math.min(LONGEST_INTERVAL, Math.ceil(lifetime / CHECKS_PER_LIFETIME)));
  await host.ensureFile({ path: SERVICE_FILE, content: serviceText(command), mode: 0o644 });
  await host.ensureFile({ path: TIMER_FILE, content: timer, mode: 0o644 });
  if (host.locate('/') !== '/') return report.info('The renewal timer is not started under a root');
  if (!(await host.stat('/run/systemd/system'))) {
    const hint = `Have cron run this every few hours: ${command.join(' ')}`;
    return report.warn('systemd does not run here, so no timer renews the certificates', { hint });
  }
  const { enabled, active } = (await host.services.status(RENEWAL_TIMER)) ?? {};
  // systemd itself knows whether it has read the files, also after a run that was killed.
  const { stdout } = await host.query({
    command: 'systemctl',
    args: ['show', '--property=NeedDaemonReload', RENEWAL_TIMER, RENEWAL_SERVICE],
  });
  if (enabled && active && !stdout.includes('=yes')) return;
  for (const args of [['daemon-reload'], ['enable', RENEWAL_TIMER], ['restart', RENEWAL_TIMER]])
    await host.perform({ command: 'systemctl', args });
}

export async function hasRenewalTimer(host: HostPort): Promise<boolean> {
  return (await host.stat(TIMER_FILE).catch(() => undefined)) !== undefined;
}

export async function removeRenewalTimer(host: HostPort): Promise<void> {
  if (!(await hasRenewalTimer(host))) return;
  if (host.locate('/') === '/' && (await host.stat('/run/systemd/system'))) {
    await host.perform({ command: 'systemctl', args: ['disable', '--now', RENEWAL_TIMER] });
    await host.services.stop(RENEWAL_SERVICE);
  }
  for (const path of [RENEWAL.path, SERVICE_FILE, TIMER_FILE]) await host.remove(path);
}
