import type { Patch } from '../../model/patches/patch.js';
import type { FileReader, Files } from '../../ports/host/files.js';
import { printRecord } from '../../ports/host/records.js';
import { PATCHES } from './records.js';
import { recall, remember } from './store.js';

export const PATCHES_FILE = PATCHES.path;

/** Keeps the node's patches for upgrades, by which time their folder may be gone. */
export async function rememberPatches(files: Files, patches: readonly Patch[]): Promise<void> {
  if (patches.length > 0) await remember(files, PATCHES, printRecord(PATCHES, { patches: [...patches] }));
  else await files.remove(PATCHES_FILE);
}

/** The patches that this node was last set up with. */
export async function recallPatches(files: FileReader): Promise<readonly Patch[]> {
  return (await recall(files, PATCHES))?.patches ?? [];
}
