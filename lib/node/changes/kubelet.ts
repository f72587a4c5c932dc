import gt from 'semver/functions/gt.js';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { releaseForKubelet } from '../../base/versions/table.js';
import { tryParseVersion } from '../../base/versions/version.js';
import type { RawDocument } from '../../base/yaml/value.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { FileChange } from '../../model/steps.js';
import type { HostPort } from '../../ports/host/port.js';
import { isChanging } from '../desired/difference.js';
import { resolverSettings, writeKubeletFiles } from '../kubelet/files.js';
import { installedKubeletVersion } from '../kubelet/version.js';
import { stage } from '../rollout/step.js';
import { type ComparedFile, compareKubelet } from './compare.js';
import { reportKeptEdits, withSafeguards } from './edits.js';

type Context = Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'report'>;

/** The kubelets' shared config as the cluster has it, edits included. */
export async function storedKubeletConfig(context: Pick<PhaseContext, 'cluster' | 'report'>): Promise<RawDocument> {
  const stored = await kubeletConfig.read(context);
  return stored.status === 'found' ? stored.config : {};
}

/**
 * This node's kubelet config beside the shared one.
 * @param change.shared the kubelets' new shared config, if not the stored one
 */
export async function comparedKubelet(
  context: Context,
  { shared, prune }: { readonly shared?: RawDocument; readonly prune?: boolean } = {},
): Promise<ComparedFile<RawDocument>> {
  const stored = await storedKubeletConfig(context);
  return compareKubelet(context, { stored, wanted: shared ?? stored }, { prune });
}

/** The changes that give the kubelet its compared config and its flags. It says what happens to edits, and writes nothing. */
export async function kubeletChanges(
  context: Context,
  file: ComparedFile<RawDocument>,
  isWorthWriting: (changes: readonly FileChange[]) => boolean = () => true,
): Promise<FileChange[]> {
  const { host, report } = context;
  reportKeptEdits(report, file);
  // A node that has a config has chosen its resolver, also if that names none.
  const document = { ...(!file.present.kind && (await resolverSettings(host))), ...file.document };
  const changes = await stage(host, (staging) => refreshKubeletFiles(context, staging, document));
  return isChanging(file) || isWorthWriting(changes) ? withSafeguards(context, file, changes) : [];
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
  await writeKubeletFiles(host, { ...config, node: { ...config.node, kubeletExtraArgs } }, document, version);
}
