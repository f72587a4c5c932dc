import { mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Paths and what is at them: text (executable if it starts with `#!`), bytes, a link, or an empty folder. */
export type Tree = Record<string, string | Uint8Array | { link: string } | { folder: true }>;

/** Writes a tree below `root`, replacing files and links that are there. */
export async function writeTree(root: string, tree: Tree): Promise<void> {
  for (const [name, entry] of Object.entries(tree)) {
    const path = join(root, name);
    await mkdir(dirname(path), { recursive: true });
    if (typeof entry === 'string') {
      await writeFile(path, entry, { mode: entry.startsWith('#!') ? 0o755 : 0o644 });
    } else if (entry instanceof Uint8Array) {
      await writeFile(path, entry, { mode: 0o644 });
    } else if ('link' in entry) {
      await rm(path, { force: true });
      await symlink(entry.link, path);
    } else {
      await mkdir(path, { recursive: true });
    }
  }
}
