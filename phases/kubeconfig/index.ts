import { countKeys, type Phase } from '../../lib/engine/phase.js';
import { baseOf, CLUSTER_CA } from '../../lib/model/catalogs/certificates.js';
import { KUBECONFIGS, type KubeconfigSpec } from '../../lib/model/catalogs/kubeconfigs.js';
import { kubeconfigPath } from '../../lib/model/paths.js';
import { ensureKubeconfig } from '../../lib/node/credentials/kubeconfig.js';
import { isExternal } from '../../lib/ports/files/pki.js';

function kubeconfigPhase(spec: KubeconfigSpec): Phase {
  return {
    name: spec.name,
    summary: `Write ${spec.purpose}`,
    needs: 'host',
    async keysNeeded({ config, host, options }): Promise<number> {
      if (await host.stat(kubeconfigPath(spec.name, options.kubeconfigDirectory))) return 0;
      return (await isExternal(host, baseOf(CLUSTER_CA, config.cluster))) ? 0 : 1;
    },
    run: (context) => ensureKubeconfig(context, spec),
  };
}

/** Writes the kubeconfigs of the administrators and the control plane's components. It keeps those that exist. */
export const kubeconfig: Phase = {
  name: 'kubeconfig',
  summary: 'Write the kubeconfig files',
  rerun: 'verify',
  children: KUBECONFIGS.map(kubeconfigPhase),
};

const onJoin = KUBECONFIGS.filter(({ onlyOnInit }) => !onlyOnInit);

/** Join's `control-plane-prepare/kubeconfig`, which in kubeadm is one phase with no children. */
export const joinKubeconfig: Phase = {
  name: 'kubeconfig',
  summary: "Write this control plane's kubeconfig files",
  rerun: 'verify',
  keysNeeded: (context) =>
    context.config.node.role === 'control-plane' ? countKeys(onJoin.map(kubeconfigPhase), context) : 0,
  async run(context): Promise<void> {
    for (const spec of onJoin) await ensureKubeconfig(context, spec);
  },
};
