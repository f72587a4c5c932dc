import { isLoopback } from '../../base/addresses/address.js';
import type { Reporter } from '../../base/effects/events.js';
import { describeProblem, type Problem, TkadmError } from '../../base/errors/error.js';
import { proxyVariables } from '../../model/components/surroundings.js';
import type { InitConfiguration } from '../../model/config/config.js';
import { DEFAULT_CRI_SOCKET } from '../../model/config/node-defaults.js';
import { type FoundDefaults, isUnspecifiedAddress } from '../../model/documents/resolve.js';
import type { HostFacts } from '../../ports/host/host.js';
import type { HostPort } from '../../ports/host/port.js';
import type { NodeState } from '../store/state.js';
import { defaultAddress, hasAddress, routedLoopbackAddress } from './address.js';
import { detectCriSocket } from './cri-socket.js';

/** The parts of an init or join document that the host can stand in for. */
export interface NodeSettings extends Pick<InitConfiguration, 'nodeRegistration' | 'localAPIEndpoint'> {
  readonly isControlPlane: boolean;
}

/** Asks the host for what the config leaves out. What an earlier run found comes first, while it still holds. */
export async function findNodeDefaults(
  host: HostPort,
  settings: NodeSettings,
  earlier?: NodeState,
): Promise<FoundDefaults> {
  const facts = await host.facts();
  const hostname = earlier?.found.hostname ?? facts.hostname;
  const criSocket = settings.nodeRegistration?.criSocket
    ? DEFAULT_CRI_SOCKET
    : (earlier?.found.criSocket ?? (await detectCriSocket(host)));
  if (!settings.isControlPlane) return { hostname, criSocket };

  const found = { hostname, criSocket, proxyVariables: inheritedProxyVariables(facts.env, earlier) };
  const given = settings.localAPIEndpoint?.advertiseAddress;
  const family = `${given}`.includes(':') ? 6 : 4;
  // As in kubeadm, a loopback address asks for the routed one on that interface.
  if (isLoopback(`${given}`)) return { ...found, advertiseAddress: await routedLoopbackAddress(host, family) };
  if (typeof given === 'string' && !isUnspecifiedAddress(given)) return found;
  const remembered = earlier?.found.advertiseAddress;
  if (remembered !== undefined && (await hasAddress(host, remembered)))
    return { ...found, advertiseAddress: remembered };
  return { ...found, advertiseAddress: await defaultAddress(host, family) };
}

/** The proxy variables that the control plane gets. */
export function inheritedProxyVariables(env: HostFacts['env'], earlier?: NodeState): FoundDefaults['proxyVariables'] {
  const present = proxyVariables(env);
  // Until a run has finished, other proxy variables are a correction. None at all is only another shell.
  const isCorrection = earlier?.status !== 'finished' && present.length > 0;
  return isCorrection ? present : (earlier?.found.proxyVariables ?? present);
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
