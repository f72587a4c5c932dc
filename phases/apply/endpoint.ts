// Moving a cluster from its first API server's own address to a shared one.

import { canonicalIp } from '../../lib/base/addresses/address.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { clusterInfo } from '../../lib/model/bootstrap/cluster-info.js';
import { controlPlaneUrl, featureGate } from '../../lib/model/config/derived.js';
import { amended } from '../../lib/model/kubeconfig/client.js';
import { objectPath } from '../../lib/model/objects/refs.js';
import { type KubeconfigName, kubeconfigPath } from '../../lib/model/paths.js';
import type { FileChange } from '../../lib/model/steps.js';
import { rollOut } from '../../lib/node/rollout/rollout.js';
import { stage, writeChanges } from '../../lib/node/rollout/step.js';
import { KUBEADM_CONFIG } from '../../lib/node/stored/cluster-config.js';
import { publishedEntry } from '../../lib/node/stored/cluster-info.js';
import { readTokens } from '../../lib/node/stored/tokens.js';
import { readStored, writeKubeconfig } from '../../lib/ports/files/kubeconfigs.js';

/** Points this node's kubeconfigs and `cluster-info` at the control-plane endpoint, once that answers. */
export async function followEndpoint(context: PhaseContext): Promise<void> {
  const { config, host, cluster } = context;
  const isWorker = config.node.role !== 'control-plane';
  const server = controlPlaneUrl(config);
  const administrators = isWorker
    ? []
    : [...(await repointed(context, 'admin')), ...(await repointed(context, 'super-admin'))];
  const isLocal = !isWorker && featureGate(config.cluster, 'ControlPlaneKubeletLocalMode');
  const kubelet = isLocal ? [] : await repointed(context, 'kubelet');

  if (administrators.length + kubelet.length > 0) {
    const shared = cluster.using({ kubeconfig: kubeconfigPath(isWorker ? 'kubelet' : 'admin'), server });
    await host.waitFor({
      what: `the cluster to answer at ${server}`,
      // A load balancer may need several of its health checks to notice the API server that was just restarted.
      timeout: config.node.timeouts.controlPlaneComponentHealthCheck,
      hint: 'Have the load balancer or the DNS name lead to this API server, and run the same command again.',
      check: (signal) =>
        shared.probe(objectPath(KUBEADM_CONFIG), signal).then(({ status }) => status === 200 || `it answers ${status}`),
    });
  }
  await writeChanges(host, administrators);
  if (kubelet.length > 0) await rollOut(context, [{ name: 'kubelet', files: kubelet }]);
  if (isWorker) return;

  const entry = await publishedEntry(context);
  if (entry && isToMove(entry.server, server))
    await cluster.ensure(clusterInfo({ ...entry, server }, await readTokens(cluster)));
}

async function repointed({ config, host }: PhaseContext, name: KubeconfigName): Promise<FileChange[]> {
  const stored = await readStored(host, kubeconfigPath(name));
  const server = controlPlaneUrl(config);
  if (!stored || !isToMove(stored.entry.cluster.server, server)) return [];
  return stage(host, (staging) => writeKubeconfig(staging, stored.path, amended(stored, { cluster: { server } })));
}

/** Init writes an API server's IP address. A name or a loopback proxy is somebody's choice, and stays. */
function isToMove(present: string, wanted: string): boolean {
  const address = canonicalIp(new URL(present).hostname.replace(/^\[|\]$/g, ''));
  return present !== wanted && address !== undefined && !/^(127\.|::1$)/.test(address);
}
