// A static pod's UID is a hash that differs between some versions of the kubelet. A new kubelet then replaces the pod,
// though its manifest is the same.

import { stopwatch } from '../../base/time/clock.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import { containersOf, newestPod, podOf } from './containers.js';
import { stopGently } from './end-pods.js';
import { restartKubelet } from './restart-kubelet.js';
import type { RolloutContext } from './step.js';

/** A healthy kubelet has looked at its static pods within this time. */
const FIRST_SYNC = 8_000;
/** A program whose port is taken exits within this time. */
const TIME_TO_CRASH = 500;

interface OldPod {
  readonly name: string;
  readonly uid: string;
}

/**
 * Restarts the kubelet, and returns only once the pods that it replaces have stopped. Until then they answer as healthy,
 * and the next node's etcd member could be stopped together with this one's.
 */
export async function outlastingOldPods(context: RolloutContext, restart: () => Promise<unknown>): Promise<void> {
  const { config, host, clock } = context;
  const uids =
    config.node.role === 'worker' ? [] : await Promise.all(COMPONENT_NAMES.map((name) => newestPod(context, name)));
  const pods = COMPONENT_NAMES.flatMap<OldPod>((name, index) => (uids[index] ? [{ name, uid: uids[index] }] : []));
  await restart();
  if (pods.length === 0) return;
  const waited = stopwatch(clock);
  await host.waitFor({
    what: 'the new kubelet to take over the static pods',
    timeout: config.node.timeouts.upgradeManifests,
    interval: 250,
    hint: 'Read `journalctl -u kubelet`, and run the same command again.',
    async check(): Promise<true | string> {
      for (const { name, uid } of pods) {
        const old = (await containersOf(context, name)).filter((one) => one.state === 'running' && podOf(one) === uid);
        if (old.length === 0) continue;
        if (waited() < FIRST_SYNC) return `it may yet replace ${name}`;
        if ((await newestPod(context, name)) === uid) continue;
        // A kubelet ends no pod until it has heard from an API server, and the new one needs the old one's ports.
        await stopGently(context, old);
        return `the old ${name} is still running`;
      }
      return true;
    },
  });
  // A new kubelet forgets its back-offs, which would keep the API away for 20 s.
  if (await hasCrashedSuccessor(context, pods)) await restartKubelet(context, { name: 'kubelet', files: [] });
}

/** Whether a new pod has exited, as it does when it starts while the old one holds its ports. */
async function hasCrashedSuccessor(context: RolloutContext, pods: readonly OldPod[]): Promise<boolean> {
  const waited = stopwatch(context.clock);
  while (waited() < FIRST_SYNC) {
    await context.clock.sleep(TIME_TO_CRASH, context.signal);
    const newest = await Promise.all(pods.map(async ({ name }) => (await containersOf(context, name))[0]));
    // A kubelet that stops while it starts a container leaves that half made.
    if (newest.some((one) => one?.state === 'created')) continue;
    return newest.some((one, index) => one?.state === 'exited' && podOf(one) !== pods[index]?.uid);
  }
  return false;
}
