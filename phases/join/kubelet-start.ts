import { dumpYaml } from '../../lib/base/yaml/dump.js';
import { definePhase, type Phase, type PhaseContext } from '../../lib/engine/phase.js';
import { localApiUrl } from '../../lib/model/config/derived.js';
import { documentOf } from '../../lib/model/kubeconfig/document.js';
import { kubeconfigPath } from '../../lib/model/paths.js';
import { caPins, matchesPins } from '../../lib/model/pki/pins.js';
import { repairKubelet } from '../../lib/node/join/repair.js';
import { discoveredCa, hasLocalKubelet, joinSettings, otherCa } from '../../lib/node/join/settings.js';
import { hasValidCertificate } from '../../lib/node/kubelet/certificate.js';
import { claimNodeName } from '../../lib/node/passwords/claim.js';
import { startKubelet } from '../kubelet-start.js';

/**
 * Gives the kubelet the cluster's CA, its settings and credentials to ask for a certificate with, and starts it. On a
 * node that has joined, it restores only what is lost or has expired.
 */
export const joinKubeletStart: Phase = definePhase({
  name: 'kubelet-start',
  summary: "Write the kubelet's settings and first credentials, and start it",
  async run(context): Promise<void> {
    const { history } = context;
    await ensureCa(context, joinSettings(context).caCertPath, discoveredCa(context));
    if (history === 'none' || !(await hasValidCertificate(context))) await writeBootstrapKubeconfig(context);
    await (history === 'finished' ? repairKubelet(context) : startKubelet(context));
  },
});

async function writeBootstrapKubeconfig(context: PhaseContext): Promise<void> {
  const { config, host } = context;
  const { discovered } = joinSettings(context);
  const server = hasLocalKubelet(context) ? localApiUrl(config) : discovered.cluster.server;
  const user = config.given.tkadm?.nodePasswords ? await claimNodeName(context, discovered) : discovered.user;
  await host.ensureFile({
    path: kubeconfigPath('bootstrap-kubelet'),
    content: dumpYaml(documentOf({ ...discovered, user, cluster: { ...discovered.cluster, server } })),
    mode: 0o600,
    secret: true,
  });
}

async function ensureCa({ host, history }: PhaseContext, path: string, ca: string): Promise<void> {
  // An empty file is a lost one.
  const existing = (await host.readText(path)) || undefined;
  if (existing !== undefined && matchesPins(existing, caPins(ca))) return;
  // What an unfinished join copied from the wrong cluster is only a copy. Anything else is somebody's CA.
  if (existing !== undefined && (history !== 'unfinished' || (await host.stat(path.replace(/\.crt$/, '.key'))))) {
    throw otherCa(path);
  }
  await host.ensureFile({ path, content: ca, mode: 0o644 });
}
