import { localApiUrl } from '../../lib/config/derived.js';
import { documentOf } from '../../lib/kubeconfig/document.js';
import { kubeconfigPath } from '../../lib/node/paths.js';
import { claimNodeName } from '../../lib/node-passwords/claim.js';
import { caPins, matchesPins } from '../../lib/pki/pins.js';
import { definePhase, type Phase, type PhaseContext } from '../../lib/workflow/phase.js';
import { dumpYaml } from '../../lib/yaml/dump.js';
import { startKubelet } from '../kubelet-start.js';
import { discoveredCa, hasLocalKubelet, joinSettings, otherCa } from './settings.js';

/** Gives the kubelet the cluster's CA, its settings and credentials to ask for a certificate with, and starts it. */
export const joinKubeletStart: Phase = definePhase({
  name: 'kubelet-start',
  summary: "Write the kubelet's settings and first credentials, and start it",
  rerun: 'skip',
  async run(context): Promise<void> {
    const { caCertPath, discovered } = joinSettings(context);
    await ensureCa(context, caCertPath, discoveredCa(context));
    const server = hasLocalKubelet(context) ? localApiUrl(context.config) : discovered.cluster.server;
    // Credentials that discovery did not give are the node's own, from an earlier run.
    if (discovered.user.token || context.history === 'none' || !(await context.host.stat(kubeconfigPath('kubelet')))) {
      const user = context.config.given.tkadm?.nodePasswords
        ? await claimNodeName(context, discovered)
        : discovered.user;
      await context.host.ensureFile({
        path: kubeconfigPath('bootstrap-kubelet'),
        content: dumpYaml(documentOf({ ...discovered, user, cluster: { ...discovered.cluster, server } })),
        mode: 0o600,
        secret: true,
      });
    }
    await startKubelet(context);
  },
});

async function ensureCa({ host, history }: PhaseContext, path: string, ca: string): Promise<void> {
  const existing = await host.readText(path);
  if (existing !== undefined && matchesPins(existing, caPins(ca))) return;
  // What an unfinished join copied from the wrong cluster is only a copy. Anything else is somebody's CA.
  if (existing !== undefined && (history !== 'unfinished' || (await host.stat(path.replace(/\.crt$/, '.key'))))) {
    throw otherCa(path);
  }
  await host.ensureFile({ path, content: ca, mode: 0o644 });
}
