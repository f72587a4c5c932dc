// A second join repairs a node that has joined. It writes only lost files, so hand edits stay, and it stops no pod.

import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import type { PhaseContext } from '../../engine/phase.js';
import { nodeRef } from '../../model/objects/refs.js';
import { hasValidCertificate, rotatedCertificate, rotatedCertificatePath } from '../kubelet/certificate.js';
import { ensureKubeletFiles } from '../kubelet/files.js';
import { lacksConfig } from '../kubelet/service.js';
import { restartKubelet } from '../rollout/restart-kubelet.js';
import { stage } from '../rollout/step.js';

/** Writes the kubelet's files that are lost, and restarts it if that or anything else keeps it from being this node's. */
export async function repairKubelet(context: PhaseContext): Promise<void> {
  const { config, host, cluster, report } = context;
  const changes = await stage(host, (staging) => ensureKubeletFiles(staging, config, kubeletConfig.resolve(config)));
  // A power cut can leave a file empty, or full of zero bytes.
  const lost = changes.filter(({ before = '' }) => /^[\s\0]*$/.test(before));
  const [unit, isCutOff, hasCertificate, node] = await Promise.all([
    host.services.status('kubelet'),
    lacksConfig(host),
    hasValidCertificate(context),
    cluster.get(nodeRef(config.node.name)),
  ]);
  const faults = [
    ...lost.map(({ path }) => `${path} is lost`),
    !hasCertificate && 'the kubelet has no valid certificate',
    isCutOff && "the kubelet's service does not pass it its config",
    unit?.exists && !unit.active && 'the kubelet is not running',
    // A kubelet registers only once, after it starts.
    !node && `the cluster has no Node ${config.node.name}`,
  ].filter(Boolean);
  if (faults.length === 0) return;
  report.info(`Repairing this node: ${faults.join('; ')}`);
  // A kubelet exits over a damaged certificate file, rather than ask for a new one.
  if (!hasCertificate && !(await rotatedCertificate(host, config.node)))
    await host.remove(rotatedCertificatePath(config));
  await restartKubelet(context, { name: 'kubelet', files: lost });
}
