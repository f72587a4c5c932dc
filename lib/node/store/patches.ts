import * as z from 'zod/mini';
import { PATCH_TYPES, type Patch } from '../../model/patches/patch.js';
import { TKADM_DIRECTORY } from '../../model/paths.js';
import type { FileReader, Files } from '../../ports/host/files.js';
import { type RecordFile, readRecord, writeRecord } from './record.js';

export const PATCHES_FILE = `${TKADM_DIRECTORY}/patches.json`;

function patchesFile(): RecordFile<{ readonly patches: readonly Patch[] }> {
  const patch = z.object({ target: z.string(), type: z.enum(PATCH_TYPES), body: z.unknown(), location: z.string() });
  return { path: PATCHES_FILE, formatVersion: 1, schema: z.object({ patches: z.array(patch) }) };
}

/** Keeps the node's patches for upgrades, by which time their folder may be gone. */
export async function rememberPatches(files: Files, patches: readonly Patch[]): Promise<void> {
  if (patches.length > 0) await writeRecord(files, patchesFile(), { patches });
  else await files.remove(PATCHES_FILE);
}

/** The patches that this node was last set up with. */
export async function recallPatches(files: FileReader): Promise<readonly Patch[]> {
  return (await readRecord(files, patchesFile()))?.patches ?? [];
}
