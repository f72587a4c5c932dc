import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runCommand } from '../command.js';
import { cachePath } from '../places.js';
import { KUBERNETES_VERSION } from '../support.js';
import { writeTree } from '../tree.js';
import { cached } from './cache.js';
import { type Installation, installWithConsent } from './consent.js';
import { missingPackages } from './packages.js';
import { programPath } from './programs.js';
import { DEBIAN_KEYRING, debianMirror } from './sources.js';

/** Debian 14, the first with containerd 2. */
const SUITE = 'forky';
/** Part of the name in the cache. Raise it when the contents change. */
const FORMAT = 2;

/** What this machine needs to build and run virtual ones, each known by a file under /usr. */
const TOOLS = {
  'apt-utils': 'bin/apt-ftparchive',
  gpg: 'bin/gpg',
  'gpg-agent': 'bin/gpg-agent',
  'debian-archive-keyring': DEBIAN_KEYRING.replace('/usr/', ''),
  e2fsprogs: 'sbin/mke2fs',
  mmdebstrap: 'bin/mmdebstrap',
  'qemu-system-x86': 'bin/qemu-system-x86_64',
};

const SYSTEM = [
  'systemd-sysv,dbus,udev,kmod,procps,iproute2,openssh-server',
  'linux-image-cloud-amd64,initramfs-tools,systemd-zram-generator',
].join();
/** Kept, with all that they depend on, for a package mirror on the test network. */
const MIRRORED = 'containerd containernetworking-plugins iptables';

/** As the kubelet's package has it. */
const KUBELET_SERVICE = `[Unit]
StartLimitIntervalSec=0
[Service]
ExecStart=/usr/bin/kubelet
Restart=always
RestartSec=10
[Install]
WantedBy=multi-user.target
`;

function directory(): string {
  return cachePath(`machine-${KUBERNETES_VERSION}-format${FORMAT}`);
}

/** What virtual machines need and this machine lacks. */
export function missingForMachines(): Installation[] {
  const disks = {
    description: `${directory()}, from Debian 14's packages`,
    install: () => cached(directory(), build),
  };
  return [...missingPackages(TOOLS), ...(existsSync(directory()) ? [] : [disks])];
}

/**
 * A folder with `kernel`, `initrd`, the ssh `key`, a flat package `mirror`, and two disks. `empty.disk` is a minimal
 * Debian. `packaged.disk` also has containerd and a kubelet, as their packages leave them.
 */
export async function machineFiles(): Promise<string> {
  await installWithConsent(missingForMachines());
  return directory();
}

async function build(target: string, scratch: string): Promise<void> {
  const root = join(scratch, 'root');
  await installSystem(root, join(target, 'mirror'));
  await runCommand(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-C', 'test', '-f', join(target, 'key')]);
  await configureSystem(root, await readFile(join(target, 'key.pub'), 'utf8'));
  for (const name of await readdir(join(root, 'boot'))) {
    if (name.startsWith('vmlinuz-')) await copyFile(join(root, 'boot', name), join(target, 'kernel'));
    if (name.startsWith('initrd.img-')) await copyFile(join(root, 'boot', name), join(target, 'initrd'));
  }
  await makeDisk(root, join(target, 'empty.disk'), '8G');
  await addRuntimeAndKubelet(root, join(target, 'mirror'));
  await makeDisk(root, join(target, 'packaged.disk'), '8G');
}

/** A sparse ext4 image with the files of a folder. */
export async function makeDisk(folder: string, disk: string, size: string): Promise<void> {
  await runCommand(['mke2fs', '-q', '-t', 'ext4', '-E', 'lazy_itable_init=0', '-d', folder, disk, size]);
}

async function installSystem(root: string, mirror: string): Promise<void> {
  await mkdir(mirror);
  const settings = await runCommand(['apt-config', 'dump', 'Acquire::Check-Valid-Until', 'Acquire::http']);
  await runCommand([
    'mmdebstrap',
    '--variant=minbase',
    `--keyring=${DEBIAN_KEYRING}`,
    `--include=${SYSTEM}`,
    ...(settings.match(/.+/g) ?? []).map((setting) => `--aptopt=${setting}`),
    `--customize-hook=chroot "$1" sh -ec 'apt-get clean; apt-get install -qq --download-only ${MIRRORED}'`,
    `--customize-hook=mv "$1"/var/cache/apt/archives/*.deb '${mirror}'`,
    SUITE,
    root,
    `deb ${(await debianMirror()) ?? 'http://deb.debian.org/debian'} ${SUITE} main`,
  ]);
  // apt escapes the colon of a version in a file's name, and would ask a server for the name escaped twice.
  for (const name of await readdir(mirror)) await rename(join(mirror, name), join(mirror, name.replace('%3a', '-')));
  await writeFile(join(mirror, 'Packages'), await runCommand(['apt-ftparchive', 'packages', '.'], { cwd: mirror }));
}

async function configureSystem(root: string, publicKey: string): Promise<void> {
  for (const path of ['etc/hostname', 'etc/resolv.conf', 'etc/apt/apt.conf.d/99mmdebstrap']) {
    await rm(join(root, path), { force: true });
  }
  await writeTree(root, {
    'etc/apt/sources.list': '',
    'etc/fstab': '/dev/vda / ext4 defaults 0 0\n/dev/vdb /src ext4 ro 0 0\n',
    'etc/machine-id': '',
    'etc/resolv.conf': '',
    // It hides the package's own config. Without it, the machine has swap on zram.
    'etc/systemd/zram-generator.conf': '',
    'root/.ssh/authorized_keys': publicKey,
    src: { folder: true },
    'usr/local/bin/tkadm': '#!/bin/sh\nexec /src/node /src/dist/bin/tkadm.js "$@"\n',
  });
  // The generator reads the machine's address from the kernel's command line.
  await runCommand(['chroot', root, 'systemctl', 'enable', 'systemd-networkd', 'systemd-network-generator']);
}

async function addRuntimeAndKubelet(root: string, mirror: string): Promise<void> {
  await runCommand(['cp', '--recursive', mirror, join(root, 'mirror')]);
  await copyFile(await programPath('kubelet'), join(root, 'usr/bin/kubelet'));
  await writeTree(root, { 'usr/lib/systemd/system/kubelet.service': KUBELET_SERVICE });
  const script = `
    echo 'deb [trusted=yes] file:/mirror ./' >/etc/apt/sources.list
    apt-get update -qq
    apt-get install -qq containerd containernetworking-plugins iptables
    systemctl enable kubelet
    : >/etc/apt/sources.list
    rm -r /mirror`;
  await runCommand(['chroot', root, 'sh', '-ec', script], { env: { DEBIAN_FRONTEND: 'noninteractive' } });
}
