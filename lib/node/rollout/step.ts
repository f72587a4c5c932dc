import type { PhaseContext } from '../../engine/phase.js';
import { parsePod } from '../../model/components/pods.js';
import { mainContainer } from '../../model/objects/containers.js';
import { manifestPath } from '../../model/paths.js';
import type { FileChange, Step } from '../../model/steps.js';
import type { EtcdPort } from '../../ports/etcd/port.js';
import type { HostPort } from '../../ports/host/port.js';

export interface RolloutContext
  extends Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'report' | 'clock' | 'signal'> {
  readonly etcd: Pick<EtcdPort, 'health' | 'notes'>;
  readonly options?: Pick<PhaseContext['options'], 'hasTurn'>;
  /** Absent outside a workflow. */
  readonly request?: PhaseContext['request'];
}

/** The files that `write` would change through the host that it is given. None is changed. */
export async function stage(host: HostPort, write: (staging: HostPort) => Promise<unknown>): Promise<FileChange[]> {
  const changes: FileChange[] = [];
  await write({
    ...host,
    async ensureFile({ path, content, mode, secret }): Promise<boolean> {
      const after = Buffer.from(typeof content === 'function' ? await content() : content).toString();
      const before = await host.readText(path);
      if (before !== after) changes.push({ path, before, after, mode, secret });
      return before !== after;
    },
  });
  return changes;
}

export async function writeChanges(host: HostPort, files: readonly FileChange[]): Promise<void> {
  for (const { path, after, mode, secret } of files) {
    if (after === undefined) await host.remove(path);
    else await host.ensureFile({ path, content: after, mode, directoryMode: 0o700, secret });
  }
}

/** The step that undoes this one. */
export function reversed({ name, files }: Step): Step {
  return { name, files: files.map((file) => ({ ...file, before: file.after, after: file.before })) };
}

/** Whether the kubelet is to make another pod, rather than another container in the same one. */
export function replacesPod({ name, files }: Step): boolean {
  return files.some(({ path }) => path === manifestPath(name));
}

/** Whether the new manifest has another image, in which case the old pod cannot match it. */
export function changesImage({ name, files }: Step): boolean {
  const imageIn = (text = ''): string | undefined => mainContainer(parsePod(Buffer.from(text)))?.image;
  return files.some(({ path, before, after }) => path === manifestPath(name) && imageIn(before) !== imageIn(after));
}
