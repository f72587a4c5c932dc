// Where the programs of a control plane are published. Kubernetes releases its servers for Linux only. For macOS, the
// envtest project builds the API server of a few releases and packs it with etcd, and nobody builds the controllers.

import { redact } from '../../base/effects/redact.js';
import { TkadmError } from '../../base/errors/error.js';
import { releaseFor } from '../../base/versions/table.js';
import { parseYaml } from '../../base/yaml/parse.js';
import { isRecord, valueAt } from '../../base/yaml/value.js';
import { type CheckedFile, type Context, checksumIn, downloadText, RELEASES_URL } from '../../node/prepare/programs.js';
import { newestWanted, type WantedVersion } from './wanted.js';

const ETCD_RELEASES_URL = 'https://github.com/etcd-io/etcd/releases/download';
const ENVTEST_INDEX_URL =
  'https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml';
const ENVTEST_PROGRAMS = ['etcd', 'kube-apiserver'];

/** A program, or a gzipped tar that holds some. */
export interface Download extends CheckedFile {
  readonly programs: readonly string[];
  readonly isArchive: boolean;
}

/** The releases for one system and processor. */
export interface Source {
  /** The release that is wanted. */
  resolve(wanted: WantedVersion): Promise<string>;
  downloads(release: string, programs: readonly string[]): Promise<Download[]>;
}

export interface SourceOptions {
  readonly platform: string;
  readonly architecture: string;
  readonly programs: readonly string[];
  /** A URL that serves `https://HOST/PATH` as `HOST/PATH` beneath it. */
  readonly mirror?: string;
}

type Locate = (url: string) => string;

/** It makes no request, and refuses programs that are not published for the system. */
export function sourceFor(context: Context, { platform, architecture, programs, mirror }: SourceOptions): Source {
  const locate = mirror === undefined ? (url: string): string => url : throughMirror(mirror);
  if (platform === 'linux') return linuxReleases(context, architecture, locate);
  const unpublished = programs.filter((name) => platform !== 'darwin' || !ENVTEST_PROGRAMS.includes(name));
  if (unpublished.length === 0) return envtestReleases(context, `darwin-${architecture}`, locate);
  const ownBuilds = 'build the programs yourself, and give their folder as `binDirectory` in place of `version`';
  throw new TkadmError({
    code: 'unsupported-platform',
    message: `There is no official build of ${unpublished.join(' or ')} for ${platform === 'darwin' ? 'macOS' : platform}`,
    hint: platform === 'darwin' ? `Set \`controllers: false\`, or ${ownBuilds}.` : `Use Linux, or ${ownBuilds}.`,
  });
}

function throughMirror(mirror: string): Locate {
  if (/^https?:\/\/[^?#]+$/i.test(mirror) && URL.canParse(mirror))
    return (url) => `${mirror.replace(/\/+$/, '')}/${url.replace(/^https?:\/\//, '')}`;
  throw new TkadmError({
    code: 'invalid-usage',
    message: `The mirror ${redact(mirror)} is not the http or https URL of a folder`,
    hint: 'Correct `download.mirror` or TKADM_MIRROR. For programs that are on this machine, use `binDirectory`.',
  });
}

function linuxReleases(context: Context, architecture: string, locate: Locate): Source {
  async function kubernetesProgram(release: string, name: string): Promise<Download> {
    const url = locate(`${RELEASES_URL}/${release}/bin/linux/${architecture}/${name}`);
    const digest = checksumIn(await downloadText(context, `${url}.sha256`), `${url}.sha256`);
    return { url, algorithm: 'sha256', digest, programs: [name], isArchive: false };
  }
  /** The release of etcd that kubeadm would use. */
  async function etcd(release: string): Promise<Download> {
    const version = `v${releaseFor(release).etcdTag.replace(/-\d+$/, '')}`;
    const folder = locate(`${ETCD_RELEASES_URL}/${version}`);
    const file = `etcd-${version}-linux-${architecture}.tar.gz`;
    const lines = (await downloadText(context, `${folder}/SHA256SUMS`)).split('\n');
    const line = lines.find((candidate) => candidate.trimEnd().endsWith(file)) ?? '';
    const digest = checksumIn(line, `The entry for ${file} in ${folder}/SHA256SUMS`);
    return { url: `${folder}/${file}`, algorithm: 'sha256', digest, programs: ['etcd'], isArchive: true };
  }
  return {
    async resolve(wanted): Promise<string> {
      if (wanted.isExact) return wanted.name;
      const url = locate(`${RELEASES_URL}/stable-${wanted.name.slice(1)}.txt`);
      const answer = (await downloadText(context, url)).trim();
      return newestWanted(wanted, [answer]) ?? refuse(`${url} does not name a release of ${wanted.name}`);
    },
    async downloads(release, programs): Promise<Download[]> {
      const downloads: Download[] = [];
      for (const name of programs)
        downloads.push(await (name === 'etcd' ? etcd(release) : kubernetesProgram(release, name)));
      return downloads;
    },
  };
}

function envtestReleases(context: Context, system: string, locate: Locate): Source {
  const url = locate(ENVTEST_INDEX_URL);
  let index: Promise<Map<string, CheckedFile>> | undefined;
  async function readIndex(): Promise<Map<string, CheckedFile>> {
    const releases = valueAt(parseYaml(await downloadText(context, url), redact(url)), ['releases']);
    if (!isRecord(releases)) refuse(`${url} is not a list of envtest's releases`);
    const archives = new Map<string, CheckedFile>();
    for (const [release, files] of Object.entries(releases)) {
      const [digest, link] = ['hash', 'selfLink'].map((key) =>
        valueAt(files, [`envtest-${release}-${system}.tar.gz`, key]),
      );
      if (typeof digest === 'string' && typeof link === 'string')
        archives.set(release, { url: locate(link), algorithm: 'sha512', digest });
    }
    return archives;
  }
  async function find(wanted: WantedVersion): Promise<{ release: string; archive: CheckedFile }> {
    index ??= readIndex();
    const archives = await index;
    const release = newestWanted(wanted, [...archives.keys()]);
    const archive = release && archives.get(release);
    if (archive) return { release, archive };
    const newest = [...archives.keys()].filter((name) => !name.includes('-')).slice(-5);
    throw new TkadmError({
      code: 'unsupported-platform',
      message: `Only some releases of Kubernetes are built for macOS, and ${wanted.name} is not among them`,
      hint: `Give \`version\` only its first two numbers, or a release that is built, such as ${newest.join(', ')}.`,
    });
  }
  return {
    resolve: async (wanted) => (await find(wanted)).release,
    downloads: async (name, programs) => [
      { ...(await find({ name, isExact: true })).archive, programs, isArchive: true },
    ],
  };
}

function refuse(message: string): never {
  throw new TkadmError({ code: 'download-refused', message: redact(message) });
}
