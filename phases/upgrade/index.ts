import { kubeProxyConfig } from '../../componentconfigs/kube-proxy.js';
import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import { together } from '../../lib/base/effects/together.js';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { bootstrapRights } from '../../lib/model/bootstrap/rights.js';
import { componentsFor } from '../../lib/model/components/catalog.js';
import { comparedKubelet, kubeletChanges } from '../../lib/node/changes/kubelet.js';
import { ensureKubeletClientRights } from '../../lib/node/credentials/kubelet-client.js';
import { recordChange } from '../../lib/node/history/record-change.js';
import { recordCriSocket } from '../../lib/node/kubelet/node-object.js';
import { ensureDropIn } from '../../lib/node/kubelet/service.js';
import { writeChanges } from '../../lib/node/rollout/step.js';
import { keepRecords } from '../../lib/node/store/store.js';
import { followServices } from '../../lib/operations/protections/services.js';
import { ADDONS, type Addon, findAddon, updateAddon, upgradedImage } from '../addon/running.js';
import { onControlPlane } from '../on-control-plane.js';
import { kubeletConfigAccess, uploadClusterConfig } from '../upload-config.js';
import { upgradeControlPlane } from './control-plane.js';
import { checkNode, pullUpgradeImages } from './preflight.js';
import { settingsOf } from './settings.js';
import { controlPlanesBehind, runningComponents } from './versions.js';

export async function othersToDo({ config, host, cluster }: PhaseContext): Promise<string[]> {
  if (config.node.role !== 'control-plane') return [];
  const running = await runningComponents(host, cluster, config.node.name);
  return controlPlanesBehind(running, config.cluster.kubernetesVersion).filter((name) => name !== config.node.name);
}

const preflight: Phase = {
  name: 'preflight',
  summary: 'Check the host, and on a control plane its health, and pull the new images',
  async run(context): Promise<void> {
    await checkNode(context);
    if (onControlPlane(context) === true) await pullUpgradeImages(context);
  },
};

function controlPlane(command: 'apply' | 'node'): Phase {
  return {
    name: 'control-plane',
    summary: "Upgrade this node's etcd and control plane, one program at a time",
    when: (context) => componentsFor(context.config).length > 0 || onControlPlane(context),
    run: (context) => upgradeControlPlane(context, settingsOf(context.config.given, command)),
  };
}

const uploadConfig: Phase = {
  name: 'upload-config',
  summary: 'Store the new version in the cluster',
  children: [
    uploadClusterConfig,
    {
      name: 'kubelet',
      summary: "Keep the kubelets' shared configuration, and see that nodes may read it",
      async run({ config, cluster }): Promise<void> {
        const configMap = kubeletConfig.configMap(config);
        await cluster.ensure(configMap, { policy: 'create' });
        await kubeletConfig.refresh({ config, cluster });
        await together(kubeletConfigAccess(configMap).map((object) => cluster.ensure(object)));
        await recordCriSocket(cluster, config);
      },
    },
  ],
};

const kubeletFiles: Phase = {
  name: 'kubelet-config',
  summary: "Write this node's kubelet settings for the new version",
  async run(context): Promise<void> {
    const changes = await kubeletChanges(context, await comparedKubelet(context));
    if (changes.length > 0) await keepRecords(context.host);
    await writeChanges(context.host, changes);
    // The operator restarts the kubelet next.
    await ensureDropIn(context.host);
  },
};

const bootstrapToken: Phase = {
  name: 'bootstrap-token',
  summary: 'Bring the rights of joining nodes up to date',
  async run({ config, cluster }): Promise<void> {
    await together(bootstrapRights(config.cluster, config.given.tkadm ?? {}).map((object) => cluster.ensure(object)));
  },
};

function addonUpgrade(addon: Addon): Phase {
  return {
    name: addon.name,
    summary: `Upgrade ${addon.title}`,
    async when(context): Promise<true | string> {
      const found = await findAddon(context, addon);
      return typeof found === 'string' ? found : true;
    },
    async run(context): Promise<void> {
      if (addon.name === 'kube-proxy') await kubeProxyConfig.refresh(context);
      await updateAddon(context, addon, await upgradedImage(context, addon));
    },
  };
}

const addon: Phase = {
  name: 'addon',
  summary: 'Upgrade the addons, once every control plane is upgraded',
  async when(context): Promise<true | string> {
    const others = await othersToDo(context);
    return others.length > 0
      ? `the addons follow the last control plane, after ${others.join(', ')}`
      : onControlPlane(context);
  },
  children: ADDONS.map(addonUpgrade),
};

const postUpgrade: Phase = {
  name: 'post-upgrade',
  summary: "Remember this node's new version and its patches",
  async run(context): Promise<void> {
    if (onControlPlane(context) === true) await ensureKubeletClientRights(context);
    await followServices(context);
    await recordChange(context);
  },
};

export const UPGRADE_APPLY_PHASES: readonly Phase[] = [
  preflight,
  controlPlane('apply'),
  uploadConfig,
  kubeletFiles,
  bootstrapToken,
  addon,
  postUpgrade,
];

export const UPGRADE_NODE_PHASES: readonly Phase[] = [
  preflight,
  controlPlane('node'),
  kubeletFiles,
  addon,
  postUpgrade,
];
