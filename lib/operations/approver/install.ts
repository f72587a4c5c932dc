import { TkadmError } from '../../base/errors/error.js';
import { contextFor, type SessionOptions, withSession } from '../../engine/session.js';
import type { Protections } from '../../model/config/config.js';
import { readNodeConfig } from '../../node/observe/given-config.js';
import { observeNode } from '../../node/observe/observe.js';
import { dropPasswords, requirePasswords } from '../../node/passwords/rights.js';
import { readProtections, storeProtections } from '../../node/stored/protections.js';
import { type ControlPlaneNode, ensureApprover, removeApprover } from './service.js';

/**
 * Makes the cluster and this control plane as the `nodePasswords` setting says: the given one, or else the cluster's.
 * Returns the settings that hold. It changes nothing where that setting has never been made.
 */
export async function ensureNodePasswords(context: ControlPlaneNode): Promise<Protections> {
  const { config, host, cluster } = context;
  const protections = await readProtections(cluster, { given: config.given.tkadm });
  if (protections.nodePasswords === undefined) return protections;
  await storeProtections(cluster, { nodePasswords: protections.nodePasswords });
  if (!protections.nodePasswords) {
    await dropPasswords(cluster);
    if (!config.node.isElsewhere) await removeApprover(host);
    return protections;
  }
  await requirePasswords(cluster);
  if (!config.node.isElsewhere) await ensureApprover(context);
  return protections;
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
    if (!(await readProtections(cluster)).nodePasswords) {
      const hint = 'Set `nodePasswords: true` in a TkadmConfiguration, and run `tkadm apply --config FILE`.';
      throw new TkadmError({ code: 'invalid-usage', message: 'This cluster does not use node passwords', hint });
    }
    const config = await readNodeConfig(session, observed);
    await requirePasswords(cluster);
    await ensureApprover(contextFor(session, config));
  });
}
