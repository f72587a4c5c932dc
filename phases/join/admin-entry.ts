import type { Config } from '../../lib/config/config.js';
import { mergeConfig } from '../../lib/config/merge.js';
import { TkadmError } from '../../lib/errors/error.js';
import { currentEntry, embedFiles, type KubeconfigEntry, readKubeconfig } from '../../lib/kubeconfig/document.js';
import { kubeconfigPath } from '../../lib/node/paths.js';
import { isWithin } from '../../lib/workflow/tree.js';
import type { PrepareContext } from '../../lib/workflow/workflow.js';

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
