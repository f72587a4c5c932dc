import type { PhaseContext } from '../../engine/phase.js';
import type { Config } from '../../model/config/config.js';
import type { Arg } from '../../model/config/resolved.js';
import { isGivenPatches, readPatches } from '../../ports/files/patches.js';
import { rememberPatches } from '../store/patches.js';
import { clusterSettings, differences, nodeSettings, type Settings } from '../store/settings.js';
import { readState, removeState, writeState } from '../store/state.js';

const NODE_SETTING = /^(role|nodeRegistration|localAPIEndpoint|bootstrapTokens|patches)\b/;
const KUBELET_FLAGS = 'nodeRegistration.kubeletExtraArgs';

/** What a change has decided besides the ClusterConfiguration and the patches. What is absent stays as recorded. */
export interface Decided extends Pick<Config, 'kubelet' | 'kubeProxy' | 'tkadm'> {
  readonly kubeletExtraArgs?: readonly Arg[];
}

/** Brings what this node remembers up to date, so that init or join with the new config only verifies. */
export async function recordChange({ config, host }: PhaseContext, decided: Decided = {}): Promise<void> {
  const patches = await readPatches(host, config);
  await rememberPatches(host, patches);
  const state = await readState(host);
  // The node has moved on from the config of that run, which finishing it would bring back.
  if (state?.status === 'unfinished' && state.workflow !== 'restore') await removeState(host);
  if (state?.status !== 'finished') return;

  const { kubelet, kubeProxy, tkadm, kubeletExtraArgs } = decided;
  const isDecided = (path: string): boolean => {
    if (path === KUBELET_FLAGS) return kubeletExtraArgs !== undefined;
    if (NODE_SETTING.test(path)) return path === 'patches' && (patches.length > 0 || isGivenPatches(config.node));
    if (state.workflow === 'join') return false;
    if (path.startsWith('tkadm.')) return tkadm !== undefined;
    if (path.startsWith('kubelet.')) return kubelet !== undefined;
    return !path.startsWith('kubeProxy.') || kubeProxy !== undefined;
  };
  const now: Settings = {
    ...clusterSettings({ cluster: config.cluster, given: { kubelet, kubeProxy, tkadm } }),
    ...nodeSettings({ ...config.node, kubeletExtraArgs: kubeletExtraArgs ?? [] }, patches),
  };
  const settings = Object.fromEntries([
    ...Object.entries(state.settings).filter(([path]) => !isDecided(path)),
    ...Object.entries(now).filter(([path]) => isDecided(path)),
  ]);
  const kubernetesVersion = state.workflow === 'init' ? config.cluster.kubernetesVersion : undefined;
  if (differences(state.settings, settings).length > 0)
    await writeState(host, { ...state, settings, found: { ...state.found, kubernetesVersion } });
}
