import { posix } from 'node:path';
import { isInside } from '../../lib/backup/pods.js';
import { CONTROL_PLANE_PODS } from '../../lib/diagnosis/wait.js';
import { encryptionFile } from '../../lib/hardening/flags.js';
import type { HostPort } from '../../lib/host/port.js';
import { rotatedCertificatePath } from '../../lib/kubelet/files.js';
import {
  KUBELET_INSTANCE_CONFIG,
  KUBERNETES_DIRECTORY,
  kubeconfigPath,
  TKADM_DIRECTORY,
} from '../../lib/node/paths.js';
import { STATE_FILE } from '../../lib/node/state.js';
import { strayManifests } from '../../lib/rollout/strays.js';
import type { Phase, PhaseContext } from '../../lib/workflow/phase.js';
import { pkiFiles, remadeFiles } from '../backup/catalog.js';
import { KUBECONFIGS } from '../kubeconfig/catalog.js';
import { etcdPlaces } from './etcd-data.js';
import { logFilesIn, moveAcrossDisks } from './move.js';
import { type Plan, recordProgress, unfinishedRestore } from './record.js';

/** Where the host's files go, and where etcd's data goes, which stays on its own disk. */
export async function asideFolders(context: PhaseContext, plan: Plan): Promise<[files: string, data: string]> {
  return [`${KUBERNETES_DIRECTORY}/tmp/${plan.aside}`, `${(await etcdPlaces(context, plan)).dataDir}/${plan.aside}`];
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

      const runtime = host.runtime(config.node.criSocket);
      for (const sandbox of await runtime.sandboxes({ tier: 'control-plane' })) {
        if (sandbox.namespace !== 'kube-system' || !CONTROL_PLANE_PODS.includes(sandbox.labels.component ?? ''))
          continue;
        await runtime.stopSandbox(sandbox);
        await runtime.removeSandbox(sandbox);
      }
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
    ...(await strayManifests(host, CONTROL_PLANE_PODS)),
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
