import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { runCommand, tryCommand } from './command.js';
import { eventually } from './eventually.js';
import { namespacePath } from './network.js';
import { CACHE_ON_HOST, cachePath, checkoutDirectory, PREFIX, RUNC_DIRECTORY } from './places.js';

/** A runc command line for the test hosts. */
export function runc(...args: string[]): string[] {
  return ['runc', '--root', RUNC_DIRECTORY, ...args];
}

/** Where a host finds the node that runs the tests, and the folder to mount for it if that is outside /usr. */
export function nodeInstallation(): { program: string; prefix?: string } {
  if (process.execPath.startsWith('/usr/')) return { program: process.execPath };
  // The whole prefix, since some builds load libraries from ../lib.
  const prefix = dirname(dirname(process.execPath));
  return { program: join('/opt/node', relative(prefix, process.execPath)), prefix };
}

function readOnly(source: string, destination: string): object {
  return { source, destination, type: 'bind', options: ['bind', 'ro'] };
}

function filesystem(type: string, destination: string, ...options: string[]): object {
  return { source: type, destination, type, options };
}

/** All that this process has, but for rebooting the machine and setting its clock. */
async function capabilities(): Promise<string[]> {
  const names = /^Capability bounding set: (.*)$/m.exec(await runCommand(['setpriv', '--dump']))?.[1]?.split(',') ?? [];
  return names.filter((name) => name !== 'sys_boot' && name !== 'sys_time').map((name) => `CAP_${name.toUpperCase()}`);
}

/** Describes a host to runc. Its disk is `root` in the same folder. */
export async function writeBundle(name: string, bundle: string): Promise<void> {
  const granted = await capabilities();
  const { prefix } = nodeInstallation();
  // kube-proxy mounts this folder, and a host cannot create it in the read-only /usr.
  await mkdir('/usr/lib/modules', { recursive: true });
  const spec = {
    ociVersion: '1.0.2',
    hostname: name,
    root: { path: 'root' },
    process: {
      args: ['/init'],
      cwd: '/',
      user: { uid: 0, gid: 0 },
      env: ['container=tkadm-test', 'HOME=/root', 'PATH=/opt/bin:/usr/local/bin:/usr/sbin:/usr/bin'],
      capabilities: { bounding: granted, effective: granted, permitted: granted },
    },
    mounts: [
      filesystem('proc', '/proc'),
      filesystem('sysfs', '/sys', 'ro'),
      filesystem('cgroup', '/sys/fs/cgroup'),
      filesystem('tmpfs', '/dev', 'mode=755'),
      filesystem('devpts', '/dev/pts', 'newinstance', 'ptmxmode=0666'),
      filesystem('tmpfs', '/dev/shm'),
      filesystem('tmpfs', '/run', 'mode=755'),
      readOnly('/usr', '/usr'),
      filesystem('tmpfs', '/usr/libexec', 'mode=755'),
      filesystem('tmpfs', '/usr/lib/modules', 'mode=755'),
      readOnly(cachePath(), CACHE_ON_HOST),
      readOnly(checkoutDirectory(), '/src'),
      ...(prefix ? [readOnly(prefix, '/opt/node')] : []),
    ],
    linux: {
      // A relative path nests the host's cgroups under the caller's, and so within the caller's limits.
      cgroupsPath: PREFIX + name,
      // A larger share than a build or a unit test that runs beside it.
      resources: { cpu: { shares: 3072 }, devices: [{ allow: true, access: 'rwm' }] },
      // The numbers of /dev/kmsg itself, which the kubelet opens.
      devices: [{ path: '/dev/kmsg', type: 'c', major: 1, minor: 11, fileMode: 0o444 }],
      namespaces: [
        { type: 'network', path: namespacePath(name) },
        ...['pid', 'mount', 'uts', 'ipc', 'cgroup'].map((type) => ({ type })),
      ],
    },
  };
  await writeFile(join(bundle, 'config.json'), JSON.stringify(spec));
}

/** Starts a host's systemd. */
export async function startContainer(name: string, bundle: string): Promise<void> {
  // The container inherits runc's streams, and would hold pipes open for as long as it lives.
  const log = join(bundle, 'console.log');
  const redirected = ['sh', '-c', 'exec "$@" </dev/null >"$0" 2>&1', log];
  const { code } = await tryCommand([...redirected, ...runc('run', '--detach', '--bundle', bundle, name)]);
  if (code !== 0) throw new Error(`The host ${name} did not start: ${await readFile(log, 'utf8')}`);
}

/** Kills every process of a host at once, and removes its cgroups. */
export async function killContainer(name: string): Promise<void> {
  const stateDirectory = join(RUNC_DIRECTORY, name);
  const attempt = async (): Promise<boolean> => {
    if (!existsSync(stateDirectory)) return true;
    await tryCommand(runc('kill', '--all', name, 'KILL'));
    await thaw(join(stateDirectory, 'state.json'));
    await runCommand(runc('delete', '--force', name));
    return true;
  };
  await eventually(attempt, { what: `the host ${name} to die`, timeout: 60_000 });
}

/** On cgroup v1 a frozen process outlives SIGKILL, and a host's own runc freezes containers while it sets them up. */
async function thaw(stateFile: string): Promise<void> {
  if (!existsSync(stateFile)) return;
  const state: { cgroup_paths?: { freezer?: string } } = JSON.parse(await readFile(stateFile, 'utf8'));
  const freezer = state.cgroup_paths?.freezer;
  if (!freezer) return;
  const { stdout } = await tryCommand(['find', freezer, '-name', 'freezer.state']);
  // Cgroups vanish as their processes die.
  await Promise.allSettled((stdout.match(/.+/g) ?? []).map((file) => writeFile(file, 'THAWED')));
}
