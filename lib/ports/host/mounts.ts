import { posix } from 'node:path';
import type { Gate } from '../../base/effects/gate.js';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { withDeadline } from '../../base/time/retry.js';
import type { Files } from './files.js';
import type { Command } from './host.js';

/** A mount that is still there. */
export interface LeftMount {
  readonly path: string;
  readonly reason: string;
}

/** How hard to try to unmount. */
export interface UnmountOptions {
  readonly force?: boolean;
  /** Detaches a mount that is in use. */
  readonly lazy?: boolean;
}

/** The host's mounts, as the kernel lists them. A folder may be a link or a mount itself, and stays as it is. */
export interface Mounts {
  /** Unmounts what is beneath a folder, deepest first, and returns what would not go. */
  unmountBeneath(folder: string, options?: UnmountOptions): Promise<LeftMount[]>;
  /** Removes what a folder holds, but never a mount or anything in one. Returns the mounts that it went around. */
  emptyAround(folder: string): Promise<string[]>;
}

export interface MountsOptions {
  readonly files: Files;
  readonly gate: Gate;
  perform(command: Command): Promise<void>;
}

const MOUNT_TABLE = '/proc/self/mountinfo';
/** A dead NFS server holds `umount` for ever. */
const UNMOUNT_TIMEOUT = 30_000;
/** Only a slip in a config or a link could name one of these. */
const SYSTEM_FOLDER =
  /^\/(bin|boot|dev|etc(\/ssl)?|home|lib|opt|proc|root|run|sbin|sys|usr(\/\w+)?|var(\/lib|\/log)?)?$/;

/** The mount points in a mountinfo table, oldest first. It writes a space, tab, newline or backslash in octal. */
export function parseMountPoints(table: string): string[] {
  const unescaped = (field: string): string =>
    field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
  return table.split('\n').flatMap((row) => row.split(' ').slice(4, 5).map(unescaped));
}

export function createMounts({ files, gate, perform }: MountsOptions): Mounts {
  /** What a dry run has only said that it would unmount. */
  const rehearsed = new Set<string>();

  async function mountsBeneath(folder: string): Promise<string[]> {
    const table = await files.readText(MOUNT_TABLE);
    if (table === undefined) {
      const message = `Without ${MOUNT_TABLE} there is no telling what is mounted in ${folder}, so it was left alone`;
      throw new TkadmError({ code: 'no-mount-table', message, hint: 'Mount /proc, and run the same command again.' });
    }
    const depth = (path: string): number => path.split('/').length;
    return parseMountPoints(table)
      .filter((point) => point.startsWith(`${folder}/`) && !rehearsed.has(point))
      .reverse()
      .sort((a, b) => depth(b) - depth(a));
  }

  async function resolved(folder: string): Promise<string | undefined> {
    const real = await files.realPath(folder);
    if (real === undefined || !SYSTEM_FOLDER.test(real)) return real;
    throw new TkadmError({
      code: 'system-folder',
      message: `${folder}${real === folder ? '' : `, which leads to ${real},`} is a system folder, so it was left alone`,
      hint: 'Remove what Kubernetes put there by hand.',
    });
  }

  async function unmount(path: string, { force, lazy }: UnmountOptions): Promise<string | undefined> {
    const args = [...(force ? ['-f'] : []), ...(lazy ? ['-l'] : []), path];
    try {
      await withDeadline(gate.signal, UNMOUNT_TIMEOUT, (signal) => perform({ command: 'umount', args, signal }));
      if (gate.dryRun) rehearsed.add(path);
      return undefined;
    } catch (error) {
      gate.signal.throwIfAborted();
      return messageOf(error)
        .replace(/^.*exit code \d+: /s, '')
        .replace(`umount: ${path}: `, '');
    }
  }

  async function removeAround(folder: string, mounts: readonly string[]): Promise<void> {
    for (const name of (await files.list(folder)) ?? []) {
      const path = posix.join(folder, name);
      if (mounts.includes(path)) continue;
      if (mounts.some((mount) => mount.startsWith(`${path}/`))) await removeAround(path, mounts);
      else await files.remove(path);
    }
  }

  return {
    async unmountBeneath(folder, options = {}): Promise<LeftMount[]> {
      const real = await resolved(folder);
      if (real === undefined) return [];
      const reasons = new Map<string, string | undefined>();
      let left = await mountsBeneath(real);
      // One mount may hide another, and only the table says what is gone.
      for (let before = Number.POSITIVE_INFINITY; left.length > 0 && left.length < before; ) {
        before = left.length;
        for (const path of left) reasons.set(path, await unmount(path, options));
        left = await mountsBeneath(real);
      }
      return [...new Set(left)].map((path) => ({ path, reason: reasons.get(path) ?? 'it was mounted again' }));
    },
    async emptyAround(folder): Promise<string[]> {
      const real = await resolved(folder);
      if (real === undefined) return [];
      const mounts = await mountsBeneath(real);
      await removeAround(real, mounts);
      return [...new Set(mounts)];
    },
  };
}
