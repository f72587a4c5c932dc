// What the file puts into the cluster once its nodes exist.

import { inPool } from '../../../../lib/base/effects/pool.js';
import { resolveTimeouts } from '../../../../lib/model/config/node-defaults.js';
import { kubeconfigPath } from '../../../../lib/model/paths.js';
import { applyManifests } from '../../../../lib/operations/manifests/apply.js';
import { namesOfSet } from '../../../../lib/operations/manifests/record.js';
import { labelNode } from '../../../../lib/operations/nodes/labels.js';
import { bringsNetwork } from '../../../../lib/operations/nodes/network.js';
import { waitUntilReady } from '../../../../lib/operations/nodes/ready.js';
import { run } from '../../run/run.js';
import type { Ledger } from '../ledger.js';
import { isControlPlane, type Member } from '../member.js';
import type { Pass } from '../pass.js';
import { PREVIEWS_AT_ONCE } from './groups.js';
import type { Plan } from './plan.js';

/** The name under which the file's manifests are on record in the cluster. */
const SET = 'inventory';

function reached({ fleet, ledger }: Pass): Member[] {
  return fleet.members.filter(({ name }) => !ledger.failureOf(name));
}

export async function labelNodes(pass: Pass, plan: Plan, preview?: Ledger): Promise<void> {
  const { prune } = plan.options;
  const isNew = (member: Member): boolean => !plan.cluster || plan.toJoin.includes(member);
  const due = reached(pass).filter(
    (member) => !preview || isNew(member) || preview.has(['shown'], 'label', member.name),
  );
  await inPool(PREVIEWS_AT_ONCE, due, async (member) => {
    const { labels } = member.listed;
    const { taints } = plan.settingsOf(member).node.nodeRegistration ?? {};
    if (!labels && !taints && !prune) return;
    await pass.onCluster(plan.lead, { host: member.name, action: 'label' }, (context) =>
      labelNode(context, member.name, { labels, taints, isControlPlane: isControlPlane(member), prune }),
    );
  });
}

export async function applyObjects(pass: Pass, { lead, manifests, options: { prune } }: Plan): Promise<void> {
  if (manifests.length === 0 && !prune) return;
  await pass.onCluster(
    lead,
    { action: 'manifests', title: manifests.length > 0 ? 'Applying the manifests' : undefined },
    async (context) => {
      if (manifests.length > 0 || (await context.cluster.get(namesOfSet(SET).record)))
        await applyManifests(context, { name: SET, manifests, prune });
    },
  );
}

/** Only a pod network makes nodes Ready, so without one among the manifests there may be nothing to wait for. */
export async function awaitNetwork(pass: Pass, { lead, manifests }: Plan): Promise<void> {
  if (pass.dryRun || !bringsNetwork(manifests.map(({ object }) => object))) return;
  const timeout = resolveTimeouts(pass.fleet.file.config.init?.timeouts).kubeletHealthCheck;
  const names = reached(pass).map(({ name }) => name);
  await pass.onCluster(lead, { action: 'ready' }, (context) => waitUntilReady(context, names, { timeout }));
}

export async function runOwnPhases(pass: Pass, { lead, options: { phases = [] } }: Plan): Promise<void> {
  if (phases.length > 0)
    await pass.onHost(lead, { action: 'phases', title: 'Running your phases' }, (session) =>
      run(phases, { ...session, kubeconfig: kubeconfigPath('admin') }),
    );
}
