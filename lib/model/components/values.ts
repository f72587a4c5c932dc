import type { V1Pod } from '@kubernetes/client-node';
import type { ResolvedConfig } from '../config/resolved.js';
import { componentsFor } from './catalog.js';
import { staticPod } from './static-pod.js';
import type { Surroundings } from './surroundings.js';

/** A config, and what a host would otherwise be asked for. By default it has none of those things. */
export interface ControlPlanePodsOptions extends Partial<Surroundings> {
  readonly config: ResolvedConfig;
}

/** The static pods of a first control plane, before patches: etcd unless it is external, then the other three. */
export function controlPlanePods(options: ControlPlanePodsOptions): V1Pod[] {
  const { config, caFolders = [], proxyVariables = [], hasExternalCa = false, hasCaBundle } = options;
  return componentsFor({ ...config, node: { ...config.node, role: 'control-plane' } }).map(({ describe }) =>
    staticPod(describe(config, { caFolders, proxyVariables, hasExternalCa, hasCaBundle })),
  );
}
