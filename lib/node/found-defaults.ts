import type { InitConfiguration } from '../config/config.js';
import { DEFAULT_CRI_SOCKET } from '../config/node-defaults.js';
import { type FoundDefaults, isUnspecifiedAddress } from '../config/resolve.js';
import { detectCriSocket } from '../cri/detect.js';
import type { Reporter } from '../effects/events.js';
import { describeProblem, type Problem, TkadmError } from '../errors/error.js';
import type { HostPort } from '../host/port.js';
import { defaultAddress, hasAddress } from './default-address.js';

/** The parts of an init or join document that the host can stand in for. */
export interface NodeSettings extends Pick<InitConfiguration, 'nodeRegistration' | 'localAPIEndpoint'> {
  readonly isControlPlane: boolean;
}

/** Asks the host for what the config leaves out. What an earlier run found comes first, while it still holds. */
export async function findNodeDefaults(
  host: HostPort,
  settings: NodeSettings,
  earlier?: FoundDefaults,
): Promise<FoundDefaults> {
  const hostname = earlier?.hostname ?? (await host.facts()).hostname;
  const criSocket = settings.nodeRegistration?.criSocket
    ? DEFAULT_CRI_SOCKET
    : (earlier?.criSocket ?? (await detectCriSocket(host)));
  const given = settings.localAPIEndpoint?.advertiseAddress;
  if (!settings.isControlPlane || (typeof given === 'string' && !isUnspecifiedAddress(given)))
    return { hostname, criSocket };
  const remembered = earlier?.advertiseAddress;
  const isStillHere = remembered !== undefined && (await hasAddress(host, remembered));
  return {
    hostname,
    criSocket,
    advertiseAddress: isStillHere ? remembered : await defaultAddress(host, `${given}`.includes(':') ? 6 : 4),
  };
}

/** Only Linux can be a node. Files for one can be written anywhere, under a `root`. */
export async function requireLinux(host: HostPort): Promise<void> {
  const { platform } = await host.facts();
  if (platform === 'linux' || host.locate('/') !== '/') return;
  const name = { darwin: 'macOS', win32: 'Windows' }[platform] ?? platform;
  throw new TkadmError({
    code: 'unsupported-platform',
    message: `A node must run Linux, and this host runs ${name}`,
    hint: 'Run tkadm on the Linux host itself. To only write its files here, call `run` with a `root`.',
  });
}

export function reportWarnings(report: Reporter, warnings: readonly Problem[]): void {
  for (const warning of warnings) report.warn(describeProblem(warning), { hint: warning.hint });
}
