import { kubeletConfig, unusualKubeletFields } from '../componentconfigs/kubelet.js';
import { describeProblem } from '../lib/base/errors/error.js';
import { definePhase, type Phase, type PhaseContext } from '../lib/engine/phase.js';
import { locate } from '../lib/model/config/locate.js';
import { ensureKubeletFiles } from '../lib/node/kubelet/files.js';
import { ensureDropIn } from '../lib/node/kubelet/service.js';
import { endOutdatedPods } from '../lib/node/rollout/early-pods.js';
import { clearStandaloneKubelet, startKubeletService } from '../lib/node/rollout/kubelet-service.js';
import { needsKubelet } from '../lib/ports/executor/port.js';

/** Writes the kubelet's settings and starts it. Under a `root` it only writes them. */
export const kubeletStart: Phase = definePhase({
  name: 'kubelet-start',
  summary: "Write the kubelet's settings and start it",
  needs: 'host',
  when: needsKubelet,
  rerun: 'verify',
  async run(context): Promise<void> {
    const { config, report } = context;
    for (const { field, usual } of unusualKubeletFields(config)) {
      const message = `the rest of the cluster expects ${JSON.stringify(usual)}`;
      report.warn(describeProblem({ location: locate(config.given, `kubelet.${field}`), subject: field, message }));
    }
    if (config.given.kubelet?.rotateCertificates === false) {
      const location = locate(config.given, 'kubelet.rotateCertificates');
      const hint = 'To turn rotation off on one node, use a kubeletconfiguration patch.';
      report.warn(describeProblem({ location, subject: 'rotateCertificates', message: 'stays true' }), { hint });
    }
    if (context.takesOver) await endOutdatedPods(context);
    await startKubelet(context);
  },
});

export async function startKubelet({ config, host, report }: PhaseContext): Promise<void> {
  const isUnderRoot = host.locate('/') !== '/';
  if (!isUnderRoot) await clearStandaloneKubelet(host);
  await ensureKubeletFiles(host, config, kubeletConfig.resolve(config));
  // Even if no file changed: a run that was killed may have written them and left the old kubelet running.
  if (!isUnderRoot) return startKubeletService(host);
  await ensureDropIn(host);
  report.info('The kubelet is not started under a root');
}
