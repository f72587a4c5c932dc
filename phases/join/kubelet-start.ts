import { TkadmError } from '../../lib/errors/error.js';
import { documentOf, type KubeconfigEntry } from '../../lib/kubeconfig/document.js';
import { kubeconfigPath } from '../../lib/node/paths.js';
import { caPins, matchesPins } from '../../lib/pki/pins.js';
import { definePhase, type Phase, type PhaseContext } from '../../lib/workflow/phase.js';
import { dumpYaml } from '../../lib/yaml/dump.js';
import { startKubelet } from '../kubelet-start.js';

/** Gives the kubelet the cluster's CA, its settings and credentials to ask for a certificate with, and starts it. */
export const joinKubeletStart: Phase = definePhase({
  name: 'kubelet-start',
  summary: "Write the kubelet's settings and first credentials, and start it",
  rerun: 'skip',
  async run(context): Promise<void> {
    const { caCertPath, discovered } = joinSettings(context);
    await ensureCa(
      context,
      caCertPath,
      Buffer.from(discovered.cluster['certificate-authority-data'] ?? '', 'base64').toString(),
    );
    // Credentials that discovery did not give are the node's own, from an earlier run.
    if (discovered.user.token || context.history === 'none' || !(await context.host.stat(kubeconfigPath('kubelet')))) {
      await context.host.ensureFile({
        path: kubeconfigPath('bootstrap-kubelet'),
        content: dumpYaml(documentOf(discovered)),
        mode: 0o600,
      });
    }
    await startKubelet(context);
  },
});

/** What join's `prepare` found out. */
export function joinSettings({ config }: PhaseContext): {
  readonly caCertPath: string;
  readonly discovered: KubeconfigEntry;
} {
  const { caCertPath, discovered } = config.node.join ?? {};
  if (caCertPath !== undefined && discovered) return { caCertPath, discovered };
  throw new TkadmError({
    code: 'invalid-phase',
    message: 'This phase needs the discovery that join starts with',
    hint: 'Run it in the join workflow.',
  });
}

async function ensureCa({ host, history }: PhaseContext, path: string, ca: string): Promise<void> {
  const existing = await host.readText(path);
  if (existing !== undefined && matchesPins(existing, caPins(ca))) return;
  // What an unfinished join copied from the wrong cluster is only a copy. Anything else is somebody's CA.
  if (existing !== undefined && (history !== 'unfinished' || (await host.stat(path.replace(/\.crt$/, '.key'))))) {
    const hint = 'Move it away, or run `tkadm reset` to clear what the other cluster left.';
    throw new TkadmError({ code: 'other-ca', message: `${path} is the CA of another cluster`, hint });
  }
  await host.ensureFile({ path, content: ca, mode: 0o644 });
}
