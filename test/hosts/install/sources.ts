import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { allFinished, runCommand, tryCommand } from '../command.js';
import { architecture } from '../support.js';
import { download } from './download.js';

/** One way to get a set of programs. */
export interface Source {
  /** Completes "from ...". */
  origin: string;
  /** Puts the named programs into `target`. */
  fetch(programs: readonly string[], target: string, scratch: string): Promise<void>;
}

const ETCD_RELEASE = 'v3.5.21';
const COREDNS_RELEASE = '1.12.1';
export const DEBIAN_KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';

/** The official Kubernetes release: one download for each program. */
export function kubernetesRelease(version: string, site = 'https://dl.k8s.io'): Source {
  return {
    origin: site,
    async fetch(programs, target): Promise<void> {
      const folder = `${site}/release/v${version}/bin/linux/${architecture()}`;
      await allFinished(
        programs.map((name) => download(`${folder}/${name}`, `${folder}/${name}.sha256`, join(target, name))),
      );
    },
  };
}

/** The official etcd release. */
export function etcdRelease(site = 'https://github.com'): Source {
  const folder = `${site}/etcd-io/etcd/releases/download/${ETCD_RELEASE}`;
  const name = `etcd-${ETCD_RELEASE}-linux-${architecture()}`;
  return archive(`${folder}/${name}.tar.gz`, `${folder}/SHA256SUMS`, name);
}

/** The official CoreDNS release. */
export function corednsRelease(site = 'https://github.com'): Source {
  const folder = `${site}/coredns/coredns/releases/download/v${COREDNS_RELEASE}`;
  const url = `${folder}/coredns_${COREDNS_RELEASE}_linux_${architecture()}.tgz`;
  return archive(url, `${url}.sha256`, '.');
}

function archive(url: string, checksumUrl: string, folderInside: string): Source {
  return {
    origin: url,
    async fetch(programs, target, scratch): Promise<void> {
      await download(url, checksumUrl, join(scratch, 'archive'));
      await runCommand(['tar', '--no-same-owner', '-xzf', 'archive'], { cwd: scratch });
      await copyPrograms(programs, join(scratch, folderInside), target);
    },
  };
}

/** Packages of conda-forge, if this machine has a client for it. */
export async function condaPackages(...packages: string[]): Promise<Source | undefined> {
  for (const client of ['micromamba', 'conda']) {
    if ((await tryCommand([client, '--version'])).code !== 0) continue;
    return {
      origin: `conda-forge, with ${client}`,
      async fetch(programs, target, scratch): Promise<void> {
        const prefix = join(scratch, 'environment');
        await runCommand([
          client,
          'create',
          '-qy',
          '-p',
          prefix,
          '--override-channels',
          '-c',
          'conda-forge',
          ...packages,
        ]);
        await copyPrograms(programs, join(prefix, 'bin'), target);
      },
    };
  }
  return undefined;
}

/** The Debian mirror that this machine uses, if any. */
export async function debianMirror(): Promise<string | undefined> {
  const { stdout } = await tryCommand(['apt-get', 'indextargets', '--no-release-info', '--format', '$(REPO_URI)']);
  return /^https?:\/\/[^/]+\/debian\/$/m.exec(stdout)?.[0];
}

/**
 * Debian 13's etcd, if this machine uses a Debian mirror: the probes of a control plane need /livez and /readyz
 * (etcd 3.5.11), which neither Debian 12's nor conda-forge's has. apt runs on private state, so it needs no root.
 */
export async function debianEtcd(): Promise<Source | undefined> {
  const mirror = await debianMirror();
  if (!mirror || !existsSync(DEBIAN_KEYRING)) return undefined;
  return {
    origin: "Debian 13's packages, unpacked but not installed",
    async fetch(programs, target, scratch): Promise<void> {
      for (const folder of ['lists/partial', 'cache/archives/partial', 'parts']) {
        await mkdir(join(scratch, folder), { recursive: true });
      }
      await writeFile(join(scratch, 'status'), '');
      await writeFile(join(scratch, 'sources.list'), `deb [signed-by=${DEBIAN_KEYRING}] ${mirror} trixie main\n`);
      const settings = [
        `Dir::Etc::SourceList=${scratch}/sources.list`,
        `Dir::Etc::SourceParts=${scratch}/parts`,
        `Dir::State::Lists=${scratch}/lists`,
        `Dir::State::status=${scratch}/status`,
        `Dir::Cache=${scratch}/cache`,
        'Acquire::Languages=none',
      ];
      const apt = ['apt-get', '-qq', ...settings.flatMap((setting) => ['-o', setting])];
      await runCommand([...apt, 'update']);
      await runCommand([...apt, 'download', 'etcd-server', 'etcd-client'], { cwd: scratch });
      await unpackPrograms(programs, scratch, target);
    },
  };
}

/** A package of this machine's own distribution. Installing it would start its service, on every address. */
export function systemPackage(name: string): Source {
  return {
    origin: `the package ${name}, unpacked but not installed`,
    async fetch(programs, target, scratch): Promise<void> {
      await runCommand(['apt-get', 'update', '-qq']);
      await runCommand(['apt-get', 'download', '-qq', name], { cwd: scratch });
      await unpackPrograms(programs, scratch, target);
    },
  };
}

async function unpackPrograms(programs: readonly string[], packages: string, target: string): Promise<void> {
  for (const file of await readdir(packages)) {
    if (file.endsWith('.deb')) await runCommand(['dpkg', '-x', file, 'unpacked'], { cwd: packages });
  }
  await copyPrograms(programs, join(packages, 'unpacked/usr/bin'), target);
}

async function copyPrograms(programs: readonly string[], from: string, to: string): Promise<void> {
  for (const name of programs) await copyFile(join(from, name), join(to, name));
}
