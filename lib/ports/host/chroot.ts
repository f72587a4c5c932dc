import { posix, resolve } from 'node:path';
import { TkadmError } from '../../base/errors/error.js';
import { type Command, type CommandResult, draftOf, type Host } from './host.js';
import { createHost } from './local.js';
import { isKernelPath } from './rooted.js';
import { systemError } from './system-error.js';

/** Which system to act on. */
export interface ChrootOptions {
  /** The folder of this machine that is that system's `/`. */
  readonly directory: string;
}

/** Linux gives up after as many. */
const MOST_LINKS = 40;

/**
 * The system under a folder, as a program sees it after `chroot`: links resolve inside the folder, programs are the
 * folder's own, and so are unix sockets. The network and the kernel stay this machine's. Unlike `root`, it refuses
 * nothing. Running a program takes root and the `chroot` command.
 */
export async function createChrootHost({ directory }: ChrootOptions): Promise<Host> {
  const machine = createHost();
  const top = (await machine.realPath(resolve(directory))) ?? refuseRoot(directory);
  if ((await machine.stat(top))?.type !== 'directory') refuseRoot(directory);
  if (top === '/') return machine;

  const followed = async (path: string): Promise<string> => posix.join(top, await resolveInside(machine, top, path));
  /** For what acts on a link itself. */
  const unfollowed = async (path: string): Promise<string> => {
    const whole = posix.resolve('/', path);
    return posix.join(await followed(posix.dirname(whole)), posix.basename(whole));
  };
  /** A bare folder has no /proc or /sys, and the kernel is the same one. Its mounts are another matter. */
  const forReading = async (path: string): Promise<string> => (isKernelPath(path) ? path : followed(path));

  async function readFile(path: string): Promise<Uint8Array | undefined> {
    const content = await machine.readFile(await forReading(path));
    const column = MOUNT_POINT_COLUMNS[posix.normalize(path)];
    return content && column !== undefined ? mountsInside(top, content, column) : content;
  }

  async function isDangling(path: string): Promise<boolean> {
    return (
      (await machine.readLink(await unfollowed(path))) !== undefined && !(await machine.stat(await followed(path)))
    );
  }

  /** A link to nothing is replaced. It may lead somewhere on this machine, so the machine is never asked to write to it. */
  async function write(path: string, writeTo: (target: string) => Promise<void>): Promise<void> {
    if (!(await isDangling(path))) return writeTo(await followed(path));
    const link = await unfollowed(path);
    await machine.remove(draftOf(link));
    await writeTo(draftOf(link));
    await machine.rename(draftOf(link), link);
  }

  async function exec({ command, args = [], ...rest }: Command): Promise<CommandResult> {
    return machine.exec({ ...rest, command: 'chroot', args: [top, command, ...args] });
  }

  return {
    ...machine,
    readFile,
    async *readStream(path): AsyncGenerator<Uint8Array> {
      yield* machine.readStream(await forReading(path));
    },
    exec,
    stat: async (path) => machine.stat(await forReading(path)),
    list: async (path) => machine.list(await forReading(path)),
    readLink: async (path) => machine.readLink(isKernelPath(path) ? path : await unfollowed(path)),
    async realPath(path): Promise<string | undefined> {
      const inside = await resolveInside(machine, top, path);
      return (await machine.stat(posix.join(top, inside))) && inside;
    },
    writeFile: (path, content, mode) => write(path, (target) => machine.writeFile(target, content, mode)),
    async writeStream(path, content, options): Promise<void> {
      if (options.exclusive && (await isDangling(path))) throw systemError('EEXIST');
      await write(path, (target) => machine.writeStream(target, content, options));
    },
    async makeDirectory(path, mode): Promise<void> {
      if (await isDangling(path)) throw systemError('EEXIST');
      await machine.makeDirectory(await followed(path), mode);
    },
    remove: async (path) => machine.remove(await unfollowed(path)),
    rename: async (from, to) => machine.rename(await unfollowed(from), await unfollowed(to)),
    connect: async (address, signal) =>
      machine.connect('path' in address ? { path: await followed(address.path) } : address, signal),
  };
}

const MOUNT_POINT_COLUMNS: Readonly<Record<string, number>> = {
  '/proc/mounts': 1,
  '/proc/self/mounts': 1,
  '/proc/self/mountinfo': 4,
};

/** The kernel's mount table as it reads after a chroot: only what is inside, under the paths it has there. */
function mountsInside(top: string, table: Uint8Array, column: number): Uint8Array {
  const prefix = top.replace(/[ \t\n\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`);
  const lines = Buffer.from(table).toString().split('\n');
  const inside = lines.flatMap((line) => {
    const fields = line.split(' ');
    const point = fields[column] ?? '';
    if (point !== prefix && !point.startsWith(`${prefix}/`)) return [];
    return `${fields.with(column, point.slice(prefix.length) || '/').join(' ')}\n`;
  });
  return Buffer.from(inside.join(''));
}

/** The path with its links resolved as if `top` were `/`. Its last parts need not exist. */
async function resolveInside(machine: Host, top: string, path: string): Promise<string> {
  const rest = path.split('/');
  let reached = '/';
  let links = 0;
  for (let part = rest.shift(); part !== undefined; part = rest.shift()) {
    const next = posix.resolve(reached, part);
    const target = await machine.readLink(posix.join(top, next));
    if (target === undefined) {
      reached = next;
      continue;
    }
    if (++links > MOST_LINKS) throw Object.assign(new Error(`too many levels of links in ${path}`), { code: 'ELOOP' });
    if (target.startsWith('/')) reached = '/';
    rest.unshift(...target.split('/'));
  }
  return reached;
}

function refuseRoot(directory: string): never {
  throw new TkadmError({
    code: 'invalid-usage',
    message: `The root filesystem ${directory} is not a folder`,
    hint: "Give the folder where the host's / is mounted.",
  });
}
