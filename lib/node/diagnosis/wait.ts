import type { Health } from '../../ports/executor/health.js';
import { kubeletProbe } from './health.js';
import { type DiagnosisContext, watchKubelet } from './kubelet.js';

export const HINT = 'Read `journalctl -u kubelet` and the logs in /var/log/pods, and run the same command again.';

/** Waits until the kubelet is healthy, and stops with the cause if it cannot start. */
export async function waitForKubelet(
  context: DiagnosisContext,
  look: () => Promise<string | undefined> = watchKubelet(context),
): Promise<void> {
  const { config, host } = context;
  const askKubelet = await kubeletProbe(host);
  await host.waitFor({
    what: 'the kubelet',
    timeout: config.node.timeouts.kubeletHealthCheck,
    hint: HINT,
    async check(signal): Promise<Health> {
      const [health, trouble] = await Promise.all([askKubelet(signal), look()]);
      return health === true || (trouble ?? health);
    },
  });
}
