import { TkadmError } from '../../../lib/base/errors/error.js';
import { isWithin } from '../../../lib/engine/tree.js';
import type { PrepareContext } from '../../../lib/engine/workflow.js';
import type { Config } from '../../../lib/model/config/config.js';
import { mergeConfig } from '../../../lib/model/config/merge.js';
import { currentEntry, type KubeconfigEntry } from '../../../lib/model/kubeconfig/document.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { embedFiles, readKubeconfig } from '../../../lib/ports/files/kubeconfigs.js';

/** They follow the writing of admin.conf, and kubeadm gives them no discovery flags. */
const PHASES = ['control-plane-prepare/control-plane', 'etcd-join', 'control-plane-join'];

/** For single phases that were given no discovery and need none: admin.conf, and a config that names it. */
export async function adminEntry({
  given,
  host,
  phases,
  isWhole,
}: PrepareContext): Promise<{ entry: KubeconfigEntry; given: Config } | undefined> {
  const { bootstrapToken, file } = given.join?.discovery ?? {};
  if (isWhole || Object.keys(bootstrapToken ?? {}).length > 0 || file?.kubeConfigPath) return undefined;
  const leaves = phases.filter((path) => !phases.some((other) => other.startsWith(`${path}/`)));
  if (!leaves.every((path) => PHASES.some((known) => isWithin(path, known)))) return undefined;

  const path = kubeconfigPath('admin');
  const document = await readKubeconfig(host, path);
  if (!document) {
    throw new TkadmError({
      code: 'missing-kubeconfig',
      message: `No discovery was given, and there is no ${path} to find the cluster by`,
      hint: "Run `tkadm join phase control-plane-prepare kubeconfig` first, or add the join command's address, token and pin.",
    });
  }
  return {
    entry: await embedFiles(currentEntry(document, path), host, path),
    given: mergeConfig(given, { join: { discovery: { file: { kubeConfigPath: path } } } }),
  };
}
