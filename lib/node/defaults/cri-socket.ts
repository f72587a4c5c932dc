import { TkadmError } from '../../base/errors/error.js';
import { DEFAULT_CRI_SOCKET, socketPath } from '../../model/config/node-defaults.js';
import type { HostPort } from '../../ports/host/port.js';

const KNOWN_SOCKETS = [DEFAULT_CRI_SOCKET, 'unix:///var/run/crio/crio.sock', 'unix:///var/run/cri-dockerd.sock'];

/** The socket of the one container runtime that listens on this host, or containerd's when none can be seen. */
export async function detectCriSocket(host: Pick<HostPort, 'connect'>): Promise<string> {
  const listening = await Promise.all(KNOWN_SOCKETS.map((socket) => isListening(host, socket)));
  const found = KNOWN_SOCKETS.filter((_, index) => listening[index]);
  if (found.length <= 1) return found[0] ?? DEFAULT_CRI_SOCKET;
  throw new TkadmError({
    code: 'several-runtimes',
    message: `More than one container runtime listens on this host: ${found.join(', ')}`,
    hint: 'Choose one with the config field `criSocket`.',
  });
}

/** Only a connection tells: a runtime that was removed may have left its socket behind. */
async function isListening(host: Pick<HostPort, 'connect'>, criSocket: string): Promise<boolean> {
  try {
    (await host.connect({ path: socketPath(criSocket) })).destroy();
    return true;
  } catch {
    return false;
  }
}
