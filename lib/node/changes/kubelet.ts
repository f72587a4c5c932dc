import gt from 'semver/functions/gt.js';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { releaseForKubelet } from '../../base/versions/table.js';
import { tryParseVersion } from '../../base/versions/version.js';
import type { RawDocument } from '../../base/yaml/value.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { FileChange } from '../../model/steps.js';
import type { HostPort } from '../../ports/host/port.js';
import { withOwnResolver } from '../desired/desired.js';
import { ensureKubeletFiles } from '../kubelet/files.js';
import { installedKubeletVersion } from '../kubelet/version.js';
import { stage } from '../rollout/step.js';
import { compareWithConfig, warnOfLostEdits } from './compare.js';

/** The kubelets' shared config as the cluster has it, edits included. */
export async function storedKubeletConfig(context: Pick<PhaseContext, 'cluster' | 'report'>): Promise<RawDocument> {
  const stored = await kubeletConfig.read(context);
  return stored.status === 'found' ? stored.config : {};
}

/**
 * The kubelet's files that are to change, and the fields of its config that would mean something else. It warns of
 * what will be lost, and writes nothing.
 * @param document the kubelets' new shared config, if not the stored one
 */
export async function kubeletChanges(
  context: Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'report'>,
  document?: RawDocument,
): Promise<{ readonly files: FileChange[]; readonly fields: string[] }> {
  const { config, host, report } = context;
  const stored = await storedKubeletConfig(context);
  const shared = document ?? stored;
  const { observed, files } = await compareWithConfig(context, {
    stored: config.cluster,
    kubelet: { stored, wanted: shared },
  });
  const compared = files.filter(({ name }) => name === 'kubelet');
  for (const file of compared) warnOfLostEdits(report, file);
  return {
    files: await stage(host, (staging) => refreshKubeletFiles(context, staging, withOwnResolver(shared, observed))),
    fields: compared.flatMap(({ differences }) => differences.map(({ field }) => field)),
  };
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
