import { posix } from 'node:path';
import type { Reporter } from '../../base/effects/events.js';
import { TkadmError } from '../../base/errors/error.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import { baseOf, CLUSTER_CA } from '../../model/catalogs/certificates.js';
import { KUBECONFIGS } from '../../model/catalogs/kubeconfigs.js';
import { hostVolumes, isInside, parsePod } from '../../model/components/pods.js';
import { CA_FOLDERS } from '../../model/components/surroundings.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { currentEntry, documentOf } from '../../model/kubeconfig/document.js';
import {
  KUBELET_CONFIG,
  KUBELET_FLAGS,
  kubeconfigPath,
  MANIFESTS_DIRECTORY,
  TKADM_DIRECTORY,
} from '../../model/paths.js';
import { isRecordPath, recordsToBackUp } from '../../node/store/store.js';
import { embedFiles, readKubeconfig } from '../../ports/files/kubeconfigs.js';
import { filesUnder } from '../../ports/files/patches.js';
import { isExternal } from '../../ports/files/pki.js';
import type { HostPort } from '../../ports/host/port.js';
import { APPROVER_KUBECONFIG } from '../approver/approver.js';
import { isPlainPath, type SavedFile } from '../archive/description.js';
import { MOST_FILE_BYTES } from '../archive/layout.js';
import { neededFiles } from '../archive/needed-files.js';
import { pkiFiles, remadeFiles } from './catalog.js';
import { servingFiles } from './kubelet.js';

type Wanted = Pick<SavedFile, 'path' | 'use'>;

const LARGEST_FILE = 4 * 2 ** 20;
/** Another host has its own of these. */
const SYSTEM_FILES = ['/etc/ssl/certs', ...CA_FOLDERS];

/** Restore makes its own. */
const OF_THIS_HOST = [kubeconfigPath('kubelet'), APPROVER_KUBECONFIG];

/** Reads all that a restore needs of this node, besides etcd's data. */
export async function gatherFiles(host: HostPort, cluster: ResolvedCluster, report: Reporter): Promise<SavedFile[]> {
  const kubeconfigs = KUBECONFIGS.filter(({ name }) => name !== 'kubelet').map(({ name }) => kubeconfigPath(name));
  const kubelet = await Promise.all(
    usedAs('reference', [KUBELET_CONFIG, KUBELET_FLAGS]).map((file) => readOne(host, file, report)),
  );
  const wanted = [
    ...usedAs('reference', remadeFiles()),
    ...usedAs('replace', [...pkiFiles(cluster), ...kubeconfigs]),
    ...usedAs('replace', servingFiles(kubelet.flatMap((file) => file ?? []))),
    ...usedAs('replace', await filesUnder(host, cluster.certificatesDir)),
    ...usedAs('replace', await filesUnder(host, TKADM_DIRECTORY)),
    // A file that is wanted twice keeps its first use.
    ...(await filesOfStaticPods(host, report)).sort((a, b) => Number(a.use === 'create') - Number(b.use === 'create')),
  ];
  const files = new Map((await kubeletCredentials(host, cluster)).map((file) => [file.path, file]));
  let size = 0;
  const others = wanted.filter(
    ({ path, use }) => use === 'reference' || !(OF_THIS_HOST.includes(path) || isRecordPath(path)),
  );
  for (const { path, use } of [...others, ...(await recordsToBackUp(host))]) {
    const file = files.has(path) ? undefined : await readOne(host, { path, use }, report);
    if (file) files.set(path, file);
    size += file?.content.length ?? 0;
    if (size > MOST_FILE_BYTES / 2) throw tooMuch(path);
  }
  return [...files.values()];
}

function usedAs(use: Wanted['use'], paths: readonly string[]): Wanted[] {
  return paths.map((path) => ({
    path: posix.resolve('/', path),
    use: SYSTEM_FILES.some((folder) => isInside(path, folder)) ? 'create' : use,
  }));
}

async function readOne(host: HostPort, wanted: Wanted, report: Reporter): Promise<SavedFile | undefined> {
  const stat = await host.stat(wanted.path);
  if (stat?.type !== 'file') return undefined;
  if (stat.size > LARGEST_FILE || !isPlainPath(wanted.path)) {
    const why =
      stat.size > LARGEST_FILE ? 'it is larger than 4 MiB' : 'its name has a backslash or a control character';
    report.warn(`${wanted.path} is not in the backup, since ${why}`, { hint: 'If the cluster needs it, keep a copy.' });
    return undefined;
  }
  const content = await host.readFile(wanted.path);
  return content && { ...wanted, mode: stat.mode & 0o777, content };
}

/** Other static pods count too, since one such as kube-vip may be what answers at the cluster's shared address. */
async function filesOfStaticPods(host: HostPort, report: Reporter): Promise<Wanted[]> {
  const wanted: Wanted[] = [];
  for (const name of (await host.list(MANIFESTS_DIRECTORY)) ?? []) {
    const path = `${MANIFESTS_DIRECTORY}/${name}`;
    if (name.startsWith('.') || (await host.stat(path))?.type !== 'file') continue;
    const pod = parsePod(await host.readFile(path));
    const isOurs = remadeFiles().includes(path);
    if (!pod && isOurs) throw damagedManifest(path);
    // A stray copy, such as etcd.yaml.bak, would compete with the restored manifest.
    if (!pod || (!isOurs && remadeFiles().includes(`${MANIFESTS_DIRECTORY}/${pod.metadata?.name}.yaml`))) continue;
    const mounted = hostVolumes(pod)
      .map((volume) => volume.path)
      .filter((volume) => !/^\/(proc|sys|dev|run)\//.test(volume));
    wanted.push(...usedAs(isOurs ? 'replace' : 'create', await neededFiles(host, pod, report)));
    wanted.push(...usedAs('create', [path, ...mounted]));
  }
  return wanted;
}

/** Restore issues the kubelet a new certificate, unless the CA's key is elsewhere. */
async function kubeletCredentials(host: HostPort, cluster: ResolvedCluster): Promise<SavedFile[]> {
  const path = kubeconfigPath('kubelet');
  const document = (await isExternal(host, baseOf(CLUSTER_CA, cluster))) && (await readKubeconfig(host, path));
  if (!document) return [];
  const entry = await embedFiles(currentEntry(document, path), host, path);
  return [{ path, use: 'replace', mode: 0o600, content: Buffer.from(dumpYaml(documentOf(entry))) }];
}

function damagedManifest(path: string): TkadmError {
  const message = `${path} does not describe a pod, so a restore could not start it`;
  return new TkadmError({ code: 'incomplete-node', message, hint: 'Mend it, or back up another control plane.' });
}

function tooMuch(path: string): TkadmError {
  return new TkadmError({
    code: 'backup-too-large',
    message: `With ${path}, this node's files are more than the 16 MiB that an archive holds beside etcd's data`,
    hint: 'Move what is neither a key nor a certificate out of the certificates folder.',
  });
}
