import { posix } from 'node:path';
import type { PhaseContext } from '../../engine/phase.js';
import { kubeconfigPath } from '../../model/paths.js';
import type { HostPort } from '../../ports/host/port.js';
import { installPackages } from './packages.js';

/** Where network add-ons install their own plugins, and expect the standard ones. */
export const CNI_FOLDER = '/opt/cni/bin';
const PACKAGED_FOLDERS = ['/usr/lib/cni', '/usr/libexec/cni'];
const NETWORKS = '/etc/cni/net.d';
/** Those that runtimes and the common add-ons call. */
const NEEDED = ['bridge', 'host-local', 'loopback', 'portmap'];

/**
 * The folders that a runtime should look in, given those that it does. A distribution's own folder misses what an
 * add-on installs, so the usual one replaces it. A folder of the user's choice stays, as does one that serves a node.
 */
export async function wantedCniFolders(host: HostPort, current: readonly string[]): Promise<readonly string[]> {
  const isPackaged = current.every((folder) => PACKAGED_FOLDERS.includes(folder.replace(/\/+$/, '')));
  return isPackaged && !(await servesPodNetwork(host, current)) ? [CNI_FOLDER] : current;
}

/** Has these folders hold the standard plugins, which it copies from the distribution's package. */
export async function ensureCniPlugins(context: PhaseContext, folders: readonly string[]): Promise<void> {
  const { host, report } = context;
  const [target = CNI_FOLDER] = folders.includes(CNI_FOLDER) ? [] : folders;
  if (await hasAll(host, folders, NEEDED)) return;
  if (!(await hasAll(host, PACKAGED_FOLDERS, NEEDED))) {
    await installPackages(context, ['containernetworking-plugins']);
    report.info(`The package's plugins go into ${target}`);
  }
  await host.ensureDirectory({ path: target, mode: 0o755 });
  for (const folder of PACKAGED_FOLDERS) {
    // The needed ones come last, so that a run that is killed does not look finished to the next.
    const names = ((await host.list(folder)) ?? []).sort((a, b) => +NEEDED.includes(a) - +NEEDED.includes(b));
    for (const name of names) {
      const [from, path] = [posix.join(folder, name), posix.join(target, name)];
      if ((await host.stat(path)) || (await host.stat(from))?.type !== 'file') continue;
      // Not a link: an add-on's installer, which sees only this folder, could not write over one.
      await host.copyProgram({ from, to: path });
    }
  }
}

/** Whether this host is a node with a pod network, and these folders have every plugin of it. */
async function servesPodNetwork(host: HostPort, folders: readonly string[]): Promise<boolean> {
  const network = (await host.list(NETWORKS))?.find((name) => /\.(conf|conflist|json)$/.test(name));
  if (!network || !(await host.stat(kubeconfigPath('kubelet')))) return false;
  const text = (await host.readText(posix.join(NETWORKS, network))) ?? '';
  const plugins = [...text.matchAll(/"type"\s*:\s*"([^"]+)"/g)].map(([, name = '']) => name);
  return hasAll(host, folders, plugins);
}

async function hasAll(host: HostPort, folders: readonly string[], plugins: readonly string[]): Promise<boolean> {
  const present = (await Promise.all(folders.map((folder) => host.list(folder)))).flat();
  return plugins.every((name) => present.includes(name));
}
