// A kubelet that is a plain file.

import { posix } from 'node:path';
import { TkadmError } from '../../../base/errors/error.js';
import type { HostPort } from '../../../ports/host/port.js';
import { kubeletVersionAt } from '../../kubelet/version.js';
import { offeredProgram, releaseUrl } from '../programs.js';
import { findTool, verify } from '../system.js';
import { fits, type Installer } from './installer.js';

/** @param path the file itself, and no link to it */
export function fileInstaller(host: HostPort, path: string): Installer {
  // In the same folder, so that one rename swaps them.
  const beside = (suffix: string): string => posix.join(posix.dirname(path), `.${posix.basename(path)}.${suffix}`);
  const [next, old] = [beside('tkadm-next'), beside('tkadm-old')];

  return {
    async fetch(context, version): Promise<void> {
      if ((await host.stat(next)) && fits(await kubeletVersionAt(host, next), version)) return;
      const source = context.options.programs ?? (await releaseUrl(host, version));
      const offered = await offeredProgram(context, source, 'kubelet');
      await offered.copyTo(next, ((await host.stat(path))?.mode ?? 0o755) | 0o100);
      await verify(host, 'the new kubelet to tell its version', async () => {
        const found = await kubeletVersionAt(host, next);
        if (fits(found, version)) return;
        await host.remove(next);
        throw new TkadmError({
          code: 'wrong-kubelet',
          message: `${offered.from} ${found ? `is ${found}, not ${version}` : 'does not run on this host'}`,
          hint: `Give the option \`programs\` the kubelet of ${version} for this host's processor.`,
        });
      });
    },
    async install(): Promise<void> {
      // A second name, and no move: the kubelet's own must never be missing. One that a killed run left is the last that worked.
      if (!(await host.stat(old))) await host.perform({ command: 'ln', args: [path, old] });
      await host.move({ from: next, to: path });
    },
    async settle(): Promise<void> {
      // SELinux gives a file its label by the name that it was made under.
      const restorecon = (await host.stat(old)) && (await findTool(host, 'restorecon'));
      if (restorecon) await host.perform({ command: restorecon, args: [path] });
      await host.remove(next);
    },
    previous: {
      exists: async () => (await host.stat(old)) !== undefined,
      putBack: async () => void (await host.move({ from: old, to: path })),
      discard: async () => void (await host.remove(old)),
    },
  };
}
