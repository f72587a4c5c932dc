import { TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import { kubeconfigPath, MANIFESTS_DIRECTORY } from '../../model/paths.js';
import { preloadClient } from '../../ports/cluster/credentials.js';
import type { Health } from '../../ports/executor/health.js';
import { readManifest } from '../../ports/files/manifests.js';
import { kubeletProbe, podProbe } from './health.js';
import { type DiagnosisContext, watchKubelet } from './kubelet.js';
import { watchStaticPods } from './static-pods.js';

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

/**
 * Waits until the kubelet and these static pods are healthy, and stops with the cause once one of them cannot start.
 * @param probe judges their health, in place of their manifests' checks
 */
export async function waitForStaticPods(
  context: PhaseContext,
  names: readonly string[],
  probe?: () => Promise<Health>,
): Promise<void> {
  const { config, host, options, history } = context;
  const admin = kubeconfigPath('admin', options.kubeconfigDirectory);
  const manifests = await Promise.all(names.map(async (name) => ({ name, pod: await readManifest(host, name) })));
  // One whose phase was skipped is not waited for.
  const pods = manifests.flatMap(({ name, pod }) =>
    pod ? [{ name, pod, probe: probe ?? podProbe(context, pod, admin) }] : [],
  );
  if (pods.length === 0) {
    const hint = 'Run `tkadm init phase control-plane all` first.';
    throw new TkadmError({
      code: 'missing-manifest',
      message: `${MANIFESTS_DIRECTORY} has no manifest of ${names.join(' or ')}`,
      hint,
    });
  }
  const lookAtKubelet = watchKubelet(context);
  let lookAtPods: ReturnType<typeof watchStaticPods> | undefined;
  await waitForKubelet(context, async () => {
    lookAtPods ??= watchStaticPods(context, history !== 'finished');
    return (await Promise.all([lookAtKubelet(), lookAtPods, preloadClient()]))[0];
  });
  await host.waitFor({
    what: pods.length === 1 ? `${pods[0]?.name}` : 'the control plane',
    timeout: config.node.timeouts.controlPlaneComponentHealthCheck,
    hint: HINT,
    async check(signal): Promise<Health> {
      const answers = await Promise.all(pods.map(async (pod) => ({ ...pod, health: await pod.probe(signal) })));
      const ailing = answers.filter(({ health }) => health !== true);
      const [first] = ailing;
      if (!first) return true;
      return (await lookAtKubelet()) ?? (await (await lookAtPods)?.(ailing)) ?? `${first.name}: ${first.health}`;
    },
  });
}
