import { posix } from 'node:path';
import { codeOf } from '../../base/errors/error.js';
import type { HostPort } from '../../ports/host/port.js';
import { readServiceCommand } from '../../ports/host/unit-files.js';

/** A cache for each run. `kubelet --version` takes a tenth of a second, so it runs again only if the file has changed. */
const answers = new WeakMap<HostPort, { readonly file: string; readonly version: string | undefined }>();

/** The version of the installed kubelet, such as `v1.34.3`. Nothing if there is none that runs. */
export async function installedKubeletVersion(host: HostPort): Promise<string | undefined> {
  const path = await findKubelet(host);
  const stat = path === undefined ? undefined : await host.stat(path);
  const file = stat?.modifiedAt === undefined ? undefined : `${path} ${stat.size} ${stat.modifiedAt}`;
  const earlier = answers.get(host);
  if (earlier && earlier.file === file) return earlier.version;
  const version = await kubeletVersionAt(host, path ?? 'kubelet');
  if (file !== undefined) answers.set(host, { file, version });
  return version;
}

/** The kubelet that the service starts, or else the one on the PATH. sudo's PATH often lacks the former's folder. */
export async function findKubelet(host: HostPort): Promise<string | undefined> {
  const program = await serviceProgram(host);
  const isDirect = program?.startsWith('/') && isKubeletName(program);
  const started = program && isDirect && (await host.findProgram(posix.basename(program), [posix.dirname(program)]));
  return started || host.findProgram('kubelet');
}

/** What the kubelet's service starts, which may be a wrapper. Only root may read the unit of the kubelet's package. */
export async function serviceProgram(host: HostPort): Promise<string | undefined> {
  const command = await readServiceCommand(host, 'kubelet').catch((error: unknown) => {
    if (codeOf(error) !== 'unreadable-file') throw error;
  });
  return command?.words[0];
}

/** Any other program might take `--version` for something else, and start. */
export function isKubeletName(path: string): boolean {
  return /^kubelet([-_.]v?\d[\w.+-]*)?$/.test(posix.basename(path));
}

/** What a kubelet's file says that its version is. Nothing if it does not run. */
export async function kubeletVersionAt(host: HostPort, command: string): Promise<string | undefined> {
  const result = await host.query({ command, args: ['--version'] }).catch((error: unknown) => {
    // A program for another processor.
    if (codeOf(error) !== 'ENOEXEC') throw error;
  });
  return result?.code === 0 ? /\bv\d+\.\d+\.\d+\S*/.exec(result.stdout)?.[0] : undefined;
}

/** The version of the kubelet that the service runs now, whose file may have been replaced since it started. */
export async function runningKubeletVersion(host: HostPort): Promise<string | undefined> {
  const { pid } = (await host.services.status('kubelet')) ?? {};
  if (!pid) return undefined;
  // A wrapper may have started it as a child. Any of them may end at any moment.
  const children = await host.readText(`/proc/${pid}/task/${pid}/children`).catch(() => undefined);
  for (const id of [pid, ...(children?.match(/\d+/g) ?? [])]) {
    const file = await host.readLink(`/proc/${id}/exe`).catch(() => undefined);
    // dpkg and rpm give the old file another name before they remove it.
    if (file && /^\.?kubelet/.test(posix.basename(file))) return kubeletVersionAt(host, `/proc/${id}/exe`);
  }
  return undefined;
}
