import { posix } from 'node:path';
import { TkadmError } from '../../base/errors/error.js';
import { type Component, commandLine } from '../../model/components/component.js';
import { isInside } from '../../model/components/pods.js';
import type { HostPathMount, ResolvedConfig } from '../../model/config/resolved.js';
import { AUDIT_MOUNT } from '../../model/hardening/flags.js';
import { KUBERNETES_DIRECTORY } from '../../model/paths.js';
import type { HostPort } from '../host/port.js';
import type { Launch } from './lifetime.js';
import { PROCESSES_DIRECTORY } from './record.js';

/** How to start a component without a container: each flag that points into a mount points at the mount's source. */
export async function launchOf(
  host: HostPort,
  config: ResolvedConfig,
  component: Component,
  program: string,
): Promise<Launch> {
  const mounts = (component.mounts ?? []).toSorted((a, b) => b.mountPath.length - a.mountPath.length);
  const args = await Promise.all(
    component.args.map(async ({ name, value }) => {
      const mount = mounts.find(({ mountPath }) => value.startsWith('/') && isInside(value, mountPath));
      if (!mount) return { name, value };
      return { name, value: posix.join(await sourceOf(host, config, mount), posix.relative(mount.mountPath, value)) };
    }),
  );
  const env = (component.env ?? []).map(({ name, value = '', valueFrom }): [string, string] => {
    if (!valueFrom) return [name, value];
    const message = `The variable ${name} of ${component.name} has a valueFrom, which only a kubelet can fill in`;
    throw new TkadmError({ code: 'invalid-config', message, hint: 'Give it a value.' });
  });
  return { argv: commandLine({ program, args }), env: Object.fromEntries(env) };
}

/** A mount comes from the state directory, unless it is a folder of the user's that exists only outside. */
async function sourceOf(host: HostPort, { cluster }: ResolvedConfig, mount: HostPathMount): Promise<string> {
  const { hostPath, pathType } = mount;
  const ours = [KUBERNETES_DIRECTORY, PROCESSES_DIRECTORY, cluster.certificatesDir, cluster.etcd.local?.dataDir];
  const isOurs = mount.name === AUDIT_MOUNT.name || ours.some((folder) => folder && isInside(hostPath, folder));
  if (!isOurs && !(await host.stat(hostPath)) && (await host.inputs.stat(hostPath))) return hostPath;
  if (pathType === 'DirectoryOrCreate') await host.ensureDirectory({ path: hostPath, mode: 0o700 });
  return host.locate(hostPath);
}
