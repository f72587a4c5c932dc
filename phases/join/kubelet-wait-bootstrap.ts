import { together } from '../../lib/base/effects/together.js';
import { definePhase, type Phase, type PhaseContext } from '../../lib/engine/phase.js';
import { nodeRef } from '../../lib/model/objects/refs.js';
import { kubeconfigPath } from '../../lib/model/paths.js';
import { waitForCertificate } from '../../lib/node/join/kubelet-certificate.js';
import { hasLocalKubelet } from '../../lib/node/join/settings.js';
import { hasValidCertificate } from '../../lib/node/kubelet/certificate.js';
import { recordCriSocket, waitForNode } from '../../lib/node/kubelet/node-object.js';
import { wakeKubelet } from '../../lib/node/rollout/kubelet-service.js';
import { waitForStaticPods } from '../../lib/node/rollout/wait-for-pods.js';

/** Waits until the kubelet has its own certificate and has registered its Node, and then removes the token. */
export const kubeletWaitBootstrap: Phase = definePhase({
  name: 'kubelet-wait-bootstrap',
  summary: 'Wait for the kubelet to get its certificate and register',
  async run(context): Promise<void> {
    const { config, host, cluster } = context;
    if (hasLocalKubelet(context)) await waitForOwnApiServer(context);
    const isBackingOff = await waitForCertificate(context);
    const asNode = cluster.using({ kubeconfig: kubeconfigPath('kubelet') });
    if (isBackingOff && !(await asNode.get(nodeRef(config.node.name)))) await wakeKubelet(host);
    await together([
      waitForNode(asNode, config.node.name, config.node.timeouts.tlsBootstrap),
      host.remove(kubeconfigPath('bootstrap-kubelet')),
    ]);
    await recordCriSocket(asNode, config);
  },
});

async function waitForOwnApiServer(context: PhaseContext): Promise<void> {
  if (await hasValidCertificate(context)) return;
  // It serves from here on, a second or more before it is ready. The last phase waits for that.
  await waitForStaticPods(context, ['etcd', 'kube-apiserver'], { apiPath: '/readyz/informer-sync' });
  // The kubelet has been asking in vain, with pauses that double up to half a minute.
  if (!(await hasValidCertificate(context))) await wakeKubelet(context.host);
}
