import { splitHostPort } from '../../lib/base/addresses/address.js';
import { withDeadline } from '../../lib/base/time/retry.js';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { COMPONENT_NAMES } from '../../lib/model/components/catalog.js';
import { parsePod } from '../../lib/model/components/pods.js';
import { mainContainer } from '../../lib/model/objects/containers.js';
import { manifestPath } from '../../lib/model/paths.js';
import { type Check, error, type Finding } from '../../lib/node/checks/check.js';
import { initChecks } from '../../lib/node/checks/node-checks.js';
import { hasAddress } from '../../lib/node/defaults/address.js';
import { type Backup, savedFile } from '../../lib/operations/backup/verify.js';
import { checkHost } from '../preflight.js';

const ANSWER_WITHIN = 2_000;

export function restorePreflight(backup: Backup): Phase {
  // The manifests say what ran. The addons are in the snapshot, and the control plane does not wait for them.
  const images = COMPONENT_NAMES.flatMap(
    (name) => mainContainer(parsePod(savedFile(backup, manifestPath(name))))?.image ?? [],
  );
  return {
    name: 'preflight',
    summary: 'Check the host and pull images',
    run: (context) => checkHost(context, (...args) => [...initChecks(...args), othersAreGone(context, backup)], images),
  };
}

/** Two etcd clusters behind one address would each serve their own version of everything. */
function othersAreGone({ host, signal }: PhaseContext, { archive }: Backup): Check {
  async function look(name: string, peerUrl: string): Promise<Finding[]> {
    const { host: address, port = 2380 } = splitHostPort(new URL(peerUrl).host);
    const addresses = await host.resolveName(address).catch(() => [address]);
    if ((await Promise.all(addresses.map((ip) => hasAddress(host, ip)))).includes(true)) return [];
    const socket = await withDeadline(signal, ANSWER_WITHIN, (soon) =>
      host.connect({ host: address, port }, soon),
    ).catch(() => undefined);
    if (!socket) return [];
    socket.destroy();
    const hint =
      'Switch that host off, or run `tkadm reset` there. If most control planes still work, join them instead of restoring.';
    return [error(`The etcd member ${name} still answers at ${peerUrl}`, hint)];
  }
  const looks = (): Promise<Finding[]>[] =>
    archive.etcd.members.flatMap(({ name, peerUrls }) => peerUrls.map((url) => look(name, url)));
  return { name: 'OtherControlPlanes', run: async () => (await Promise.all(looks())).flat() };
}
