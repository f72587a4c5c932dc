import type { PhaseContext } from '../../lib/engine/phase.js';

/** Empties a folder, and names the mounts in it. Those are not the kubelet's, so they are not reset's to undo. */
export async function emptyFolder({ host, report }: PhaseContext, folder: string): Promise<void> {
  for (const mount of await host.mounts.emptyAround(folder)) {
    report.warn(`${mount} is a mount, so what it holds was kept`);
  }
}

/** Removes a file, or a folder unless it holds a mount. */
export async function removeAroundMounts(context: PhaseContext, path: string): Promise<void> {
  const { host } = context;
  const isFolder = (await host.stat(path))?.type === 'directory' && (await host.readLink(path)) === undefined;
  if (isFolder) await emptyFolder(context, path);
  if (!isFolder || (await host.list(path))?.length === 0) await host.remove(path);
}
