// Having a control plane use its renewed certificates, also after the old ones have expired.

import { parseDuration } from '../../base/time/duration.js';
import { CLUSTER_CA } from '../../model/catalogs/certificates.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import { amended, presenting } from '../../model/kubeconfig/client.js';
import { kubeconfigPath } from '../../model/paths.js';
import { reissueCertificate } from '../../model/pki/issue.js';
import { encodeKey } from '../../model/pki/keys.js';
import { expiryOf } from '../../model/pki/verify.js';
import type { Step } from '../../model/steps.js';
import { certificateSteps } from '../../node/changes/certificates.js';
import { kubeletCertificate } from '../../node/kubelet/certificate.js';
import { containersOf } from '../../node/rollout/containers.js';
import { stopGently } from '../../node/rollout/end-pods.js';
import { quorumNeedsThisNode } from '../../node/rollout/etcd.js';
import { rollOut, settleRollout } from '../../node/rollout/rollout.js';
import type { RolloutContext } from '../../node/rollout/step.js';
import { readStored, writeKubeconfig } from '../../ports/files/kubeconfigs.js';
import { existingAuthority, type NodeContext } from './node.js';
import { keyLike } from './renewable.js';

type Context = NodeContext & RolloutContext;

/** Restarts what runs with an older certificate than the one on disk, and returns its names. */
export async function restartForCertificates(context: Context, renewed: readonly string[]): Promise<string[]> {
  const { host } = context;
  await settleRollout(context);
  // A kubelet that has exited for want of a certificate stays down for a while after it has one.
  const isKubeletDown = (await renewExpiredKubelet(context)) || (await host.services.status('kubelet'))?.failed;
  const kubelet = await rollOut(context, isKubeletDown ? [{ name: 'kubelet', files: [] }] : []);
  return [...kubelet, ...(await restartPods(context, await certificateSteps(context, COMPONENT_NAMES, renewed)))];
}

async function restartPods(context: Context, pods: readonly Step[]): Promise<string[]> {
  const { etcd, report } = context;
  const others = pods.filter(({ name }) => name !== 'etcd');
  if (others.length === pods.length) return rollOut(context, pods);
  const health = await etcd.health().catch(() => undefined);
  if (health && !health.hasQuorum && health.members.length > 1) {
    const hint = 'If their certificates have expired too, run the same command on the other control planes.';
    report.warn('Too few etcd members answer, so what is restarted here is not waited for', { hint });
    for (const { name } of others) await stopGently(context, await containersOf(context, name));
    return others.map(({ name }) => name);
  }
  if (health && !(await quorumNeedsThisNode(context, health))) return rollOut(context, pods);
  const why = health ? 'its quorum depends on this member' : 'it cannot be asked whether its quorum would last';
  report.warn(`etcd is not restarted, since ${why}`, {
    hint: 'It shows its new certificates to each new connection all the same.',
  });
  return rollOut(context, others);
}

/** A kubelet renews its own certificate, but needs a valid one to ask with. */
async function renewExpiredKubelet(context: Context): Promise<boolean> {
  const { config, host, clock, report } = context;
  // It has no key to sign with, and may have no certificate yet.
  if (config.node.role === 'etcd') return false;
  const [stored, certificate] = [await readStored(host, kubeconfigPath('kubelet')), await kubeletCertificate(host)];
  if (!stored || !certificate || expiryOf(certificate) > clock.now()) return false;
  const { signer } = await existingAuthority(context, CLUSTER_CA);
  if (!signer) {
    report.warn("The kubelet's certificate has expired, and its CA is external", {
      hint: `Have the CA sign a new one for ${stored.path}.`,
    });
    return false;
  }
  const key = await keyLike(certificate, context);
  const lifetime = parseDuration(config.cluster.certificateValidityPeriod);
  const renewed = reissueCertificate(certificate, signer, { key, now: clock.now(), lifetime });
  const { 'client-certificate': path, 'client-key': keyPath } = stored.entry.user;
  if (path && path === keyPath)
    await host.ensureFile({ path, content: renewed.toString() + encodeKey(key), mode: 0o600, secret: true });
  else {
    const user = { ...presenting(key, renewed), 'client-certificate': undefined, 'client-key': undefined };
    await writeKubeconfig(host, stored.path, amended(stored, { user }));
  }
  return true;
}
