import type { V1ClusterRole } from '@kubernetes/client-node';
import { together } from '../../lib/base/effects/together.js';
import type { Phase } from '../../lib/engine/phase.js';
import { clusterRoleBinding, group, RBAC_VERSION } from '../../lib/model/objects/rbac.js';
import { hasEtcdNodes, withRole } from '../../lib/model/plan/nodes.js';
import { ensureRenewalTimer } from '../../lib/operations/certificates/timer.js';
import { ensureServices, needsTkadm } from '../../lib/operations/protections/services.js';

const ETCD_NODES = 'tkadm:etcd-nodes';
export const ETCD_NODES_GROUP = `system:bootstrappers:${ETCD_NODES}`;

/** A kubelet may not give its Node a role, so the etcd nodes' token may, for their names alone. */
export const etcdNodeRights: Phase = {
  name: 'etcd-node-rights',
  summary: 'Let the etcd nodes label themselves',
  rerun: 'skip',
  when: ({ config }) => hasEtcdNodes(config.given) || 'the plan has no etcd nodes',
  async run({ config, cluster }): Promise<void> {
    const resourceNames = withRole(config.given.plan?.nodes, 'etcd').map(({ name }) => name);
    const role: V1ClusterRole = {
      apiVersion: RBAC_VERSION,
      kind: 'ClusterRole',
      metadata: { name: ETCD_NODES },
      rules: [{ apiGroups: [''], resources: ['nodes'], resourceNames, verbs: ['get', 'list', 'watch', 'patch'] }],
    };
    const binding = clusterRoleBinding(ETCD_NODES, ETCD_NODES, [group(ETCD_NODES_GROUP)]);
    await together([cluster.ensure(role), cluster.ensure(binding)]);
  },
};

export const approver: Phase = {
  name: 'approver',
  summary: 'Install the approver and the renewal timer',
  rerun: 'skip',
  when: ({ config }) => needsTkadm(config.given.tkadm ?? {}, 'control-plane') || 'the cluster uses neither',
  run: async (context) => void (await ensureServices(context)),
};

export const renewalTimer: Phase = {
  name: 'renewal-timer',
  summary: 'Install the timer that renews certificates',
  rerun: 'skip',
  run: ensureRenewalTimer,
};
