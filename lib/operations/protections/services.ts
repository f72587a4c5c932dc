// The settings that bring a service of tkadm's to a node: the approver, and the timer that renews certificates.

import { TkadmError } from '../../base/errors/error.js';
import { contextFor, type SessionOptions, withSession } from '../../engine/session.js';
import type { Protections } from '../../model/config/config.js';
import type { ResolvedNode } from '../../model/config/resolved.js';
import { readNodeConfig } from '../../node/observe/given-config.js';
import { observeNode } from '../../node/observe/observe.js';
import { registerPassword } from '../../node/passwords/claim.js';
import { APPROVER_TOKEN, dropPasswords, requirePasswords } from '../../node/passwords/rights.js';
import { allowServingApproval, forbidServingApproval } from '../../node/serving/rights.js';
import { readProtections, servicesOf, storeProtections } from '../../node/stored/protections.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import type { HostPort } from '../../ports/host/port.js';
import { type ControlPlaneNode, ensureApprover, removeApprover } from '../approver/service.js';
import { ensureRenewalTimer, removeRenewalTimer } from '../certificates/timer.js';

export function needsApprover({ nodePasswords, kubeletServingCertificates }: Protections): boolean {
  return Boolean(nodePasswords || kubeletServingCertificates);
}

/** Whether a node of this role gets a service that runs tkadm. */
export function needsTkadm(settings: Protections, role: ResolvedNode['role']): boolean {
  return (
    (role === 'control-plane' && needsApprover(settings)) || (role !== 'worker' && settings.renewCertificates === true)
  );
}

/**
 * Makes the cluster and this control plane as the settings say: the given ones, or else the cluster's. Returns the
 * settings that hold. It changes nothing where none of them has ever been made.
 */
export async function ensureServices(context: ControlPlaneNode): Promise<Protections> {
  const { config, host, cluster } = context;
  const protections = await readProtections(cluster, { given: config.given.tkadm });
  const services = servicesOf(protections);
  if (Object.keys(services).length === 0) return protections;
  await storeProtections(cluster, services);
  await ensureRights(cluster, services);
  if (config.node.isElsewhere) return protections;
  await removeUnwantedServices(host, services);
  await installServices(context, services);
  return protections;
}

/** The same for `apply` and upgrades, on any node. */
export async function followServices(context: ControlPlaneNode): Promise<void> {
  const { config, host, cluster } = context;
  if (config.node.role !== 'etcd') {
    if (Object.keys(servicesOf(config.given.tkadm)).length > 0) await ensureServices(context);
    return;
  }
  const { renewCertificates } = await readProtections(cluster, { mayBeForbidden: true });
  if (renewCertificates !== undefined)
    await (renewCertificates ? ensureRenewalTimer(context) : removeRenewalTimer(host));
}

async function ensureRights(cluster: ClusterPort, settings: Protections): Promise<void> {
  const { nodePasswords, kubeletServingCertificates } = settings;
  if (nodePasswords !== undefined) await (nodePasswords ? requirePasswords : dropPasswords)(cluster);
  if (kubeletServingCertificates !== undefined)
    await (kubeletServingCertificates ? allowServingApproval : forbidServingApproval)(cluster);
  if (!needsApprover(settings)) await cluster.remove(APPROVER_TOKEN);
}

/** On a control plane of a cluster that has the rights for them. */
export async function installServices(context: ControlPlaneNode, settings: Protections): Promise<void> {
  if (!needsTkadm(settings, 'control-plane') || !(await observeNode(context.host)).manifests.has('kube-apiserver'))
    return;
  if (settings.nodePasswords) await registerPassword(context);
  if (needsApprover(settings)) await ensureApprover(context);
  if (settings.renewCertificates) await ensureRenewalTimer(context);
}

export async function removeUnwantedServices(host: HostPort, settings: Protections): Promise<void> {
  if (!needsApprover(settings)) await removeApprover(host);
  if (!settings.renewCertificates) await removeRenewalTimer(host);
}

/** Installs the approver on this control plane again: after tkadm has moved, or if kubeadm joined the node. */
export function installApprover(options: SessionOptions = {}): Promise<void> {
  return withSession(options, async (session) => {
    const { host, cluster } = session;
    const observed = await observeNode(host);
    if (!observed.manifests.has('kube-apiserver')) {
      const hint = 'Run this on a control plane.';
      throw new TkadmError({ code: 'not-a-control-plane', message: 'This node has no API server', hint });
    }
    await session.lock();
    const { nodePasswords, kubeletServingCertificates } = await readProtections(cluster);
    const settings = { nodePasswords, kubeletServingCertificates };
    if (!needsApprover(settings)) {
      const hint =
        'Set `nodePasswords` or `kubeletServingCertificates` in a TkadmConfiguration, and run `tkadm apply --config FILE`.';
      throw new TkadmError({
        code: 'invalid-usage',
        message: 'This cluster does not use node passwords or serving certificates',
        hint,
      });
    }
    await ensureRights(cluster, settings);
    await installServices(contextFor(session, await readNodeConfig(session, observed)), settings);
  });
}
