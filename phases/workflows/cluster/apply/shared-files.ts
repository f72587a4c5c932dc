// What a new control plane needs from one that exists: the cluster's keys, and the files that its flags name.

import { TkadmError } from '../../../../lib/base/errors/error.js';
import { type Context, type SessionOptions, withSession } from '../../../../lib/engine/session.js';
import { KUBECONFIGS } from '../../../../lib/model/catalogs/kubeconfigs.js';
import { sharedFiles } from '../../../../lib/model/catalogs/shared.js';
import { hostVolumes } from '../../../../lib/model/components/pods.js';
import { kubeconfigPath } from '../../../../lib/model/paths.js';
import { agree } from '../../../../lib/node/join/shared-files.js';
import { observeNode } from '../../../../lib/node/observe/observe.js';
import { readClusterConfiguration } from '../../../../lib/node/stored/cluster-config.js';
import { neededFiles } from '../../../../lib/operations/archive/needed-files.js';
import { pkiFiles } from '../../../../lib/operations/backup/catalog.js';

export interface CopiedFile {
  readonly path: string;
  readonly mode: number;
  /** Nothing for a folder. */
  readonly content: Buffer | undefined;
  /** Whether a file that is there already may stay. */
  accepts(own: string): boolean;
}

export async function readSharedFiles({ host, cluster, report }: Context): Promise<CopiedFile[]> {
  const stored = await readClusterConfiguration(cluster);
  const pods = [...(await observeNode(host)).manifests.values()];
  // Each control plane makes these for itself, unless they are among the shared ones.
  const own = [...pkiFiles(stored), ...KUBECONFIGS.map(({ name }) => kubeconfigPath(name))];
  // A socket, such as a KMS plugin's, is for join's preflight to miss.
  const quiet = { ...report, warn: () => {} };
  const named = (await Promise.all(pods.map((pod) => neededFiles(host, pod, quiet)))).flat();
  const mounted = pods
    .flatMap(hostVolumes)
    .flatMap(({ path, type }) => (type === 'Directory' || type === 'File' ? [path] : []));
  const others = [...new Set([...mounted, ...named])].filter((path) => !own.includes(path));
  const wanted = [
    ...others.map((path) => ({ path, name: path, mayDiffer: true })),
    ...sharedFiles(stored).filter(({ path }) => path),
  ];
  const files = await Promise.all(
    wanted.map(async (file): Promise<CopiedFile[]> => {
      const stat = await host.stat(file.path);
      const content = stat?.type === 'file' ? await host.readFile(file.path) : undefined;
      const accepts = (text: string): boolean => agree({}, file, text, `${content}`);
      return stat && (content || stat.type === 'directory')
        ? [{ path: file.path, mode: stat.mode & 0o777, content, accepts }]
        : [];
    }),
  );
  return files.flat();
}

/** It replaces no file, and writes none if the host has another cluster's key. */
export function writeSharedFiles(options: SessionOptions, files: readonly CopiedFile[]): Promise<void> {
  return withSession(options, async ({ host }) => {
    const present = await Promise.all(files.map(({ path, content }) => content && host.readText(path)));
    const other = files.find(({ accepts }, index) => present[index] !== undefined && !accepts(present[index]));
    if (other) {
      const message = `${other.path} is not the one that the other control planes have`;
      throw new TkadmError({ code: 'other-ca', message, hint: 'Move it away, and run the same command again.' });
    }
    for (const { path, mode, content } of files) {
      if (content) await host.ensureFile({ path, content, mode, policy: 'create', secret: true });
      else await host.ensureDirectory({ path, mode });
    }
  });
}
