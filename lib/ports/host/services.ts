import type { Command, CommandResult } from './host.js';

/** What the init system says of a service. */
export interface ServiceStatus {
  readonly exists: boolean;
  readonly enabled: boolean;
  readonly active: boolean;
  /** It has exited with an error, whether or not it is about to be started again. */
  readonly failed: boolean;
  /** It is being started or stopped. */
  readonly changing?: boolean;
  /** Its main process, where the init system tells. */
  readonly pid?: number;
  /** Names the latest start, for {@link Services.logs}. */
  readonly invocation?: string;
  /** When the running process started, in milliseconds since the host booted. */
  readonly startedAt?: number;
}

/** The host's init system: systemd, or OpenRC. */
export interface Services {
  /** Nothing when the host has no init system that tkadm knows. */
  status(name: string): Promise<ServiceStatus | undefined>;
  /** Starts it afresh, with its unit files read again unless `reload` is false. */
  restart(name: string, options?: { readonly reload?: boolean }): Promise<void>;
  /** Stops it, unless it is stopped. */
  stop(name: string): Promise<void>;
  /** Its last lines, of one start if `invocation` is given. */
  logs(name: string, options?: { readonly lines?: number; readonly invocation?: string }): Promise<string[]>;
}

export interface ServiceCommands {
  query(command: Command): Promise<CommandResult>;
  perform(command: Command): Promise<void>;
  warn(message: string, details: { hint: string }): void;
}

const PROPERTIES =
  'LoadState,UnitFileState,ActiveState,SubState,Result,MainPID,InvocationID,ExecMainStartTimestampMonotonic';

export function createServices({ query, perform, warn }: ServiceCommands): Services {
  async function systemdUnit(name: string): Promise<Map<string, string> | undefined> {
    const { code, stdout } = await query({ command: 'systemctl', args: ['show', `--property=${PROPERTIES}`, name] });
    if (code !== 0) return undefined;
    return new Map([...stdout.matchAll(/^(\w+)=(.*)$/gm)].map(([, key = '', value = '']) => [key, value]));
  }

  async function openRcStatus(name: string): Promise<ServiceStatus | undefined> {
    const { code, stdout, stderr } = await query({ command: 'rc-service', args: [name, 'status'] });
    if (code === 127) return undefined;
    const levels = await query({ command: 'rc-update', args: ['show', 'default'] });
    const enabled = levels.stdout.split('\n').some((line) => line.split('|')[0]?.trim() === name);
    return {
      exists: !stderr.includes('does not exist'),
      enabled,
      active: code === 0,
      // OpenRC reports a crash as an error, on stderr.
      failed: /status: (crashed|unsupervised)/.test(stdout + stderr),
      changing: /status: (starting|stopping)/.test(stdout + stderr),
    };
  }

  async function control(verb: 'restart' | 'stop', name: string, reload: boolean): Promise<void> {
    const unit = await systemdUnit(name);
    const status = unit ? systemdStatus(unit) : await openRcStatus(name);
    if (!status?.exists) {
      const why = status ? `There is no ${name} service` : 'Neither systemd nor OpenRC runs here';
      return warn(`${why}, so tkadm cannot ${verb} ${name}`, {
        hint: `${verb === 'stop' ? 'Stop' : 'Start'} it yourself.`,
      });
    }
    if (verb === 'stop' && (unit ? /^(inactive|failed)$/.test(unit.get('ActiveState') ?? '') : isStopped(status)))
      return;
    if (!unit) return perform({ command: 'rc-service', args: [name, verb] });
    // Without asking NeedDaemonReload: older systemd does not notice a drop-in that was added since it loaded the unit.
    if (reload) await perform({ command: 'systemctl', args: ['daemon-reload'] });
    await perform({ command: 'systemctl', args: [verb, name] });
  }

  return {
    async status(name): Promise<ServiceStatus | undefined> {
      const unit = await systemdUnit(name);
      return unit ? systemdStatus(unit) : openRcStatus(name);
    },
    restart: (name, { reload = true } = {}) => control('restart', name, reload),
    stop: (name) => control('stop', name, false),
    async logs(name, { lines = 50, invocation } = {}): Promise<string[]> {
      const source = invocation
        ? [`_SYSTEMD_INVOCATION_ID=${invocation}`, '+', `INVOCATION_ID=${invocation}`]
        : ['--unit', name];
      const args = ['--no-pager', '--quiet', '--output=cat', `--lines=${lines}`, ...source];
      const { stdout } = await query({ command: 'journalctl', args });
      return stdout.split('\n').filter(Boolean);
    },
  };
}

function isStopped({ active, failed, changing }: ServiceStatus): boolean {
  return !active && !failed && !changing;
}

function systemdStatus(unit: ReadonlyMap<string, string>): ServiceStatus {
  const active = unit.get('ActiveState') === 'active';
  return {
    exists: unit.get('LoadState') !== 'not-found',
    enabled: /^(enabled|static|generated|alias|indirect)/.test(unit.get('UnitFileState') ?? ''),
    active,
    failed: !active && unit.get('Result') !== 'success',
    changing: /^(activating|deactivating|reloading)$/.test(unit.get('ActiveState') ?? ''),
    pid: Number(unit.get('MainPID')) || undefined,
    invocation: unit.get('InvocationID') || undefined,
    startedAt: active ? Number(unit.get('ExecMainStartTimestampMonotonic')) / 1000 : undefined,
  };
}
