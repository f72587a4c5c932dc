import type { Reporter } from '../../base/effects/events.js';
import { checkComponentName } from '../../model/components/component.js';
import { renderPod } from '../../model/components/static-pod.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { manifestPath } from '../../model/paths.js';
import { ensureManifest } from '../files/manifests.js';
import { readPatches } from '../files/patches.js';
import type { HostPort } from '../host/port.js';
import type { Executor } from './port.js';

export interface StaticPodOptions {
  readonly host: HostPort;
  readonly config: ResolvedConfig;
  readonly report: Reporter;
  readonly waitUntilHealthy: Executor['waitUntilHealthy'];
}

/** Runs components as the kubelet's static pods, with the node's patches. */
export function createStaticPodExecutor({ host, config, report, waitUntilHealthy }: StaticPodOptions): Executor {
  return {
    kind: 'static-pod',
    waitUntilHealthy,
    port: async ({ usual }) => usual,
    async ensure(component): Promise<boolean> {
      const patches = await readPatches(host, config, report);
      return ensureManifest(host, component.name, renderPod(component, patches));
    },
    remove: async (name) => host.remove(manifestPath(checkComponentName({ name }).name)),
  };
}
