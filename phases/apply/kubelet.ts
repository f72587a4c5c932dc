import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import { kubeletDifferences } from '../../lib/components/differences.js';
import { sortedByName } from '../../lib/components/overrides.js';
import type { RawDocument } from '../../lib/config/config.js';
import { readKubeletFile } from '../../lib/kubelet/files.js';
import { parseFlagsFile } from '../../lib/kubelet/flags.js';
import { KUBELET_CONFIG, KUBELET_FLAGS } from '../../lib/node/paths.js';
import { applyPatches } from '../../lib/patches/apply.js';
import { type FileChange, type Step, stage } from '../../lib/rollout/step.js';
import type { PhaseContext } from '../../lib/workflow/phase.js';
import { parseYaml } from '../../lib/yaml/parse.js';
import { isRecord } from '../../lib/yaml/value.js';
import { refreshKubeletFiles, storedKubeletConfig } from '../running/kubelet.js';

/** These move with the release of the tool that wrote them, and are no reason to restart a kubelet. */
const GENERATED_FLAGS = ['pod-infra-container-image', 'container-runtime-endpoint'];

/** A restart of the kubelet with new files, if they would mean something else than those it has. */
export async function kubeletSteps(context: PhaseContext): Promise<Step[]> {
  const { config, host, report } = context;
  const stored = await storedKubeletConfig(context);
  const present = await readKubeletFile(host);
  // Whichever tool chose this node's resolver, it stays unless a config names one.
  const wanted = {
    ...(present.resolvConf !== undefined && { resolvConf: present.resolvConf }),
    ...(config.given.kubelet ? kubeletConfig.resolve(config) : stored),
  };
  const files = await stage(host, (staging) => refreshKubeletFiles(context, staging, wanted));

  const after = documentIn(files.find(({ path }) => path === KUBELET_CONFIG)) ?? present;
  const fields = kubeletDifferences(present, after);
  const unexplained = kubeletDifferences(
    present,
    applyPatches('kubeletconfiguration', stored, config.node.rememberedPatches ?? []),
  );
  const lost = fields.filter((field) => unexplained.includes(field) && kubeletDifferences(present, {}).includes(field));
  if (lost.length > 0) {
    const hint = 'To keep an edit that was made by hand, put it in the KubeletConfiguration or in a patch.';
    report.warn(`This overwrites what ${KUBELET_CONFIG} has apart from the cluster's config: ${lost.join(', ')}`, {
      hint,
    });
  }
  const flags = files.find(({ path }) => path === KUBELET_FLAGS);
  const isChanged =
    fields.length > 0 ||
    after.resolvConf !== present.resolvConf ||
    chosenFlags(flags?.before) !== chosenFlags(flags?.after);
  return isChanged ? [{ name: 'kubelet', files }] : [];
}

function documentIn(file: FileChange | undefined): RawDocument | undefined {
  const document = parseYaml(file?.after ?? '', KUBELET_CONFIG);
  return isRecord(document) ? document : undefined;
}

function chosenFlags(text = ''): string {
  return JSON.stringify(sortedByName(parseFlagsFile(text).filter(({ name }) => !GENERATED_FLAGS.includes(name))));
}
