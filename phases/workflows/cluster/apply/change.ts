// Bringing the nodes that exist in line with the file, at the version that they have.

import { inPool } from '../../../../lib/base/effects/pool.js';
import { codeOf } from '../../../../lib/base/errors/error.js';
import type { Config } from '../../../../lib/model/config/config.js';
import { argValue } from '../../../../lib/model/config/derived.js';
import { apply } from '../../apply/index.js';
import { run } from '../../run/run.js';
import type { Ledger } from '../ledger.js';
import { isControlPlane, type Member } from '../member.js';
import type { Pass } from '../pass.js';
import { batchSizeOf, nodesOf, PREVIEWS_AT_ONCE } from './groups.js';
import { sharedDocuments, withNodeIp } from './host-settings.js';
import type { Plan } from './plan.js';
import { internalAddresses } from './problems.js';
import { provideTkadm } from './programs.js';

/**
 * The first control plane stores the new config, and the other nodes follow it.
 * @param preview what the dry pass found, in the real one
 */
export async function changeNodes(pass: Pass, plan: Plan, version: string, preview?: Ledger): Promise<void> {
  // Records alone are no reason to touch a cluster, but an upgrade goes by the patches in them.
  if (preview && !preview.has(['shown', 'marks'], 'change') && plan.toUpgrade.length === 0) return;
  const { controlPlanes, etcdNodes, workers } = nodesOf(pass, plan);
  const isDue = ({ name }: Member): boolean => preview?.has(['shown', 'marks', 'records'], 'change', name) ?? true;
  const change = (member: Member): Promise<void> =>
    pass.onHost(member, { action: 'change', title: 'Applying the config' }, async (session) => {
      await provideTkadm(pass, plan, member, session);
      const { prune, workflows } = plan.options;
      await run(workflows?.apply ?? apply, { ...session, prune, config: configFor(pass, plan, member, version) });
    });

  const [first, ...others] = [...controlPlanes, ...etcdNodes].filter(isDue);
  if (first) await change(first);
  if (pass.dryRun)
    return void (await inPool(PREVIEWS_AT_ONCE, [...others, ...workers], (member) =>
      pass.tolerating(member, () => change(member)),
    ));
  await inPool(1, others, change);
  await inPool(batchSizeOf(plan, workers), workers.filter(isDue), (member) =>
    change(member).catch((failure: unknown) => {
      // A change that one worker had to put back would most likely fail on all.
      if (codeOf(failure) !== 'host-unreachable') throw failure;
      return pass.tolerating(member, () => Promise.reject(failure));
    }),
  );
}

function configFor({ fleet: { file } }: Pass, plan: Plan, member: Member, kubernetesVersion: string): Config {
  const { prune } = plan.options;
  const { node, patches } = withNodeIp(plan.settingsOf(member), nodeIpOf(plan, member));
  const { kubeletExtraArgs = [], taints, criSocket, ...registration } = node.nodeRegistration ?? {};
  const nodeRegistration = {
    ...registration,
    kubeletExtraArgs: prune || kubeletExtraArgs.length > 0 ? kubeletExtraArgs : undefined,
  };
  const given = prune || patches.length > 0 ? patches : undefined;
  if (!isControlPlane(member)) return { init: { ...node, nodeRegistration }, tkadm: given && { patches: given } };
  const shared = sharedDocuments(file.config, given);
  return {
    ...shared,
    cluster: shared.cluster && { ...shared.cluster, kubernetesVersion },
    init: { ...node, nodeRegistration, skipPhases: file.config.init?.skipPhases },
  };
}

/** A control plane's `address` is its API server's, so its Node may have another. A flag that gives it is kept all the same. */
function nodeIpOf({ cluster }: Plan, member: Member): string | undefined {
  const { address } = member.listed;
  if (address === argValue(member.observed.kubelet.flags, 'node-ip')) return address;
  const isMoved =
    address && !isControlPlane(member) && !internalAddresses(cluster?.nodes.get(member.name)).includes(address);
  return isMoved ? address : undefined;
}
