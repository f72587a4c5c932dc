import { createHash } from 'node:crypto';
import type { RunRequest } from '../../engine/phase.js';
import { filesUnder } from '../../ports/files/patches.js';
import type { HostPort } from '../../ports/host/port.js';

/** Equal for two runs of the same command with the same config and patches. It needs no API server. */
export async function digestOf({ inputs }: HostPort, { workflow, given, options }: RunRequest): Promise<string> {
  const asked = [workflow.name, { ...given, source: undefined }, options.prune === true];
  const digest = createHash('sha256').update(JSON.stringify(asked));
  const documents = [given.init, given.join, given.upgrade?.apply, given.upgrade?.node];
  for (const folder of documents.flatMap((document) => document?.patches?.directory || [])) {
    if ((await inputs.stat(folder))?.type !== 'directory') continue;
    for (const path of await filesUnder(inputs, folder))
      digest.update(JSON.stringify([path, await inputs.readText(path)]));
  }
  return digest.digest('hex');
}
