// What `kubeletServingCertificates` adds to a run.

import type { V1ConfigMap } from '@kubernetes/client-node';
import { canonicalIp } from '../../../../lib/base/addresses/address.js';
import { parseDestination } from '../../../../lib/base/addresses/destination.js';
import { inPool } from '../../../../lib/base/effects/pool.js';
import { isUnspecifiedAddress } from '../../../../lib/model/config/node-defaults.js';
import { verifiesKubelets } from '../../../../lib/model/hardening/kubelet-ca.js';
import {
  addressRecord,
  addressRecordRef,
  ensureAddressNamespace,
  pinnedIn,
} from '../../../../lib/node/serving/records.js';
import { unverifiedKubelet } from '../../../../lib/node/serving/verify.js';
import { apply } from '../../apply/index.js';
import { run } from '../../run/run.js';
import { withStoredConfig } from '../lead.js';
import { isControlPlane, type Member } from '../member.js';
import type { Pass } from '../pass.js';
import { PREVIEWS_AT_ONCE } from './groups.js';
import { type Plan, protectionsAfter } from './plan.js';
import { internalAddresses } from './problems.js';

/** Tells the approver the addresses that the file knows, before a kubelet can ask for others. */
export async function pinAddresses(pass: Pass, plan: Plan): Promise<void> {
  if (!protectionsAfter(pass.fleet.file, plan).kubeletServingCertificates) return;
  const members = pass.fleet.members.filter((member) => !isControlPlane(member));
  await pass.onCluster(plan.lead, { action: 'addresses' }, async ({ cluster }) => {
    await ensureAddressNamespace(cluster);
    await inPool(PREVIEWS_AT_ONCE, members, async (member) => {
      const addresses = knownAddresses(plan, member);
      const record = addresses.length > 0 ? await cluster.get<V1ConfigMap>(addressRecordRef(member.name)) : undefined;
      const pinned = record ? pinnedIn(record) : [];
      const names = [...addresses, ...pinned.filter((name) => !canonicalIp(name))];
      if (addresses.some((address) => !pinned.includes(address)))
        await cluster.ensure(addressRecord(member.name, names, plan.cluster?.nodes.get(member.name)));
    });
  });
}

/** None where the file does not tell. The first approval then pins them. */
function knownAddresses(plan: Plan, member: Member): string[] {
  const { name, listed, observed, defaultAddress } = member;
  const flags = [
    ...(observed.kubelet.flags ?? []),
    ...(plan.settingsOf(member).node.nodeRegistration?.kubeletExtraArgs ?? []),
  ];
  const [cloud, nodeIp] = ['cloud-provider', 'node-ip'].map(
    (flag) => flags.findLast((one) => one.name === flag)?.value,
  );
  // A cloud gives a node names and addresses of its own choice.
  if (cloud) return [];
  const given = listed.address && !nodeIp?.split(',').includes(listed.address) ? [listed.address] : nodeIp?.split(',');
  if (given)
    return given.some(isUnspecifiedAddress) ? [] : given.flatMap((address) => canonicalIp(address.trim()) ?? []);
  const login = listed.ssh && canonicalIp(parseDestination(listed.ssh).host);
  const isOwn =
    login === defaultAddress && internalAddresses(plan.cluster?.nodes.get(name)).every((address) => address === login);
  return login && isOwn ? [login] : [];
}

/** Once every kubelet has its certificate, a second `apply` has the API servers verify them. */
export async function verifyKubelets(pass: Pass, plan: Plan): Promise<void> {
  const { fleet, ledger, dryRun } = pass;
  const { cluster, lead } = plan;
  if (!cluster || verifiesKubelets(cluster.stored) || !protectionsAfter(fleet.file, plan).kubeletServingCertificates)
    return;
  const reached = fleet.members.map(({ name }) => name).filter((name) => !ledger.failureOf(name));
  if ([...cluster.nodes.keys()].some((name) => !reached.includes(name))) return;
  const controlPlanes = fleet.members.filter(isControlPlane);
  if (dryRun) return void controlPlanes.map(({ name }) => ledger.expect(name, 'verify-kubelets', 'kube-apiserver'));

  await pass.onCluster(lead, { action: 'verify-kubelets' }, async (own) => {
    const context = await withStoredConfig(own);
    await context.host.waitFor({
      what: 'every kubelet to have a serving certificate',
      timeout: context.config.node.timeouts.kubeletHealthCheck,
      interval: 1_000,
      hint: '`tkadm cluster status` says why one was denied.',
      check: async (signal) => (await unverifiedKubelet({ ...context, signal })) ?? true,
    });
  });
  for (const member of controlPlanes)
    await pass.onHost(
      member,
      { action: 'verify-kubelets', title: 'Having the API server verify kubelets' },
      (session) => run(apply, session),
    );
}
