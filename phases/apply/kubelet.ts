import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { sortedByName } from '../../lib/model/components/overrides.js';
import { flagWords } from '../../lib/model/objects/containers.js';
import { KUBELET_FLAGS } from '../../lib/model/paths.js';
import type { FileChange, Step } from '../../lib/model/steps.js';
import { copyOf } from '../../lib/node/changes/edits.js';
import { comparedKubelet, kubeletChanges } from '../../lib/node/changes/kubelet.js';
import { parseFlagsFile } from '../../lib/node/kubelet/flags.js';
import { lacksConfig } from '../../lib/node/kubelet/service.js';

/** These move with the release of the tool that wrote them, and are no reason to restart a kubelet. */
const GENERATED_FLAGS = ['pod-infra-container-image', 'container-runtime-endpoint'];

/** A restart of the kubelet with new files, if they differ in meaning from those it has or its service does not pass them. */
export async function kubeletSteps(context: PhaseContext): Promise<Step[]> {
  const { config, host, options } = context;
  const shared = config.given.kubelet && kubeletConfig.resolve(config);
  const file = await comparedKubelet(context, { shared, prune: options.prune });
  const isCutOff = host.locate('/') === '/' && (await lacksConfig(host));
  const files = await kubeletChanges(context, file, (changes) => isCutOff || changes.some(changesFlags));
  if (files.length === 0 && !isCutOff) return [];
  // Nothing tells a flag that was added by hand from one that a config gave, so the file is saved if any is lost.
  const copies = files.filter(losesFlag).map(({ path, before = '' }) => copyOf(path, before));
  return [{ name: 'kubelet', files: [...copies, ...files] }];
}

function changesFlags({ path, before, after }: FileChange): boolean {
  return path === KUBELET_FLAGS && JSON.stringify(chosenFlags(before)) !== JSON.stringify(chosenFlags(after));
}

function losesFlag({ path, before, after }: FileChange): boolean {
  return path === KUBELET_FLAGS && chosenFlags(before).some((flag) => !chosenFlags(after).includes(flag));
}

function chosenFlags(text = ''): string[] {
  return flagWords(sortedByName(parseFlagsFile(text).filter(({ name }) => !GENERATED_FLAGS.includes(name))));
}
