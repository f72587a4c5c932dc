import type { V1Pod } from '@kubernetes/client-node';
import { codeOf, messageOf } from '../../lib/base/errors/error.js';
import { parseDuration } from '../../lib/base/time/duration.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { versionOf } from '../../lib/model/components/pods.js';
import { SYSTEM_NAMESPACE } from '../../lib/model/objects/refs.js';
import { certificateSteps, merged, RESTARTED_FOR_CERTIFICATES } from '../../lib/node/changes/certificates.js';
import { requireReadableData } from '../../lib/node/changes/encryption.js';
import { checkingMembers } from '../../lib/node/changes/etcd-minor.js';
import { manifestSteps, pullMissing } from '../../lib/node/changes/manifests.js';
import { ensureHardeningFiles } from '../../lib/node/credentials/hardening.js';
import { ensureSigners } from '../../lib/node/credentials/signer.js';
import { observeNode } from '../../lib/node/observe/observe.js';
import { clusterOn } from '../../lib/node/observe/settings.js';
import { requireSpareMember } from '../../lib/node/rollout/etcd.js';
import { rollOut } from '../../lib/node/rollout/rollout.js';
import { readClusterConfiguration } from '../../lib/node/stored/cluster-config.js';
import { saveWayBack } from '../../lib/operations/backup/way-back.js';
import { renewedAmong, renewOnNode } from '../../lib/operations/certificates/renew.js';
import { requireStoredKey } from '../../lib/operations/protections/follow.js';
import { readManifest } from '../../lib/ports/files/manifests.js';
import type { UpgradeSettings } from './settings.js';
import { runningComponents } from './versions.js';

const DAY = 86_400_000;
const MIRROR_TIMEOUT = 120_000;

/** Snapshots etcd, renews the certificates and rolls out the new manifests. */
export async function upgradeControlPlane(context: PhaseContext, settings: UpgradeSettings): Promise<void> {
  const { config, cluster } = context;
  const isEtcdNode = config.node.role === 'etcd';
  const stored = clusterOn(await observeNode(context.host), await readClusterConfiguration(cluster));
  if (!isEtcdNode) await requireStoredKey(context, stored);
  const manifests = await manifestSteps(context, stored, settings.etcdUpgrade ? 'release' : 'leave');
  // Renewed certificates restart the API server too.
  const forCertificates = settings.certificateRenewal ? [{ name: 'kube-apiserver', files: [] }] : [];
  await requireReadableData(context, [...manifests, ...forCertificates]);
  await pullMissing(context, manifests);
  if (!isEtcdNode) await ensureHardeningFiles(context);
  await ensureSigners(context);
  if (manifests.some(({ name }) => name === 'etcd')) await requireSpareMember(context);
  if (manifests.length > 0 && config.cluster.etcd.local) await saveWayBack(context, manifests, stored);

  // With nothing to upgrade, a second run on the same day leaves the certificates of the first.
  const within =
    manifests.length > 0 ? undefined : Math.max(0, parseDuration(config.cluster.certificateValidityPeriod) - DAY);
  const renewals = settings.certificateRenewal ? await renewOnNode(context, ['all'], within) : [];
  const renewed = renewedAmong(renewals);
  const steps = merged([...manifests, ...(await certificateSteps(context, RESTARTED_FOR_CERTIFICATES, renewed))]);
  await checkingMembers(context, steps, () => rollOut(context, steps));
  if (!isEtcdNode) await waitUntilSeen(context);
}

/** The next control plane learns from the mirror pods whether it is the last, and so is to upgrade the addons. */
async function waitUntilSeen({ config, host, cluster, report }: PhaseContext): Promise<void> {
  const { name } = config.node;
  const running = await runningComponents(host, cluster, name);
  if (!running.some((other) => other.name === 'kube-apiserver' && other.nodeName !== name)) return;
  const version = versionOf(await readManifest(host, 'kube-apiserver'));
  await cluster
    .waitFor<V1Pod>(
      { apiVersion: 'v1', kind: 'Pod', namespace: SYSTEM_NAMESPACE, name: `kube-apiserver-${name}` },
      {
        what: 'the cluster to show the new API server',
        timeout: MIRROR_TIMEOUT,
        until: (pod) => versionOf(pod) === version || 'the kubelet has not reported it yet',
      },
    )
    .catch((error: unknown) => {
      if (codeOf(error) !== 'timeout') throw error;
      report.warn(messageOf(error), {
        hint: 'After the last control plane, run `tkadm upgrade node phase addon all`.',
      });
    });
}
