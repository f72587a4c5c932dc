import type { Phase } from '../lib/engine/phase.js';
import { ADMIN_GROUP } from '../lib/model/catalogs/certificates.js';
import { clusterRoleBinding, group } from '../lib/model/objects/rbac.js';
import { kubeconfigPath } from '../lib/model/paths.js';

/** admin.conf has its rights from a binding, which only super-admin.conf can make. */
export function adminRights(server: string | undefined): Phase {
  return {
    name: 'admin-rights',
    summary: 'Give admin.conf its rights',
    async run({ host, cluster, options }): Promise<void> {
      const kubeconfig = kubeconfigPath('super-admin', options.kubeconfigDirectory);
      if (!(await host.stat(kubeconfig))) return;
      const binding = clusterRoleBinding(ADMIN_GROUP, 'cluster-admin', [group(ADMIN_GROUP)]);
      await cluster.using({ kubeconfig, server }).ensure(binding, { policy: 'create' });
    },
  };
}
