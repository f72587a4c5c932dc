import type { PhaseContext } from '../../lib/engine/phase.js';

/** Empties a folder, and names the mounts in it. Those are not the kubelet's, so they are not reset's to undo. */
export async function emptyFolder({ host, report }: PhaseContext, folder: string): Promise<void> {
  for (const mount of await host.mounts.emptyAround(folder)) {
    report.warn(`${mount} is a mount, so what it holds was kept`);
  }
}
