import type { V1Pod } from '@kubernetes/client-node';
import { stopwatch } from '../../base/time/clock.js';
import { kubeconfigPath } from '../../model/paths.js';
import type { Container } from '../../ports/cri/runtime.js';
import { cannotStart, keepsMissingPeer } from '../../ports/executor/blame.js';
import type { Health } from '../../ports/executor/health.js';
import { readManifest } from '../../ports/files/manifests.js';
import { watchDecryption } from '../diagnosis/decryption.js';
import { podProbe } from '../diagnosis/health.js';
import { watchKubelet } from '../diagnosis/kubelet.js';
import { readCrash } from '../diagnosis/static-pods.js';
import { whyUnstarted } from '../diagnosis/unstarted.js';
import { HINT } from '../diagnosis/wait.js';
import type { BegunStep } from '../store/journal.js';
import { containersOf, podOf } from './containers.js';
import { forgetContainers, killContainer, stopGently } from './end-pods.js';
import { createReminder } from './reminder.js';
import { changesImage, type RolloutContext, replacesPod, writeChanges } from './step.js';

/** The kubelet rereads its manifests within 20 s. If it keeps the old pod longer, the new manifest means the same pod. */
const SAME_POD = 30_000;
/** When a pod still has no container after this long, tkadm looks for the cause, and repeats that at this interval. */
const UNSTARTED = 10_000;
const INQUIRY_INTERVAL = 2_000;

export interface PodStep extends BegunStep {
  /** The UID of the pod that is to run, if it is known. */
  readonly wantedPod?: string;
}

/**
 * Whether a step takes this node's API server down. The kubelet calls the API before it starts a new pod, and would
 * spend a minute timing out against one that has lost its etcd. A call to a stopped API server fails at once.
 */
export function stopsApiServer(step: Pick<BegunStep, 'name' | 'files'>): boolean {
  return step.name === 'etcd' && replacesPod(step);
}

/** Writes a step's files and ends the old container. It is safe to do again. */
export async function stopOld(context: RolloutContext, step: PodStep): Promise<void> {
  if (stopsApiServer(step)) await stopGently(context, await containersOf(context, 'kube-apiserver'));
  await writeChanges(context.host, step.files);
  const old = (await containersOf(context, step.name)).filter(({ id }) => step.oldContainers.includes(id));
  await stopGently(context, old);
  if (!replacesPod(step) || step.wantedPod) await forgetContainers(context, old);
}

/** Waits until a new container of the right pod is healthy, and stops with the cause once none can be. */
export async function waitForNew(context: RolloutContext, step: PodStep): Promise<void> {
  const { config, host, clock } = context;
  const { name } = step;
  const pod = (await readManifest(host, name)) ?? {};
  const admin = kubeconfigPath('admin');
  const probe = podProbe(context, pod, (await host.stat(admin)) ? admin : kubeconfigPath('scheduler'));
  const lookAtKubelet = watchKubelet(context);
  const lookAtStart = await watchStart(context, step, pod);
  const lookAtDecryption = watchDecryption(context, step.unreadable);
  const remindKubelet = createReminder(context, name);
  const mayKeepPod = !changesImage(step);
  const waited = stopwatch(clock);

  await host.waitFor({
    what: `the new ${name}`,
    timeout: config.node.timeouts.upgradeManifests,
    hint: HINT,
    async check(signal): Promise<Health> {
      const trouble = await lookAtKubelet();
      if (trouble) return trouble;
      const newest = (await newContainers(context, step, mayKeepPod && waited() > SAME_POD))[0];
      if (!newest && replacesPod(step)) await remindKubelet();
      if (!newest && stopsApiServer(step)) await keepApiServerDown(context);
      if (newest?.state !== 'running') return lookAtStart(newest);
      const health = await probe(signal);
      await lookAtDecryption(newest, health === true);
      return health;
    },
  });
}

/** The containers that were created since a step began, newest first. */
export async function newContainers(context: RolloutContext, step: PodStep, ofAnyPod = false): Promise<Container[]> {
  const isNewPod = (uid: string | undefined): boolean =>
    step.wantedPod ? uid === step.wantedPod : uid !== step.oldPod;
  return (await containersOf(context, step.name)).filter(
    (container) =>
      !step.oldContainers.includes(container.id) && (ofAnyPod || !replacesPod(step) || isNewPod(podOf(container))),
  );
}

/** The API server's manifest stays in place, so the kubelet starts it again even if this run is killed. */
async function keepApiServerDown(context: RolloutContext): Promise<void> {
  const [newest] = await containersOf(context, 'kube-apiserver');
  if (newest?.state === 'running') await killContainer(context, newest);
}

/** Makes a check that says why a component does not run yet, and throws once it is clear that it will not. */
async function watchStart(
  context: RolloutContext,
  step: BegunStep,
  pod: V1Pod,
): Promise<(newest: Container | undefined) => Promise<string>> {
  const { config, host, clock } = context;
  const earlierLog = new Set(await host.services.logs('kubelet', { lines: 2000 }));
  const crashes = new Set<string>();
  const waited = stopwatch(clock);
  let nextInquiry = UNSTARTED;
  let obstacle: Error | undefined;

  return async (newest) => {
    if (!newest && waited() > nextInquiry) {
      nextInquiry = waited() + INQUIRY_INTERVAL;
      obstacle = await whyUnstarted(context, step.name, pod, earlierLog);
    }
    if (!newest && obstacle) throw obstacle;
    const crash = newest?.state === 'exited' && (await readCrash(context, newest, Number.POSITIVE_INFINITY));
    if (!newest || !crash) return 'the kubelet has not started it yet';
    if (crash.kind === 'no-answer') throw keepsMissingPeer(step.name, crash);
    crashes.add(newest.id);
    // A new pod's attempt number also counts crashes that happened while tkadm was not watching.
    const isRepeated = crashes.size > 1 || (replacesPod(step) && newest.attempt > 1);
    if (crash.kind === 'bad-flag' || isRepeated) throw await cannotStart(host, config, step.name, crash);
    return `it exited and is to start again: ${crash.line}`;
  };
}
