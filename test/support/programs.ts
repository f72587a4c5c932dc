import { chmod, copyFile, link, mkdir, readdir, readFile, realpath } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { tryCommand } from '../hosts/command.js';
import { programPath } from '../hosts/install/programs.js';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'] as const;
const AS_NOBODY = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];

/** Puts a file where any user can run it, since the cache may be in root's home. */
async function share(file: string, folder: string): Promise<string> {
  const [source, target] = [await realpath(file), join(folder, basename(file))];
  await link(source, target).catch(() => copyFile(source, target));
  return target;
}

/** Makes `bin` in a folder, with the programs of a control plane and kubectl, and returns its path. */
export async function linkPrograms(folder: string, version?: string): Promise<string> {
  const bin = join(folder, 'bin');
  await mkdir(bin);
  for (const program of PROGRAMS) await share(await programPath(program, version), bin);
  return bin;
}

/** Opens a folder to all, and returns the command line of a Node.js that runs without root. */
export async function unprivilegedNode(folder: string): Promise<string[]> {
  if (process.getuid?.() !== 0) return [process.execPath];
  await chmod(folder, 0o777);
  const isReadable = (await tryCommand([...AS_NOBODY, 'test', '-x', process.execPath])).code === 0;
  return [...AS_NOBODY, isReadable ? process.execPath : await share(process.execPath, folder)];
}

/** The ids of the live processes whose command line mentions a folder, by the name of their program. */
export async function processesIn(folder: string): Promise<Record<string, number>> {
  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  const lines = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '')));
  const found = lines.flatMap((line, index) =>
    line.includes(folder) ? [[basename(line.split('\0')[0] ?? ''), Number(pids[index])]] : [],
  );
  return Object.fromEntries(found);
}

/** The bytes of real programs, by name. */
export async function realPrograms(...names: (typeof PROGRAMS)[number][]): Promise<Record<string, Buffer>> {
  return Object.fromEntries(
    await Promise.all(names.map(async (name) => [name, await readFile(await programPath(name))])),
  );
}

/** Has tkadm take this machine for another system until the test ends, and so take that system's paths. */
export function pretendPlatform(t: ExecutionContext, platform: string): void {
  const real = process.platform;
  Object.defineProperty(process, 'platform', { value: platform });
  t.teardown(() => void Object.defineProperty(process, 'platform', { value: real }));
}
