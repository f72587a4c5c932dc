import { posix } from 'node:path';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { KUBECONFIGS } from '../../lib/model/catalogs/kubeconfigs.js';
import { COMPONENT_NAMES } from '../../lib/model/components/catalog.js';
import { isInside } from '../../lib/model/components/pods.js';
import { encryptionFile } from '../../lib/model/hardening/flags.js';
import { KUBELET_INSTANCE_CONFIG, kubeconfigPath, TKADM_DIRECTORY, TMP_DIRECTORY } from '../../lib/model/paths.js';
import { rotatedCertificatePath } from '../../lib/node/kubelet/certificate.js';
import { endPods } from '../../lib/node/rollout/end-pods.js';
import { strayManifests } from '../../lib/node/rollout/strays.js';
import { STATE_FILE } from '../../lib/node/store/state.js';
import { pkiFiles, remadeFiles } from '../../lib/operations/backup/catalog.js';
import type { HostPort } from '../../lib/ports/host/port.js';
import { etcdPlaces } from './etcd-data.js';
import { logFilesIn, moveAcrossDisks } from './move.js';
import { type Plan, recordProgress, unfinishedRestore } from './record.js';

/** Where the host's files go, and where etcd's data goes, which stays on its own disk. */
export async function asideFolders(context: PhaseContext, plan: Plan): Promise<[files: string, data: string]> {
  return [`${TMP_DIRECTORY}/${plan.aside}`, `${(await etcdPlaces(context, plan)).dataDir}/${plan.aside}`];
}

export function setAside(plan: Plan): Phase {
  return {
    name: 'set-aside',
    summary: 'Stop a control plane that is here, and move its data and keys aside',
    rerun: 'skip',
    async run(context): Promise<void> {
      const { config, host } = context;
      const [filesAside, dataAside] = await asideFolders(context, plan);
      const moveAside = (path: string): Promise<void> => moveAway(host, path, filesAside + path, filesAside);
      if (!(await unfinishedRestore(host))) await moveAside(STATE_FILE);
      await recordProgress(host, plan, []);

      const pods = await host.runtime(config.node.criSocket).sandboxes({ tier: 'control-plane' });
      await endPods(
        context,
        pods.filter(
          ({ namespace, labels }) => namespace === 'kube-system' && COMPONENT_NAMES.includes(labels.component ?? ''),
        ),
      );
      for (const path of await pathsInTheWay(context, plan)) await moveAside(path);
      await moveAway(host, `${posix.dirname(dataAside)}/member`, `${dataAside}/member`, dataAside);
      const { walDir } = await etcdPlaces(context, plan);
      for (const name of walDir ? await logFilesIn(host, walDir) : [])
        await moveAway(host, `${walDir}/${name}`, `${dataAside}/wal/${name}`, dataAside);
    },
  };
}

/** By name rather than by folder, since the certificates' folder may be shared with anything. */
async function pathsInTheWay({ config, host }: PhaseContext, { archive }: Plan): Promise<Set<string>> {
  const inFolder = async (folder: string): Promise<string[]> =>
    ((await host.list(folder)) ?? []).map((name) => `${folder}/${name}`);
  const kubeletKeys = await inFolder(posix.dirname(rotatedCertificatePath(config)));
  const archivePath = (await host.realPath(archive.file)) ?? archive.file;
  return new Set([
    ...remadeFiles(),
    ...(await strayManifests(host, COMPONENT_NAMES)),
    KUBELET_INSTANCE_CONFIG,
    ...kubeletKeys.filter((path) => posix.basename(path).startsWith('kubelet')),
    ...(await inFolder(TKADM_DIRECTORY)).filter((path) => path !== STATE_FILE && !isInside(archivePath, path)),
    ...[...KUBECONFIGS.map(({ name }) => name), 'bootstrap-kubelet' as const].map((name) => kubeconfigPath(name)),
    ...pkiFiles(config.cluster),
    encryptionFile(config.cluster),
    ...archive.files.filter(({ use }) => use === 'replace').map(({ path }) => path),
  ]);
}

/** What an earlier try set aside keeps its name, and this gets a number. */
async function moveAway(host: HostPort, from: string, wanted: string, top: string): Promise<void> {
  // A link whose target has just been moved holds nothing.
  if (!(await host.stat(from))) return void (await host.remove(from));
  await host.ensureDirectory({ path: top, mode: 0o700 });
  let to = wanted;
  for (let number = 2; await host.stat(to); number++) to = `${wanted}.${number}`;
  await moveAcrossDisks(host, from, to);
}
