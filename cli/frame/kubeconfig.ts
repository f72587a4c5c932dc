import { posix } from 'node:path';
import { type SessionOptions, withSession } from '../../lib/engine/session.js';
import { kubeconfigPath } from '../../lib/model/paths.js';
import { text } from './flags.js';

export const searchedKubeconfig = text('The credentials for the cluster', {
  default: 'the first that exists of $KUBECONFIG, ~/.kube/config and /etc/kubernetes/admin.conf',
});

/** The kubeconfig of a command that may run on any machine: the flag's, or else the first in the usual places. */
export async function findKubeconfig(flag: string | undefined, session: SessionOptions): Promise<string> {
  if (flag !== undefined) return flag;
  return withSession(session, async ({ host }) => {
    const { KUBECONFIG = '', HOME } = (await host.facts()).env;
    const named = KUBECONFIG.split(':').filter(Boolean);
    // A KUBECONFIG that names no file must not quietly lead to another cluster.
    const places = named.length > 0 || !HOME ? named : [posix.join(HOME, '.kube/config')];
    for (const path of places) if (await host.stat(path).catch(() => undefined)) return path;
    return named[0] ?? kubeconfigPath('admin');
  });
}
