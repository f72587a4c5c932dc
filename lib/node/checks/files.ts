import type { HostPort } from '../../ports/host/port.js';
import { type Check, error, type Finding } from './check.js';

const RESET_HINT = 'If this host was a node before and you no longer need that, run `tkadm reset`.';

/** A check's name for a path: `FileAvailable--etc-kubernetes-kubelet.conf`. */
export function nameFor(kind: string, path: string): string {
  return `${kind}-${path.replaceAll('/', '-')}`;
}

export function fileAvailable(host: HostPort, path: string): Check {
  return {
    name: nameFor('FileAvailable', path),
    run: async () => ((await host.stat(path)) ? [error(`${path} is already there`, RESET_HINT)] : []),
  };
}

export function directoryAvailable(host: HostPort, path: string): Check {
  return {
    name: nameFor('DirAvailable', path),
    async run(): Promise<Finding[]> {
      if ((await host.stat(path))?.type === 'file') return [error(`${path} is a file, not a folder`, 'Move it away.')];
      // A volume of its own, which etcd is often given, starts with lost+found.
      const names = (await host.list(path))?.filter((name) => name !== 'lost+found') ?? [];
      if (names.length === 0) return [];
      const hint = "It may hold a cluster's data. Move that away, or choose another `etcd.local.dataDir`.";
      return [error(`${path} is not empty`, hint)];
    },
  };
}
