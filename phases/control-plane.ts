import type { Phase, PhaseContext } from '../lib/engine/phase.js';
import { catalogEntry } from '../lib/model/components/catalog.js';
import { ensureHardeningFiles } from '../lib/node/credentials/hardening.js';
import { ensureSigners } from '../lib/node/credentials/signer.js';
import { desiredNode } from '../lib/node/desired/desired.js';
import { gatherSurroundings } from '../lib/ports/files/surroundings.js';

/** Has the executor run one component, if this node should have it. */
export async function ensureComponent({ config, host, executor }: PhaseContext, name: string): Promise<void> {
  const surroundings = await gatherSurroundings(host, config.cluster, config.node.proxyVariables);
  for (const { component } of desiredNode(config, { surroundings }).components.filter((one) => one.name === name)) {
    if (name === 'kube-apiserver') await ensureHardeningFiles({ config, host });
    if (catalogEntry(name)?.signsWith) await ensureSigners({ config, host });
    await executor.ensure(component);
  }
}

function componentPhase(phaseName: string, title: string, name: string): Phase {
  return {
    name: phaseName,
    summary: `Set up the ${title}`,
    needs: 'host',
    run: (context) => ensureComponent(context, name),
  };
}

/** Has the executor run the API server, the controller manager and the scheduler. It does not wait for them. */
export const controlPlane: Phase = {
  name: 'control-plane',
  summary: 'Set up the control plane',
  rerun: 'verify',
  children: [
    componentPhase('apiserver', 'API server', 'kube-apiserver'),
    componentPhase('controller-manager', 'controller manager', 'kube-controller-manager'),
    componentPhase('scheduler', 'scheduler', 'kube-scheduler'),
  ],
};
