import type { Phase } from '../lib/engine/phase.js';
import { apiServerComponent } from '../lib/model/components/api-server.js';
import { controllerManagerComponent, schedulerComponent } from '../lib/model/components/controllers.js';
import { gatherSurroundings } from '../lib/model/components/surroundings.js';
import { ensureHardeningFiles } from '../lib/node/credentials/hardening.js';

function componentPhase(name: string, title: string, describe: typeof apiServerComponent): Phase {
  return {
    name,
    summary: `Set up the ${title}`,
    async run({ config, host, executor }): Promise<void> {
      if (describe === apiServerComponent) await ensureHardeningFiles({ config, host });
      await executor.ensure(
        describe(config, await gatherSurroundings(host, config.cluster, config.node.proxyVariables)),
      );
    },
  };
}

/** Has the executor run the API server, the controller manager and the scheduler. It does not wait for them. */
export const controlPlane: Phase = {
  name: 'control-plane',
  summary: 'Set up the control plane',
  rerun: 'verify',
  children: [
    componentPhase('apiserver', 'API server', apiServerComponent),
    componentPhase('controller-manager', 'controller manager', controllerManagerComponent),
    componentPhase('scheduler', 'scheduler', schedulerComponent),
  ],
};
