import { together } from '../../lib/effects/together.js';
import { waitForCertificate } from '../../lib/kubelet/bootstrap.js';
import { recordCriSocket, waitForNode } from '../../lib/kubelet/node-object.js';
import { kubeconfigPath } from '../../lib/node/paths.js';
import { definePhase, type Phase } from '../../lib/workflow/phase.js';

/** Waits until the kubelet has its own certificate and has registered its Node, and then removes the token. */
export const kubeletWaitBootstrap: Phase = definePhase({
  name: 'kubelet-wait-bootstrap',
  summary: 'Wait for the kubelet to get its certificate and register',
  async run(context): Promise<void> {
    const { config, host, cluster } = context;
    await waitForCertificate(context);
    const asNode = cluster.using({ kubeconfig: kubeconfigPath('kubelet') });
    await together([
      waitForNode(asNode, config.node.name, config.node.timeouts.tlsBootstrap),
      host.remove(kubeconfigPath('bootstrap-kubelet')),
    ]);
    await recordCriSocket(asNode, config);
  },
});
