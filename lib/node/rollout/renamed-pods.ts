// A static pod's UID is a hash that differs between some versions of the kubelet. A new kubelet then replaces the pod,
// though its manifest is the same.

import { stopwatch } from '../../base/time/clock.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import { containersOf, newestPod, podOf } from './containers.js';
import { stopGently } from './end-pods.js';
import type { RolloutContext } from './step.js';

/** A healthy kubelet has looked at its static pods within this time. */
const FIRST_SYNC = 8_000;

/**
 * Restarts the kubelet, and returns only once the pods that it replaces have stopped. Until then they answer as healthy,
 * and the next node's etcd member could be stopped together with this one's.
 */
export async function outlastingOldPods(context: RolloutContext, restart: () => Promise<unknown>): Promise<void> {
  const { config, host, clock } = context;
  const uids =
    config.node.role === 'worker' ? [] : await Promise.all(COMPONENT_NAMES.map((name) => newestPod(context, name)));
  const pods = COMPONENT_NAMES.flatMap((name, index) => (uids[index] ? [{ name, uid: uids[index] }] : []));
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
}
