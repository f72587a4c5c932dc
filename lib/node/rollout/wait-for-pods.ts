import { TkadmError } from '../../base/errors/error.js';
import { stopwatch } from '../../base/time/clock.js';
import type { PhaseContext } from '../../engine/phase.js';
import { kubeconfigPath, MANIFESTS_DIRECTORY, manifestPath } from '../../model/paths.js';
import type { Health } from '../../ports/executor/health.js';
import { readManifest } from '../../ports/files/manifests.js';
import type { HostPort } from '../../ports/host/port.js';
import { type ProbeOptions, podProbe } from '../diagnosis/health.js';
import { watchKubelet } from '../diagnosis/kubelet.js';
import { lookingMeanwhile } from '../diagnosis/meanwhile.js';
import { type AilingPod, type StaticPodWatch, watchStaticPods } from '../diagnosis/static-pods.js';
import { HINT, waitForKubelet } from '../diagnosis/wait.js';
import { wakeKubelet } from './kubelet-service.js';

interface ProbedPod extends AilingPod {
  readonly probe: (signal: AbortSignal) => Promise<Health>;
  /** The latest answer. */
  health: Health;
}

const UNASKED: Health = 'it has not answered yet';
const HEALTHY_INTERVAL = 1_000;

interface Judging extends Pick<ProbeOptions, 'apiPath'> {
  /** Judges the pods' health, in place of their manifests' checks. */
  readonly probe?: () => Promise<Health>;
}

/** Waits until the kubelet and these static pods are healthy, and stops with the cause once one of them cannot start. */
export async function waitForStaticPods(
  context: PhaseContext,
  names: readonly string[],
  { probe, apiPath }: Judging = {},
): Promise<void> {
  const { config, host, options, history } = context;
  const admin = kubeconfigPath('admin', options.kubeconfigDirectory);
  const manifests = await Promise.all(names.map(async (name) => ({ name, pod: await readManifest(host, name) })));
  // One whose phase was skipped is not waited for.
  const pods: ProbedPod[] = manifests.flatMap(({ name, pod }) =>
    pod ? [{ name, pod, probe: probe ?? podProbe(context, pod, admin, { apiPath }), health: UNASKED }] : [],
  );
  if (pods.length === 0) {
    const hint = 'Run `tkadm init phase control-plane all` first.';
    throw new TkadmError({
      code: 'missing-manifest',
      message: `${MANIFESTS_DIRECTORY} has no manifest of ${names.join(' or ')}`,
      hint,
    });
  }
  const firstManifest = context.hasHeadStart ? await host.stat(manifestPath('etcd')) : undefined;
  const lookAtKubelet = watchKubelet(context);
  let podWatch: Promise<StaticPodWatch> | undefined;
  await waitForKubelet(context, async () => {
    podWatch ??= watchStaticPods(context, history !== 'finished', firstManifest?.modifiedAt);
    return (await Promise.all([lookAtKubelet(), podWatch]))[0];
  });

  let sinceAll = stopwatch(context.clock);

  /** Each answer takes time from the pods that are starting, so the healthy ones are asked less often, and last. */
  async function askAll(signal: AbortSignal): Promise<void> {
    const isAllDue = sinceAll() >= HEALTHY_INTERVAL;
    if (isAllDue) sinceAll = stopwatch(context.clock);
    const spared = isAllDue ? [] : pods.filter(({ health }) => health === true);
    const due = pods.filter((pod) => !spared.includes(pod));
    await ask(due, signal);
    if (due.every(({ health }) => health === true)) await ask(spared, signal);
  }

  async function look(): Promise<Health> {
    const ailing = pods.filter(({ health }) => health !== true);
    const [first] = ailing;
    if (!first) return true;
    return (
      (await lookAtKubelet()) ??
      (podWatch && (await lookAndWake(host, await podWatch, ailing))) ??
      `${first.name}: ${first.health}`
    );
  }

  await host.waitFor({
    what: pods.length === 1 ? `${pods[0]?.name}` : 'the control plane',
    timeout: config.node.timeouts.controlPlaneComponentHealthCheck,
    hint: HINT,
    async check(signal): Promise<Health> {
      await lookingMeanwhile(signal, askAll, look);
      return look();
    },
  });
}

async function ask(pods: readonly ProbedPod[], signal: AbortSignal): Promise<void> {
  await Promise.all(
    pods.map(async (pod) => {
      pod.health = await pod.probe(signal);
    }),
  );
}

/** Looks at the pods, and restarts the kubelet if the watch asks for that, also when the look throws. */
export async function lookAndWake(
  host: HostPort,
  watch: StaticPodWatch,
  ailing: readonly AilingPod[],
): Promise<string | undefined> {
  try {
    return await watch.look(ailing);
  } finally {
    if (watch.takeWakeRequest()) await wakeKubelet(host);
  }
}
