import { stopwatch } from '../../base/time/clock.js';
import { MANIFESTS_DIRECTORY, manifestPath } from '../../model/paths.js';
import type { HostPort } from '../../ports/host/port.js';
import { hasPod } from './containers.js';
import type { RolloutContext } from './step.js';

/** After a pod's sandbox has stopped, the kubelet needs about this long to be done with it. */
const CLEANING_UP = 1_000;

/**
 * When a manifest changes while its old pod still exists, the kubelet delays the new pod by ten seconds. Call the
 * returned check during the wait. Once the old pod is gone, it moves the manifest away and back, which ends the delay.
 */
export function createReminder(context: RolloutContext, name: string): () => Promise<void> {
  const { host, clock } = context;
  let goneFor: (() => number) | undefined;
  let isDone = false;
  return async () => {
    if (isDone) return;
    goneFor = (await hasPod(context, name)) ? undefined : (goneFor ?? stopwatch(clock));
    if (!goneFor || goneFor() < CLEANING_UP) return;
    isDone = true;
    // The kubelet ignores names that start with a dot. If tkadm is killed between the moves, the journal has the manifest.
    const [path, hidden] = [manifestPath(name), asidePath(name)];
    await host.notes.move({ from: path, to: hidden });
    await host.notes.move({ from: hidden, to: path });
  };
}

/** Removes the copy that a kill between the two moves has left, once the manifest is back. */
export async function removeManifestAside(host: HostPort, name: string): Promise<void> {
  if (await host.stat(manifestPath(name))) await host.notes.remove(asidePath(name));
}

function asidePath(name: string): string {
  return `${MANIFESTS_DIRECTORY}/.${name}.tkadm-aside`;
}
