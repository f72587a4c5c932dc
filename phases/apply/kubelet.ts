import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { sortedByName } from '../../lib/model/components/overrides.js';
import { KUBELET_FLAGS } from '../../lib/model/paths.js';
import type { Step } from '../../lib/model/steps.js';
import { kubeletChanges } from '../../lib/node/changes/kubelet.js';
import { parseFlagsFile } from '../../lib/node/kubelet/flags.js';
import { lacksConfig } from '../../lib/node/kubelet/service.js';

/** These move with the release of the tool that wrote them, and are no reason to restart a kubelet. */
const GENERATED_FLAGS = ['pod-infra-container-image', 'container-runtime-endpoint'];

/** A restart of the kubelet with new files, if they differ in meaning from those it has or its service does not pass them. */
export async function kubeletSteps(context: PhaseContext): Promise<Step[]> {
  const { config, host } = context;
  const { files, fields } = await kubeletChanges(context, config.given.kubelet && kubeletConfig.resolve(config));
  const flags = files.find(({ path }) => path === KUBELET_FLAGS);
  const isChanged = fields.length > 0 || chosenFlags(flags?.before) !== chosenFlags(flags?.after);
  const isCutOff = host.locate('/') === '/' && (await lacksConfig(host));
  return isChanged || isCutOff ? [{ name: 'kubelet', files }] : [];
}

function chosenFlags(text = ''): string {
  return JSON.stringify(sortedByName(parseFlagsFile(text).filter(({ name }) => !GENERATED_FLAGS.includes(name))));
}
