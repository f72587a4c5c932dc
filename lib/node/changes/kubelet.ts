import gt from 'semver/functions/gt.js';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { codeOf } from '../../base/errors/error.js';
import { releaseForKubelet } from '../../base/versions/table.js';
import { tryParseVersion } from '../../base/versions/version.js';
import { parseYaml } from '../../base/yaml/parse.js';
import { isRecord } from '../../base/yaml/value.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { RawDocument } from '../../model/config/config.js';
import { applyPatches } from '../../model/patches/apply.js';
import { KUBELET_CONFIG } from '../../model/paths.js';
import type { HostPort } from '../../ports/host/port.js';
import { differingKeys } from '../desired/differences.js';
import { ensureKubeletFiles, readKubeletFile } from '../kubelet/files.js';
import { installedKubeletVersion } from '../kubelet/version.js';
import { type FileChange, stage } from '../rollout/step.js';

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
  const present = await readKubeletFile(host).catch((error): RawDocument => {
    // Writing it again is how a damaged one is mended.
    if (codeOf(error) === 'invalid-yaml') return {};
    throw error;
  });
  // Whichever tool chose this node's resolver, it stays unless a config names one.
  const wanted = {
    ...(present.resolvConf !== undefined && { resolvConf: present.resolvConf }),
    ...(document ?? stored),
  };
  const files = await stage(host, (staging) => refreshKubeletFiles(context, staging, wanted));

  const after = parseYaml(files.find(({ path }) => path === KUBELET_CONFIG)?.after ?? '', KUBELET_CONFIG);
  // The socket is in the flags or in this file, depending on the release.
  const fields = differingKeys(present, isRecord(after) ? after : present).filter(
    (field) => field !== 'containerRuntimeEndpoint',
  );
  const unexplained = differingKeys(
    present,
    applyPatches('kubeletconfiguration', stored, config.node.rememberedPatches ?? []),
  );
  const lost = fields.filter((field) => unexplained.includes(field) && differingKeys(present, {}).includes(field));
  if (lost.length > 0) {
    const hint = 'To keep an edit that was made by hand, put it in the KubeletConfiguration or in a patch.';
    report.warn(`This overwrites what ${KUBELET_CONFIG} has apart from the cluster's config: ${lost.join(', ')}`, {
      hint,
    });
  }
  return { files, fields };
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
