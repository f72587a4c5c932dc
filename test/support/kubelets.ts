// Test hosts whose kubelet is installed as people install it, in place of the hosts' own wrapper script.

import { chmod, copyFile, link, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runCommand } from '../hosts/command.js';
import { eventually } from '../hosts/eventually.js';
import type { TestHost } from '../hosts/host.js';
import { cached } from '../hosts/install/cache.js';
import { programPath } from '../hosts/install/programs.js';
import { cachePath, onHost } from '../hosts/places.js';
import { architecture, KUBERNETES_VERSION, PREVIOUS_KUBERNETES_VERSION } from '../hosts/support.js';
import { writeTree } from '../hosts/tree.js';

/** A host's /usr is read-only, so the package has its file here too. */
export const KUBELET = '/opt/bin/kubelet';
export const APT_SOURCE = '/etc/apt/sources.list.d/kubernetes.list';
export const APT_KEY = '/etc/apt/keyrings/kubernetes.gpg';
/** If a host has this program, the kubelet's package runs it with `preinst` and with `postinst`. */
export const PACKAGE_HOOK = '/etc/kubelet-package-hook';

const PORT = 8001;
const repositories = new WeakMap<TestHost, Promise<void>>();

/** A folder of this machine with `kubelet` and `kubelet.sha256`. Hosts see it at `onHost(folder)`. */
export function programsFolder(version: string): Promise<string> {
  const number = version.replace(/^v/, '');
  return cached(cachePath(`kubelet-folder-${number}`), async (folder) => {
    await link(await programPath('kubelet', number), join(folder, 'kubelet'));
    const sum = await runCommand(['sha256sum', join(folder, 'kubelet')]);
    await writeFile(join(folder, 'kubelet.sha256'), sum.slice(0, 64));
  });
}

/** Makes the host's kubelet a plain file of the previous version. Afterwards, give `host.use` `{ only: 'images' }`. */
export async function useKubeletFile(host: TestHost): Promise<void> {
  const program = onHost(await programPath('kubelet', PREVIOUS_KUBERNETES_VERSION));
  await host.run(['install', '-m', '755', program, KUBELET]);
  await restartWithoutWrapper(host);
}

/**
 * Installs the previous version's kubelet and kubeadm packages, and holds both. `repositoryHost` serves signed
 * repositories of both minor versions, laid out as pkgs.k8s.io is. It may be the host itself.
 */
export async function useKubeletPackage(host: TestHost, repositoryHost: TestHost): Promise<void> {
  if (!repositories.has(repositoryHost)) repositories.set(repositoryHost, startRepository(repositoryHost));
  await repositories.get(repositoryHost);
  const url = repositoryUrl(repositoryHost, PREVIOUS_KUBERNETES_VERSION);
  await host.writeFile(APT_SOURCE, `deb [signed-by=${APT_KEY}] ${url} /\n`);
  await host.sh(`
    mkdir -p /etc/apt/keyrings /etc/apt/apt.conf.d /etc/apt/preferences.d /var/log/apt
    mkdir -p /var/lib/dpkg/updates /var/lib/dpkg/info /var/lib/apt/lists/partial /var/cache/apt/archives/partial
    touch /var/lib/dpkg/status
    busybox wget -qO ${APT_KEY} ${url}Release.key
    apt-get update
    apt-get install -y --allow-downgrades --allow-change-held-packages -oDpkg::Options::=--force-confold \
      kubelet=${PREVIOUS_KUBERNETES_VERSION}-1.1 kubeadm
    apt-mark hold kubelet kubeadm`);
  await restartWithoutWrapper(host);
}

/** Takes Node.js and tkadm off a host, also after a power cut. */
export async function withoutNodeAndTkadm(host: TestHost): Promise<void> {
  // Those in /usr are this machine's, and can only be covered.
  const cover =
    'for file in /usr/bin/node /usr/local/bin/node /usr/bin/tkadm /usr/local/bin/tkadm; do [ ! -f $file ] || mount --bind /dev/null $file; done';
  await host.writeFile('/init', (await host.readFile('/init')).replace(/^exec /m, `${cover}\n$&`), 0o755);
  await host.sh(`rm -f /opt/bin/node /opt/bin/tkadm; ${cover}`);
}

