import type { Phase, PhaseContext } from '../lib/engine/phase.js';
import { etcdComponent, type InitialMember } from '../lib/model/components/etcd.js';

/** Runs this node's etcd member, as the founder of a cluster or among the given members. */
export async function ensureLocalEtcd(
  { config, host, executor }: PhaseContext,
  members?: readonly InitialMember[],
): Promise<void> {
  const component = etcdComponent(config, members);
  const { local } = config.cluster.etcd;
  // Left to the kubelet, the folder would be readable by everyone.
  if (local) await host.ensureDirectory({ path: local.dataDir, mode: 0o700 });
  await executor.ensure(component);
}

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
      run: (context) => ensureLocalEtcd(context),
    },
  ],
};
