import { posix } from 'node:path';
import type { Duplex } from 'node:stream';
import { TkadmError } from '../../base/errors/error.js';
import type { Host } from './host.js';

/** The host with its files moved under a folder. What the kernel tells through /proc and /sys stays where it is. */
export function underRoot(host: Host, root: string): Host {
  // Resolving first keeps `..` from climbing out.
  const moved = (path: string): string => posix.join(root, posix.resolve('/', path));
  const movedForReading = (path: string): string => (isKernelPath(path) ? path : moved(path));
  return {
    ...host,
    readFile: (path) => host.readFile(movedForReading(path)),
    readStream: (path) => host.readStream(movedForReading(path)),
    stat: (path) => host.stat(movedForReading(path)),
    list: (path) => host.list(movedForReading(path)),
    readLink: (path) => host.readLink(movedForReading(path)),
    async realPath(path): Promise<string | undefined> {
      const [top, real] = await Promise.all([host.realPath(root), host.realPath(moved(path))]);
      if (top === undefined || real === undefined) return undefined;
      const inside = posix.relative(top, real);
      if (inside === '..' || inside.startsWith('../'))
        throw refusedUnderRoot(`follow the link ${path} out of it`, root);
      return posix.join('/', inside);
    },
    writeFile: (path, content, mode) => host.writeFile(moved(path), content, mode),
    writeStream: (path, content, options) => host.writeStream(moved(path), content, options),
    makeDirectory: (path, mode) => host.makeDirectory(moved(path), mode),
    remove: (path) => host.remove(moved(path)),
    rename: (from, to) => host.rename(moved(from), moved(to)),
    async connect(address, signal): Promise<Duplex> {
      if ('path' in address) throw refusedUnderRoot(`use the socket ${address.path}`, root);
      return host.connect(address, signal);
    },
    lock: (name) => host.lock(`${root}:${name}`),
  };
}

/** Whether the kernel, not a disk, answers for a path. */
export function isKernelPath(path: string): boolean {
  return /^\/(proc|sys)\//.test(posix.normalize(path));
}

export function refusedUnderRoot(action: string, root: string): TkadmError {
  return new TkadmError({
    code: 'refused-under-root',
    message: `A run under the root ${root} only writes files, so it will not ${action}`,
    hint: 'Leave out the phases that act on the machine, or run without `root`.',
  });
}
