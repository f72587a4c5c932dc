import type { PhaseContext } from '../../engine/phase.js';
import { etcdComponent, type InitialMember } from '../../model/components/etcd.js';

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
