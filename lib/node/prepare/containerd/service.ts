import { codeOf, messageOf, TkadmError } from '../../../base/errors/error.js';
import { parseFlags } from '../../../model/objects/containers.js';
import type { CgroupDriver } from '../../../ports/cri/runtime.js';
import { unitCommandLine } from '../../../ports/host/own-command.js';
import type { HostPort } from '../../../ports/host/port.js';
import { readServiceCommand } from '../../../ports/host/unit-files.js';
import { editSystemFile, ensureService, findTool } from '../system.js';
import { type CriConfig, openCriConfig } from './config.js';
import { type ConfigFile, invalidRuntimeConfig, readConfigFiles } from './files.js';
import type { ContainerdSettings } from './settings.js';

const DEFAULT_CONFIG = '/etc/containerd/config.toml';
/** Exists from before an edit until containerd has read it. A reboot, which also has it read, empties /run. */
const RESTART_OWED = '/run/tkadm/containerd-restart-owed';
const START_TIMEOUT = 120_000;

/** containerd as it is installed on a host. */
export interface Containerd {
  readonly program: string;
  /** The files as they were read. */
  readonly before: readonly ConfigFile[];
  readonly config: CriConfig;
}

/** The program and the config that the service runs with. Nothing if containerd is not installed. */
export async function findContainerd(host: HostPort): Promise<Containerd | undefined> {
  const [started = '', ...args] = (await readServiceCommand(host, 'containerd'))?.words ?? [];
  const isInstalled = started.endsWith('/containerd') && (await host.stat(started));
  const program = isInstalled ? started : await findTool(host, 'containerd');
  if (!program) return undefined;
  const path = parseFlags(args).findLast(({ name }) => name === 'config' || name === 'c')?.value ?? DEFAULT_CONFIG;
  const defaults = await host.query({ command: program, args: ['config', 'default'] });
  if (defaults.code !== 0)
    throw invalidRuntimeConfig(path, `${program} does not run: ${defaults.stderr.trim()}`, 'Install containerd again.');
  const before = await readConfigFiles(host, path);
  return { program, before, config: openCriConfig(before, defaults.stdout) };
}

/** Saves the edited config, and has an enabled containerd run with it. If that fails, the old config is put back. */
export async function runContainerd(
  host: HostPort,
  { program, before, config }: Containerd,
  criSocket: string,
  settings: ContainerdSettings,
): Promise<void> {
  const edited = config.files().filter(({ text }, index) => text !== before[index]?.text);
  if (edited.length > 0) await host.notes.ensureFile({ path: RESTART_OWED, content: '', mode: 0o644 });
  for (const { path, text } of edited) await editSystemFile(host, path, Buffer.from(text));
  await ensureService(host, 'containerd', unitFor(program));
  const health = (): Promise<true | string> => runsWith(host, criSocket, settings);
  const isActive = (await host.services.status('containerd'))?.active;
  if (isActive && !(await host.notes.stat(RESTART_OWED)) && (await health()) === true) return;
  const check = async (): Promise<true | string> => {
    const answer = await health();
    // containerd listens only once it has loaded its plugins, and does not try again one that failed.
    const hasFailed =
      answer !== true && (/unknown service/.test(answer) || (await host.services.status('containerd'))?.failed);
    if (hasFailed) throw new TkadmError({ code: 'runtime-failed', message: `${answer}` });
    return answer;
  };
  try {
    await host.services.restart('containerd');
    await host.waitFor({ what: 'containerd', timeout: START_TIMEOUT, interval: 500, check });
  } catch (cause) {
    if (!['command-failed', 'runtime-failed', 'timeout'].includes(codeOf(cause) ?? '')) throw cause;
    const old = before.filter(({ path }) => edited.some((file) => file.path === path));
    throw await undo(host, old, cause);
  }
  await host.notes.remove(RESTART_OWED);
}

/** The driver that the running containerd gives the kubelet, if it has pods and is new enough to give one. */
export async function driverInUse(host: HostPort, criSocket: string): Promise<CgroupDriver | undefined> {
  const runtime = host.runtime(criSocket);
  try {
    const hasPods = (await runtime.sandboxes()).some(({ state }) => state === 'ready');
    return hasPods ? await runtime.cgroupDriver() : undefined;
  } catch (error) {
    if (isSilence(error)) return undefined;
    throw error;
  }
}

/** A config that was edited by hand may not have been read yet, so the running containerd is asked. */
async function runsWith(host: HostPort, criSocket: string, wanted: ContainerdSettings): Promise<true | string> {
  try {
    const { conditions, sandboxImage, systemdCgroups } = await host.runtime(criSocket).status();
    const unready = conditions.find(({ type, ok }) => type === 'RuntimeReady' && !ok);
    if (unready) return unready.message || unready.reason;
    if (wanted.pauseImage && sandboxImage && sandboxImage !== wanted.pauseImage)
      return `its pause image is still ${sandboxImage}`;
    const isWrong = wanted.cgroupDriver && systemdCgroups === (wanted.cgroupDriver !== 'systemd');
    return isWrong ? `its cgroup driver is not ${wanted.cgroupDriver}` : true;
  } catch (error) {
    if (isSilence(error)) return messageOf(error);
    throw error;
  }
}

function isSilence(error: unknown): boolean {
  return codeOf(error) === 'runtime-unreachable' || codeOf(error) === 'runtime-failed';
}

async function undo(host: HostPort, old: readonly ConfigFile[], cause: unknown): Promise<TkadmError> {
  const log = await host.services.logs('containerd', { lines: 200 });
  const complaints = log.filter((line) => /^containerd:|failed to load plugin|level=fatal/.test(line));
  for (const { path, text } of old) await editSystemFile(host, path, Buffer.from(text));
  // If it fails with the old config too, the first failure is still the one to tell.
  if (old.length > 0) await host.services.restart('containerd').catch(() => {});
  return new TkadmError({
    code: 'runtime-failed',
    message: `containerd did not come up${old.length > 0 ? ', so its config was put back' : ''}. ${messageOf(cause)}`,
    hint: 'Fix what its log names (`journalctl -u containerd`), and run the same command again.',
    evidence: [...new Set(complaints.length > 0 ? complaints : log)].slice(-5),
    cause,
  });
}

/** For a containerd that was unpacked from its release archive, which has no unit. */
function unitFor(program: string): string {
  return `[Unit]
Description=containerd
After=network.target

[Service]
Type=notify
ExecStart=${unitCommandLine([program])}
Restart=always
RestartSec=5
Delegate=yes
KillMode=process
TasksMax=infinity
OOMScoreAdjust=-999

[Install]
WantedBy=multi-user.target
`;
}
