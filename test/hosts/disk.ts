import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, copyFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { runCommand } from './command.js';
import { imageReferences } from './install/images.js';
import { programPath } from './install/programs.js';
import { addresses, GATEWAY, type Port } from './network.js';
import { CACHE_ON_HOST, onHost } from './places.js';
import { type Tree, writeTree } from './tree.js';

// Only the network's sysctls belong to a host. The rest are the whole machine's, so they are read-only, and those
// that a kubelet insists on are plain files. So is the list of swap devices, which a kubelet wants empty.
const INIT = `#!/bin/sh -e
mask() {
  mkdir -p "$(dirname "/run/masks$1")"
  echo "$2" >"/run/masks$1"
  mount --bind "/run/masks$1" "$1"
}
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
mask /proc/sys/vm/overcommit_memory 1
mask /proc/sys/vm/panic_on_oom 0
mask /proc/sys/kernel/panic 10
mask /proc/sys/kernel/panic_on_oops 1
mask /proc/sys/kernel/keys/root_maxkeys 1000000
mask /proc/sys/kernel/keys/root_maxbytes 25000000
[ ! -e /proc/swaps ] || mask /proc/swaps 'Filename Type Size Used Priority'
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
mount --make-rshared /
# What was enabled on the host starts, without the logins and consoles that multi-user.target itself would bring.
mkdir -p /run/systemd/system
cp -a /etc/systemd/system/multi-user.target.wants /run/systemd/system/host.target.wants
exec /lib/systemd/systemd --unit=host.target
`;

const CONTAINERD_SERVICE = `[Service]
Type=notify
ExecStart=/usr/bin/containerd
Delegate=yes
KillMode=process
Restart=always
TasksMax=infinity
`;

// As the kubelet's package has it: with no flags, so that it runs standalone from boot.
const KUBELET_SERVICE = `[Unit]
StartLimitIntervalSec=0
[Service]
ExecStart=/opt/bin/kubelet
Restart=always
RestartSec=10
[Install]
WantedBy=multi-user.target
`;

export const KUBEADM_DROP_IN = '/etc/systemd/system/kubelet.service.d/10-kubeadm.conf';

// What installing kubeadm's package before the first boot would have done to the kubelet's service.
const INSTALL_KUBEADM_DROP_IN = `#!/bin/sh -e
[ ! -e ${KUBEADM_DROP_IN} ] || exit 0
mkdir -p ${dirname(KUBEADM_DROP_IN)}
cat >${KUBEADM_DROP_IN} <<'END'
[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/opt/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
END
systemctl daemon-reload
[ -e /var/lib/kubelet/config.yaml ] || systemctl restart kubelet
`;

const EMPTY_TARGET = '[Unit]\nDefaultDependencies=no\n';

const FOLDERS = [
  ...['boot', 'dev', 'proc', 'root', 'run', 'src', 'sys', 'tmp', 'usr', 'var/lib', 'var/log', 'var/tmp', CACHE_ON_HOST],
  ...['etc/cni/net.d', 'etc/kubernetes/manifests', 'etc/ssl/certs'],
];

const FROM_THIS_MACHINE = ['passwd', 'group', 'nsswitch.conf', 'ld.so.cache', 'alternatives', 'protocols'];

function containerdConfig(sandboxImage: string | undefined): string {
  return `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${sandboxImage}"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
registry.config_path = "/etc/containerd/certs.d"
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { SystemdCgroup = true } }
`;
}

/** Writes the disk of a freshly installed host: all but /usr, which is this machine's, and the images. */
export async function writeDisk(root: string, port: Port, version: string, node: string): Promise<void> {
  const { name } = port;
  const ownAddress = addresses(port.number)[port.families[0] ?? 'ipv4'];
  const pause = (await imageReferences(version)).find((reference) => reference.includes('/pause:'));
  await writeTree(root, {
    ...Object.fromEntries(FOLDERS.map((path) => [path, { folder: true } as const])),
    ...Object.fromEntries(['bin', 'sbin', 'lib', 'lib64'].map((path) => [path, { link: `usr/${path}` }])),
    'var/run': { link: '../run' },
    init: INIT,
    'etc/hostname': `${name}\n`,
    'etc/machine-id': `${randomBytes(16).toString('hex')}\n`,
    'etc/hosts': `127.0.0.1 localhost\n::1 localhost\n${ownAddress} ${name}\n`,
    'etc/resolv.conf': `nameserver ${GATEWAY[port.families[0] ?? 'ipv4']}\n`,
    'etc/os-release': { link: '../usr/lib/os-release' },
    'etc/containerd/config.toml': containerdConfig(pause),
    'etc/systemd/system/host.target': '[Unit]\nWants=systemd-journald.service dbus.socket containerd.service\n',
    'etc/systemd/system/sysinit.target': EMPTY_TARGET,
    'etc/systemd/system/basic.target': EMPTY_TARGET,
    'etc/systemd/system/containerd.service': CONTAINERD_SERVICE,
    'etc/systemd/system/kubelet.service': KUBELET_SERVICE,
    'etc/systemd/system/multi-user.target.wants/kubelet.service': { link: '../kubelet.service' },
    'opt/bin/install-kubeadm-drop-in': INSTALL_KUBEADM_DROP_IN,
    'opt/bin/node': { link: node },
    'opt/bin/tkadm': '#!/bin/sh\nexec /opt/bin/node /src/dist/bin/tkadm.js "$@"\n',
    ...(await programLinks(version)),
  });
  for (const path of ['tmp', 'var/tmp']) await chmod(join(root, path), 0o1777);
  const shared = FROM_THIS_MACHINE.map((file) => `/etc/${file}`).filter(existsSync);
  await runCommand(['cp', '-a', ...shared, join(root, 'etc')]);
}

/** What puts one version's programs on a host's PATH. */
export async function programLinks(version: string): Promise<Tree> {
  const path = async (program: Parameters<typeof programPath>[0]) => onHost(await programPath(program, version));
  return {
    // A well-filled disk on this machine must evict no pod and no image.
    'opt/bin/kubelet': `#!/bin/sh
exec ${await path('kubelet')} '--eviction-hard=memory.available<100Mi' --image-gc-high-threshold=100 "$@"
`,
    // Only a host on which kubeadm sets up a node gets the drop-in of its package.
    'opt/bin/kubeadm': `#!/bin/sh
case "$1" in init | join | upgrade) [ ! -w /etc/systemd ] || PATH=/usr/bin /opt/bin/install-kubeadm-drop-in ;; esac
exec ${await path('kubeadm')} "$@"
`,
    'opt/bin/kubectl': { link: await path('kubectl') },
    'opt/bin/etcdctl': { link: await path('etcdctl') },
    'opt/bin/etcdutl': { link: await path('etcdutl') },
  };
}

/** Gives a disk the images of a template. containerd never writes to a layer, so those are shared as hard links. */
export async function copyImageStore(template: string, root: string): Promise<void> {
  const store = join(root, 'var/lib/containerd');
  await runCommand(['cp', '--archive', '--link', template, store]);
  const databases = await runCommand(['find', template, '-maxdepth', '2', '-type', 'f', '-printf', '%P\\n']);
  for (const database of databases.trim().split('\n')) {
    await rm(join(store, database));
    await copyFile(join(template, database), join(store, database));
  }
}
