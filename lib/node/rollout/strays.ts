// The kubelet reads every file among the manifests, whatever its name ends in, and runs only one pod of a name.

import { TkadmError } from '../../base/errors/error.js';
import { parsePod } from '../../model/components/pods.js';
import { SYSTEM_NAMESPACE } from '../../model/objects/refs.js';
import { MANIFESTS_DIRECTORY, manifestPath } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import type { HostPort } from '../../ports/host/port.js';
import { replacesPod } from './step.js';

/** The other files that describe one of these static pods, such as `etcd.yaml.bak`. */
export async function strayManifests(host: HostPort, pods: readonly string[]): Promise<string[]> {
  const strays: string[] = [];
  for (const file of (await host.list(MANIFESTS_DIRECTORY)) ?? []) {
    const path = `${MANIFESTS_DIRECTORY}/${file}`;
    if (file.startsWith('.') || (await host.stat(path))?.type !== 'file') continue;
    const { name = '', namespace } = parsePod(await host.readFile(path))?.metadata ?? {};
    if (namespace === SYSTEM_NAMESPACE && pods.includes(name) && path !== manifestPath(name)) strays.push(path);
  }
  return strays;
}

/** Refuses to change a manifest while the kubelet may go by a copy of the old one. */
export async function refuseStrayManifests(host: HostPort, steps: readonly Step[]): Promise<void> {
  const pods = steps.filter(replacesPod).map(({ name }) => name);
  const strays = pods.length > 0 ? await strayManifests(host, pods) : [];
  if (strays.length === 0) return;
  throw new TkadmError({
    code: 'stray-manifest',
    message: `Nothing was restarted: the kubelet may run ${strays.join(' and ')} in the place of the new manifest`,
    hint: `Move copies out of ${MANIFESTS_DIRECTORY}, wait for the pod to settle, and run the same command again.`,
  });
}
