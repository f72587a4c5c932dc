import { ETCD_CLIENT, ETCD_MEMBER_LEAVES, isInUse } from '../../model/catalogs/certificates.js';
import { readPlanRecord } from '../../node/store/plan.js';
import type { NodeContext } from './node.js';
import { type Renewable, renewables } from './renewable.js';

/** The certificates that this node is meant to have. */
export async function renewablesInUse({ config, host }: Pick<NodeContext, 'config' | 'host'>): Promise<Renewable[]> {
  const all = renewables();
  if (config.node.role === 'etcd') return all.filter(({ name }) => ETCD_MEMBER_LEAVES.some((own) => own.name === name));
  // A plan's etcd nodes are external to a control plane, but it has their CA and signs its own certificate for them.
  const signsForEtcd = config.cluster.etcd.external && (await readPlanRecord(host).catch(() => undefined));
  return all.filter(
    ({ name, authority }) => isInUse(authority, config.cluster) || (signsForEtcd && name === ETCD_CLIENT.name),
  );
}
