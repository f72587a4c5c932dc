// Where a host can get tkadm from.

import { createHash } from 'node:crypto';
import { dirname, join, posix } from 'node:path';
import gte from 'semver/functions/gte.js';
import { codeOf, messageOf } from '../../base/errors/error.js';
import { shellQuote } from '../../base/shell.js';
import { OLDEST_NODE } from '../../base/versions/own.js';
import { tryParseVersion } from '../../base/versions/version.js';
import { isLasting, OWN_COPY, thisProgram } from '../../ports/host/own-command.js';
import { ownFiles } from '../../ports/host/own-files.js';
import type { HostPort } from '../../ports/host/port.js';
import { type Context, offeredProgram } from './programs.js';
import { findTool } from './system.js';

const FOLDER = posix.dirname(OWN_COPY);
/** Node's names for what `uname -m` prints, where they differ. */
const PROCESSORS: Readonly<Record<string, string>> = {
  x86_64: 'x64',
  aarch64: 'arm64',
  ppc64le: 'ppc64',
  armv7l: 'arm',
};

/** A tkadm that can be copied to the host. */
export interface TkadmSource {
  readonly name: string;
  /** Writes an executable file, and whatever that needs beside it. */
  copyTo(path: string): Promise<void>;
}

/** Each of these functions returns a source, or else why it has none. */
type Offer = Promise<TkadmSource | string>;

export async function fromPrograms(context: Context, programs: string | undefined): Offer {
  if (programs === undefined) return 'The option `programs` is not given';
  try {
    const { from, copyTo } = await offeredProgram(context, programs, 'tkadm');
    return { name: from, copyTo };
  } catch (error) {
    if (codeOf(error) !== 'missing-program' && codeOf(error) !== 'download-refused') throw error;
    return messageOf(error);
  }
}

/** This single executable, or else this package's bundled CLI. */
export async function fromThisProgram(host: HostPort): Offer {
  const { executable, script } = (await thisProgram()) ?? {};
  if (!executable) return "This program has tkadm's library, but not its CLI";
  if (script) return fromBundle(host, dirname(script));
  const machine = (await host.query({ command: 'uname', args: ['-m'] })).stdout.trim();
  const [own, needed] = [`${process.platform}/${process.arch}`, `linux/${PROCESSORS[machine] ?? machine}`];
  if (own !== needed) return `This executable is for ${own}, and the host is ${needed}`;
  const content = (): AsyncIterable<Uint8Array> => ownFiles.readStream(executable);
  return { name: executable, copyTo: (path) => host.writeStream({ path, mode: 0o755, content }) };
}

/** A script that starts a command which the host has. */
export function launcherOf(host: HostPort, command: readonly string[]): TkadmSource {
  const content = `#!/bin/sh\n# Written by tkadm, for its services.\nexec ${command.map(shellQuote).join(' ')} "$@"\n`;
  return {
    name: command.join(' '),
    copyTo: async (path) => void (await host.ensureFile({ path, content, mode: 0o755 })),
  };
}

/** Each bundle gets a folder of its own, since a tkadm that is running loads its parts only as it needs them. */
async function fromBundle(host: HostPort, bundle: string): Offer {
  const node = await findTool(host, 'node');
  if (!node || !isLasting([node])) return "This tkadm needs Node.js, and there is none on root's PATH on the host";
  const version = (await host.query({ command: node, args: ['--version'] })).stdout.trim();
  if (!tryParseVersion(version) || !gte(version, OLDEST_NODE))
    return `This tkadm needs Node.js ${OLDEST_NODE} or later, and ${node} ${version ? `is ${version}` : 'does not run'}`;
  const digest = createHash('sha256').update((await ownFiles.readFile(join(bundle, 'tkadm.js'))) ?? '');
  const folder = `${FOLDER}/cli-${digest.digest('hex').slice(0, 12)}`;
  return {
    name: `${bundle} with ${node}`,
    async copyTo(path): Promise<void> {
      // The files are not reported one by one, since there are dozens.
      const write = (name: string, content: Uint8Array | string): Promise<boolean> =>
        host.notes.ensureFile({ path: `${folder}/${name}`, content, mode: 0o644 });
      await host.ensureDirectory({ path: folder, mode: 0o755 });
      await write('package.json', '{ "type": "module" }\n');
      const names = (await ownFiles.list(bundle)) ?? [];
      await Promise.all(
        names.map(async (name) => write(`bin/${name}`, (await ownFiles.readFile(join(bundle, name))) ?? '')),
      );
      await launcherOf(host, [node, `${folder}/bin/tkadm.js`]).copyTo(path);
    },
  };
}
