import gt from 'semver/functions/gt.js';
import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import type { RawDocument } from '../../lib/config/config.js';
import type { HostPort } from '../../lib/host/port.js';
import { ensureKubeletFiles } from '../../lib/kubelet/files.js';
import { installedKubeletVersion } from '../../lib/node/kubelet-version.js';
import { releaseForKubelet } from '../../lib/versions/table.js';
import { tryParseVersion } from '../../lib/versions/version.js';
import type { PhaseContext } from '../../lib/workflow/phase.js';

/** The kubelets' shared config as the cluster has it, edits included. */
export async function storedKubeletConfig(context: Pick<PhaseContext, 'cluster' | 'report'>): Promise<RawDocument> {
  const stored = await kubeletConfig.read(context);
  return stored.status === 'found' ? stored.config : {};
}

/** Writes the kubelet's files so that they suit both the installed kubelet and the one that the cluster is to get. */
export async function refreshKubeletFiles(
  { config, report }: Pick<PhaseContext, 'config' | 'report'>,
  host: HostPort,
  document: RawDocument,
): Promise<void> {
  const [installed, target] = [await installedKubeletVersion(host), config.cluster.kubernetesVersion];
  const version = installed && tryParseVersion(installed) && gt(installed, target) ? installed : target;
  const { removedKubeletFlags } = releaseForKubelet(version);
  const kubeletExtraArgs = config.node.kubeletExtraArgs.filter(({ name }) => {
    const isRemoved = removedKubeletFlags.includes(name);
    if (isRemoved) report.warn(`The kubelet's flag --${name} is left out, since ${version} does not take it`);
    return !isRemoved;
  });
  await ensureKubeletFiles(host, { ...config, node: { ...config.node, kubeletExtraArgs } }, document, version);
}