export function repositoryUrl(repositoryHost: TestHost, version: string): string {
  return `http://${repositoryHost.ipv4}:${PORT}/${repositoryPath(version)}/`;
}

function repositoryPath(version: string): string {
  return `core:/stable:/v${version.replace(/\.\d+$/, '')}/deb`;
}

/** The wrapper's flags go where people put theirs: a well-filled disk on this machine must evict no pod and no image. */
async function restartWithoutWrapper(host: TestHost): Promise<void> {
  const flags = '--eviction-hard=memory.available<100Mi --image-gc-high-threshold=100';
  await host.writeFile('/etc/default/kubelet', `KUBELET_EXTRA_ARGS="${flags}"\n`);
  await host.sh(`
    sed -i 's|^ExecStart=${KUBELET}$|EnvironmentFile=/etc/default/kubelet\\n& $KUBELET_EXTRA_ARGS|' /etc/systemd/system/kubelet.service
    systemctl daemon-reload
    systemctl try-restart kubelet`);
}

async function startRepository(host: TestHost): Promise<void> {
  await host.sh("gpg --batch --passphrase '' --quick-generate-key packages ed25519 sign never");
  for (const version of [PREVIOUS_KUBERNETES_VERSION, KUBERNETES_VERSION]) {
    await host.sh(`
      mkdir -p /srv/packages/${repositoryPath(version)}
      cd /srv/packages/${repositoryPath(version)}
      cp ${onHost(await packagesOf(version))}/* .
      apt-ftparchive release . | gpg --batch --clearsign >/tmp/InRelease
      mv /tmp/InRelease .
      gpg --export >Release.key`);
  }
  await host.writeFile(
    '/etc/systemd/system/packages.service',
    `[Service]\nExecStart=busybox httpd -f -p ${PORT} -h /srv/packages\n[Install]\nWantedBy=multi-user.target\n`,
  );
  await host.sh('systemctl enable --now packages');
  await eventually(() => host.run(['ss', '-Hltn', `sport = :${PORT}`]), { what: 'the repository', interval: 100 });
}

/** One minor's packages and their index. Only the kubelet of that very version has any files. */
function packagesOf(version: string): Promise<string> {
  return cached(cachePath(`kubelet-packages-${version}-format1`), async (folder, scratch) => {
    const build = async (name: string, number: string, fill?: (root: string) => Promise<void>): Promise<void> => {
      const root = join(scratch, `${name}-${number}`);
      const fields = [`Package: ${name}`, `Version: ${number}-1.1`, `Architecture: ${architecture()}`];
      if (name === 'kubelet') fields.push('Depends: kubernetes-cni');
      await writeTree(root, { 'DEBIAN/control': `${fields.join('\n')}\nMaintainer: tests\nDescription: ${name}\n` });
      await fill?.(root);
      await runCommand(['dpkg-deb', '--build', '-Zxz', '-z1', root, folder]);
    };
    await build('kubeadm', version);
    await build('kubernetes-cni', version);
    // A later patch, whose number starts like the wanted one.
    await build('kubelet', `${version}0`);
    await build('kubelet', version, async (root) => {
      const script = (name: string): string => `#!/bin/sh\n[ ! -x ${PACKAGE_HOOK} ] || ${PACKAGE_HOOK} ${name}\n`;
      await writeTree(root, {
        'DEBIAN/preinst': script('preinst'),
        'DEBIAN/postinst': script('postinst'),
        'DEBIAN/conffiles': '/etc/default/kubelet\n',
        'etc/default/kubelet': `# ${version}\nKUBELET_EXTRA_ARGS=\n`,
        'opt/bin': { folder: true },
      });
      await copyFile(await programPath('kubelet', version), join(root, KUBELET));
      await chmod(join(root, KUBELET), 0o755);
    });
    await runCommand(['sh', '-c', 'cd "$0" && apt-ftparchive packages . >Packages', folder]);
  });
}
