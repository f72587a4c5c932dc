import { posix } from 'node:path';
import { type SessionOptions, withSession } from '../../engine/session.js';
import { kubeconfigPath } from '../../model/paths.js';

/** The path of the user's kubeconfig: the first file that exists of `$KUBECONFIG`, `~/.kube/config` and admin.conf. */
export function findKubeconfig(options: SessionOptions = {}): Promise<string> {
  return withSession(options, async ({ host }) => {
    const { KUBECONFIG = '', HOME } = (await host.facts()).env;
    const named = KUBECONFIG.split(':').filter(Boolean);
    // A KUBECONFIG that names no file must not quietly lead to another cluster.
    const places = named.length > 0 || !HOME ? named : [posix.join(HOME, '.kube/config')];
    for (const path of places) if (await host.stat(path).catch(() => undefined)) return path;
    return named[0] ?? kubeconfigPath('admin');
  });
}
