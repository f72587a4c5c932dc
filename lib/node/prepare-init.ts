import type { Outputs, PhaseContext } from '../workflow/phase.js';
import type { PrepareContext, Prepared } from '../workflow/workflow.js';
import { kubeconfigPath } from './paths.js';

/** What init, or a bare list of phases, returns. */
export interface InitResult extends Readonly<Outputs> {
  /** The path of the administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly nodeName: string;
  readonly kubernetesVersion: string;
}

export async function prepareInit(_context: PrepareContext): Promise<Prepared> {
  throw new Error('the config resolver is not there yet');
}

export function initResult({ config, host, options, outputs }: PhaseContext): InitResult {
  const kubeconfig = host.locate(kubeconfigPath('admin', options.kubeconfigDirectory));
  return { kubeconfig, nodeName: config.node.name, kubernetesVersion: config.cluster.kubernetesVersion, ...outputs };
}
