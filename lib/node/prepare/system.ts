import { posix } from 'node:path';
import type { FileReader } from '../../ports/host/files.js';
import type { HostPort } from '../../ports/host/port.js';

/** After a plain `su`, the PATH lacks the folders of root's programs. */
const SYSTEM_FOLDERS = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
/** A file in one of these hides those of the same name in the later ones. */
const CONFIG_ROOTS = ['/etc', '/run', '/usr/local/lib', '/usr/lib', '/lib'];

export async function findTool(host: HostPort, name: string): Promise<string | undefined> {
  return (await host.findProgram(name)) ?? host.findProgram(name, SYSTEM_FOLDERS);
}

/** A container shares its modules and its swap with the machine that it runs on. */
export async function isContainer(host: HostPort): Promise<boolean> {
  return (await host.query({ command: 'systemd-detect-virt', args: ['--container', '--quiet'] })).code === 0;
}

/** The files of a folder such as `sysctl.d`, in the order in which a boot reads them. */
export async function readBootFiles(host: FileReader, folder: string): Promise<{ path: string; text: string }[]> {
  const paths = new Map<string, string>();
  for (const root of CONFIG_ROOTS.toReversed()) {
    const names = (await host.list(posix.join(root, folder))) ?? [];
    for (const name of names) if (/^[^.].*\.conf$/.test(name)) paths.set(name, posix.join(root, folder, name));
  }
  const ordered = [...paths].sort(([a], [b]) => (a < b ? -1 : 1));
  return Promise.all(ordered.map(async ([, path]) => ({ path, text: (await host.readText(path)) ?? '' })));
}

/** Writes a file that is the system's own. It keeps its mode, and stays out of diffs if it may hold a login. */
export async function editSystemFile(host: HostPort, path: string, content: Buffer): Promise<boolean> {
  const mode = (await host.stat(path))?.mode ?? 0o644;
  const secret = /(?:pass\w*|auth\w*|token|secret\w*)["']?\s*=\s*(?!["']{2}\s)/i.test(content.toString());
  return host.ensureFile({ path, content, mode, secret });
}

/** Turns the lines that match into comments. Returns whether there were any. */
export async function commentOut(host: HostPort, path: string, matches: (line: string) => boolean): Promise<boolean> {
  // Latin-1 gives back every byte, whatever the file's encoding.
  const before = (await host.readFile(path))?.toString('latin1') ?? '';
  const after = before.replace(/^.+/gm, (line) => (matches(line) ? `#${line}` : line));
  return after !== before && editSystemFile(host, path, Buffer.from(after, 'latin1'));
}

/** Has a service start at boot, with this unit if it has none. */
export async function ensureService(host: HostPort, name: string, unit: string): Promise<void> {
  const status = await host.services.status(name);
  const path = `/etc/systemd/system/${name}.service`;
  if (!status?.exists) await host.ensureFile({ path, content: unit, mode: 0o644, policy: 'create' });
  if (!status?.enabled) await host.perform({ command: 'systemctl', args: ['enable', name] });
}

/** Checks what an earlier change has brought about. A dry run has not made that change, and so skips the check. */
export function verify(host: HostPort, what: string, check: () => Promise<void> | void): Promise<void> {
  const once = async (): Promise<true> => {
    await check();
    return true;
  };
  return host.waitFor({ what, timeout: 120_000, check: once });
}

/** A shell's `*` and `?`, neither of which matches a slash. */
export function globPattern(glob: string): RegExp {
  const escaped = glob.replace(/[^\w*?]/g, '\\$&');
  return new RegExp(`^${escaped.replace(/\*+/g, '[^/]*').replaceAll('?', '[^/]')}$`);
}
