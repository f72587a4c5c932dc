import { posix } from 'node:path';
import { together } from '../../lib/base/effects/together.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import type { PrepareContext, Prepared } from '../../lib/engine/workflow.js';
import { resolveReset } from '../../lib/model/documents/maintenance.js';
import { resolveConfig } from '../../lib/model/documents/value.js';
import { KUBELET_DIRECTORY, KUBERNETES_DIRECTORY } from '../../lib/model/paths.js';
import type { HostPort } from '../../lib/ports/host/port.js';
import { SERVERS } from '../../lib/ports/processes/executor.js';
import {
  PLANE_FILE,
  PROCESSES_DIRECTORY,
  readPlane,
  recordedNames,
  requireStateDirectory,
} from '../../lib/ports/processes/record.js';

/** The record says all that there is to undo, so the config is one of defaults. */
export async function prepareProcessReset({ given, host }: PrepareContext): Promise<Prepared> {
  await requireStateDirectory(host);
  const config = resolveConfig({ hostname: 'localhost', address: '127.0.0.1' });
  return { config: { ...config, given: { reset: resolveReset(given).reset } } };
}

/** Stops the recorded processes and deletes their files. What else is in the state directory stays. */
export async function cleanUpProcesses({ host, executor, report }: PhaseContext): Promise<void> {
  const plane = await readPlane(host);
  const names = await recordedNames(host);
  if (!plane && names.length === 0) return report.info(`There is no control plane in ${host.locate('/')}`);
  // Clients go before their servers, since the API server waits for its watches to end, and for etcd.
  await together(names.filter((name) => !SERVERS.includes(name)).map((name) => executor.remove(name)));
  for (const name of SERVERS.toReversed()) await executor.remove(name);
  const folders = [KUBERNETES_DIRECTORY, KUBELET_DIRECTORY, PROCESSES_DIRECTORY, ...(plane?.folders ?? [])];
  for (const folder of folders) await removeWithEmptyParents(host, posix.resolve('/', folder));
  await host.remove(PLANE_FILE);
}

async function removeWithEmptyParents(host: HostPort, path: string): Promise<void> {
  if (path === '/') return;
  const parent = posix.dirname(path);
  // It fails on a link that leads out of the state directory.
  await host.realPath(parent);
  await host.remove(path);
  if ((await host.list(parent))?.length === 0) await removeWithEmptyParents(host, parent);
}
