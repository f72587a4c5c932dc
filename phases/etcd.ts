import type { Phase } from '../lib/engine/phase.js';
import { ensureLocalEtcd } from '../lib/node/etcd/local.js';

/** Starts a new etcd cluster on this node, unless the cluster uses external etcd. */
export const etcd: Phase = {
  name: 'etcd',
  summary: 'Set up etcd',
  rerun: 'verify',
  when: ({ config }) => !config.cluster.etcd.external || 'etcd is external',
  children: [
    {
      name: 'local',
      summary: 'Set up a new etcd cluster with this node as its only member',
      needs: 'host',
      run: (context) => ensureLocalEtcd(context),
    },
  ],
};
