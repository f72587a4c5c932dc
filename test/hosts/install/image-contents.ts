import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { runCommand, tryCommand } from '../command.js';
import { writeTree } from '../tree.js';
import { programPath } from './programs.js';

// An upgrade's health check runs "/pause -v" and expects it to exit.
const PAUSE = `#!/bin/sh
[ "$1" = -v ] || exec /usr/bin/catatonit -P
`;

// Manifests for Kubernetes 1.34 spell two flags as etcd 3.6 does, and this etcd is 3.5.
const ETCD = `#!/bin/sh
for flag; do
  shift
  case $flag in
    --feature-gates=InitialCorruptCheck=true) flag=--experimental-initial-corrupt-check=true ;;
    --watch-progress-notify-interval=*) flag=--experimental-\${flag#--} ;;
  esac
  set -- "$@" "$flag"
done
exec /usr/bin/etcd "$@"
`;

// conda-forge's CoreDNS is older than the cache plugin's "disable" lines.
const COREDNS = `#!/bin/sh
grep -v '^ *disable ' "$2" >/dev/shm/Corefile
exec /usr/bin/coredns -conf /dev/shm/Corefile
`;

// The size of the conntrack table is kernel-wide, so kube-proxy gets plain files to write it to.
const KUBE_PROXY = `#!/bin/sh -e
for setting in /proc/sys/net/netfilter/nf_conntrack_max /sys/module/nf_conntrack/parameters/hashsize; do
  mask=/tmp/$(basename $setting)
  cat $setting >$mask
  mount --bind $mask $setting
done
exec /usr/bin/kube-proxy "$@"
`;

/** Fills `root` with the files of the image called `name`, and returns the image's entry point. */
export async function fillImage(name: string, root: string, version: string): Promise<string[]> {
  if (name === 'kube-apiserver' || name === 'kube-controller-manager' || name === 'kube-scheduler') {
    await addProgram(root, await programPath(name, version), `/usr/local/bin/${name}`);
    return [];
  }
  await addShell(root);
  switch (name) {
    case 'busybox':
      return [];
    case 'pause':
      await addProgram(root, '/usr/bin/catatonit');
      await writeTree(root, { '/pause': PAUSE });
      return ['/pause'];
    case 'coredns':
      await addProgram(root, await programPath('coredns'), '/usr/bin/coredns');
      await writeTree(root, { '/coredns': COREDNS });
      return ['/coredns'];
    case 'etcd':
      await addProgram(root, await programPath('etcd'), '/usr/bin/etcd');
      await addProgram(root, await programPath('etcdctl'), '/usr/local/bin/etcdctl');
      await addProgram(root, await programPath('etcdutl'), '/usr/local/bin/etcdutl');
      await writeTree(root, { '/usr/local/bin/etcd': ETCD });
      return [];
    case 'kube-proxy':
      await addProgram(root, await programPath(name, version), '/usr/bin/kube-proxy');
      await addPacketFilterTools(root);
      await writeTree(root, { '/usr/local/bin/kube-proxy': KUBE_PROXY });
      return [];
    default:
      throw new Error(`The test hosts have no recipe for the image ${name}`);
  }
}

/** Copies a program, or a plugin, with the libraries it loads. */
async function addProgram(root: string, source: string, target = source): Promise<void> {
  // A position-independent Go program needs the loader, although ldd calls it static. The shell's list has it.
  const { stdout } = await tryCommand(['ldd', source, '/bin/sh']);
  const libraries = stdout.match(/\/\S+(?= \(0x)/g) ?? [];
  for (const [from, to] of [[source, target] as const, ...libraries.map((path) => [path, path] as const)]) {
    if (existsSync(join(root, to))) continue;
    await mkdir(dirname(join(root, to)), { recursive: true });
    await copyFile(from, join(root, to));
  }
}

async function addShell(root: string): Promise<void> {
  await addProgram(root, '/bin/busybox');
  for (const applet of (await runCommand(['/bin/busybox', '--list'])).trim().split('\n')) {
    if (applet !== 'busybox') await symlink('busybox', join(root, 'bin', applet));
  }
}

async function addPacketFilterTools(root: string): Promise<void> {
  for (const name of ['xtables-nft-multi', 'nft', 'conntrack']) await addProgram(root, `/usr/sbin/${name}`);
  for (const name of ['iptables', 'ip6tables'].flatMap((base) => [base, `${base}-save`, `${base}-restore`])) {
    await symlink('xtables-nft-multi', join(root, 'usr/sbin', name));
  }
  const folders = (await readdir('/usr/lib')).map((name) => `/usr/lib/${name}/xtables`).filter(existsSync);
  for (const folder of folders) {
    for (const extension of await readdir(folder)) await addProgram(root, join(folder, extension));
  }
}
