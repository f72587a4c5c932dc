import type { PhaseContext } from '../../../lib/engine/phase.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { portableKubeconfig } from '../../../lib/ports/files/kubeconfigs.js';

/** The text of this control plane's admin.conf, for a result. One that cannot be read does not fail a run that has done its work. */
export async function adminText({ config: { node }, host, options }: PhaseContext): Promise<string | undefined> {
  if (node.role !== 'control-plane' || node.isElsewhere) return undefined;
  return portableKubeconfig(host, kubeconfigPath('admin', options.kubeconfigDirectory)).catch(() => undefined);
}
