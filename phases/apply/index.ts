import { isDeepStrictEqual } from 'node:util';
import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { componentsFor } from '../../lib/model/components/catalog.js';
import type { Step } from '../../lib/model/steps.js';
import { certificateSteps, merged, RESTARTED_FOR_CERTIFICATES } from '../../lib/node/changes/certificates.js';
import { requireReadableData } from '../../lib/node/changes/encryption.js';
import { checkingMembers } from '../../lib/node/changes/etcd-minor.js';
import { storedKubeletConfig } from '../../lib/node/changes/kubelet.js';
import { manifestSteps, pullMissing } from '../../lib/node/changes/manifests.js';
import { ensureSigners } from '../../lib/node/credentials/signer.js';
import { differingKeys } from '../../lib/node/desired/meaning.js';
import { recordChange } from '../../lib/node/history/record-change.js';
import { requireSpareMember } from '../../lib/node/rollout/etcd.js';
import { rollOut } from '../../lib/node/rollout/rollout.js';
import { readClusterConfiguration } from '../../lib/node/stored/cluster-config.js';
import { recordEncryptionKey } from '../../lib/node/stored/key-record.js';
import { noteChange, noteFollowed } from '../../lib/node/stored/pending.js';
import { readProtections, servicesOf, storeProtections } from '../../lib/node/stored/protections.js';
import { saveWayBack } from '../../lib/operations/backup/way-back.js';
import { prepareHardening, requireStoredKey } from '../../lib/operations/protections/follow.js';
import { followServices } from '../../lib/operations/protections/services.js';
import { ADDONS } from '../addon/running.js';
import { onControlPlane } from '../on-control-plane.js';
import { storeClusterConfig } from '../upload-config.js';
import { addonChange } from './addons.js';
import { reissueSteps } from './certificates.js';
import { publishCa } from './cluster-info.js';
import { followEndpoint } from './endpoint.js';
import { givenKubeletFlags } from './given.js';
import { kubeletSteps } from './kubelet.js';
import { retireOldValues } from './retire.js';

async function componentSteps(context: PhaseContext): Promise<Step[]> {
  if (componentsFor(context.config).length === 0) return [];
  const isControlPlane = onControlPlane(context) === true;
  // Only a control plane is given another config than the stored one.
  const stored = isControlPlane ? await readClusterConfiguration(context.cluster) : context.config.cluster;
  if (isControlPlane) await requireStoredKey(context, stored);
  const manifests = await manifestSteps(context, stored, 'same', context.options);
  await ensureSigners(context);
  const steps = [
    ...manifests,
    ...(await reissueSteps(context)),
    ...(await certificateSteps(context, RESTARTED_FOR_CERTIFICATES)),
  ];
  await requireReadableData(context, steps);
  await pullMissing(context, manifests);
  if (isControlPlane) await prepareHardening(context, stored);
  if (steps.some(({ name }) => name === 'etcd')) {
    await requireSpareMember(context);
    await saveWayBack(context, steps, stored);
  }
  return steps;
}

const node: Phase = {
  name: 'node',
  summary: "Change this node's files, and restart what reads them",
  async run(context): Promise<void> {
    const steps = merged([...(await kubeletSteps(context)), ...(await componentSteps(context))]);
    await checkingMembers(context, steps, () => rollOut(context, steps));
  },
};

const endpoint: Phase = {
  name: 'endpoint',
  summary: 'Point the kubeconfigs at the control-plane endpoint',
  when: ({ config }) => config.cluster.controlPlaneEndpoint !== undefined || 'the cluster has none',
  run: followEndpoint,
};

const addon: Phase = {
  name: 'addon',
  summary: 'Bring the addons in line',
  when: onControlPlane,
  children: ADDONS.map(addonChange),
};

const uploadConfig: Phase = {
  name: 'upload-config',
  summary: 'Store the configuration, and note which nodes have yet to follow it',
  when: onControlPlane,
  async run(context): Promise<void> {
    const { config, cluster, clock } = context;
    const stored = {
      cluster: await readClusterConfiguration(cluster),
      kubelet: config.given.kubelet && (await storedKubeletConfig(context)),
    };
    const fields = differingKeys({ ...stored.cluster }, { ...config.cluster });
    const kubelet = stored.kubelet ? differingKeys(stored.kubelet, kubeletConfig.resolve(config)) : [];
    const { tkadm } = config.given;
    const services = servicesOf(tkadm);
    const isSameServices =
      Object.keys(services).length === 0 || isDeepStrictEqual(services, servicesOf(await readProtections(cluster)));
    // The note comes first: once the config is stored, a second run could not tell that it had changed.
    if (kubelet.length > 0 || fields.includes('controlPlaneEndpoint'))
      await noteChange(cluster, 'all nodes', clock.now());
    else if (!isSameServices || fields.some((field) => field !== 'dns' && field !== 'proxy'))
      await noteChange(cluster, 'control planes', clock.now());
    await retireOldValues(context, stored);
    if (kubelet.length > 0) await cluster.ensure(kubeletConfig.configMap(config));
    await (fields.length > 0 ? storeClusterConfig(context) : storeProtections(cluster, tkadm));
    // It may have been rotated by hand, with no change to the config.
    await recordEncryptionKey(context);
    await followServices(context);
  },
};

const record: Phase = {
  name: 'record',
  summary: "Update this node's records",
  async run(context): Promise<void> {
    const { given, node } = context.config;
    if (node.role === 'etcd') await followServices(context);
    await recordChange(context, { ...given, kubeletExtraArgs: givenKubeletFlags(given) });
    await noteFollowed(context.cluster, node.name);
  },
};

export const APPLY_PHASES: readonly Phase[] = [node, endpoint, publishCa, addon, uploadConfig, record];
