// One step of a rollout, in either direction.

import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import { manifestPath } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import { unreadableResources } from '../diagnosis/decryption.js';
import { readCrash } from '../diagnosis/static-pods.js';
import type { BegunStep } from '../store/journal.js';
import { containersOf, newestPod } from './containers.js';
import { restartKubelet } from './restart-kubelet.js';
import { newContainers, type PodStep, stopOld, stopsApiServer, waitForNew } from './restart-pod.js';
import type { RolloutContext } from './step.js';

/** Each program depends on the ones before it. */
const ORDER = ['kubelet', ...COMPONENT_NAMES];

export const API_SERVER_RESTART: Step = { name: 'kube-apiserver', files: [] };

/** An API server that was kept down for etcd is waited for too, on a node that has one. */
export async function inOrder({ host }: RolloutContext, steps: readonly Step[]): Promise<Step[]> {
  const needsApiServer = steps.some(stopsApiServer) && !steps.some(({ name }) => name === 'kube-apiserver');
  const all = [...steps, ...(needsApiServer ? [API_SERVER_RESTART] : [])];
  const hasApiServer = (await host.stat(manifestPath('kube-apiserver'))) !== undefined;
  return all
    .filter(({ name, files }) => name !== 'kube-apiserver' || hasApiServer || files.length > 0)
    .sort((a, b) => ORDER.indexOf(a.name) - ORDER.indexOf(b.name));
}

/** Notes what runs before a step. */
export async function begin(context: RolloutContext, step: Step): Promise<BegunStep> {
  if (step.name === 'kubelet') return { ...step, oldContainers: [] };
  const containers = await containersOf(context, step.name);
  return {
    ...step,
    oldContainers: containers.map(({ id }) => id),
    oldPod: await newestPod(context, step.name),
    unreadable: containers[0] && (await unreadableResources(context, containers[0])),
  };
}

/** Writes the files, restarts the program and waits for it. It is safe to do again. */
export async function take(context: RolloutContext, step: PodStep): Promise<void> {
  context.report.info(`Restarting ${step.name}`, { topic: 'restarting', subject: step.name });
  if (step.name === 'kubelet') return restartKubelet(context, step);
  await stopOld(context, step);
  await waitForNew(context, step);
}

/** Restarts an API server that may be down or half stopped, on a node that has one. */
export async function reviveApiServer(context: RolloutContext): Promise<void> {
  for (const step of await inOrder(context, [API_SERVER_RESTART])) await take(context, await begin(context, step));
}

/** A program that never started, or stopped at a flag, has not touched its data. When in doubt, it counts as having run. */
export async function hasRun(context: RolloutContext, step: BegunStep): Promise<boolean> {
  const containers = await newContainers(context, step);
  const crashes = await Promise.all(containers.map((container) => readCrash(context, container)));
  // The kubelet may already be making the next attempt, which has no verdict yet.
  return containers.length > 0 && !crashes.some((crash) => crash?.kind === 'bad-flag');
}

/** A context that gives each program at most this many milliseconds to come up. */
export function hurried(context: RolloutContext, limit: number): RolloutContext {
  const { host } = context;
  const waitFor: typeof host.waitFor = (wait) => host.waitFor({ ...wait, timeout: Math.min(wait.timeout, limit) });
  return { ...context, host: { ...host, waitFor } };
}
