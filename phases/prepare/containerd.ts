import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { pauseImage } from '../../lib/model/components/images.js';
import { isContainerd } from '../../lib/node/checks/runtime.js';
import { installedKubeletVersion } from '../../lib/node/kubelet/version.js';
import { CNI_FOLDER, ensureCniPlugins, wantedCniFolders } from '../../lib/node/prepare/cni.js';
import type { CriConfig } from '../../lib/node/prepare/containerd/config.js';
import { driverInUse, findContainerd, runContainerd } from '../../lib/node/prepare/containerd/service.js';
import { applySettings, cniFoldersOf } from '../../lib/node/prepare/containerd/settings.js';
import { installPackages } from '../../lib/node/prepare/packages.js';
import { findTool } from '../../lib/node/prepare/system.js';
import type { CgroupDriver } from '../../lib/ports/cri/runtime.js';
import { kubeletSetting } from './config.js';

const OFFICIAL_PAUSE = /^(registry\.k8s\.io|k8s\.gcr\.io)\/pause:/;

export const cni: Phase = {
  name: 'cni',
  summary: 'Install the standard CNI plugins',
  async run(context): Promise<void> {
    const { config, host } = context;
    const found = isContainerd(config.node.criSocket) ? await findContainerd(host) : undefined;
    await ensureCniPlugins(context, found ? await wantedCniFolders(host, cniFoldersOf(found.config)) : [CNI_FOLDER]);
  },
};

export const containerd: Phase = {
  name: 'containerd',
  summary: 'Install containerd if there is no runtime, and set it up for Kubernetes',
  when: ({ config: { node } }) => isContainerd(node.criSocket) || `the container runtime is at ${node.criSocket}`,
  async run(context): Promise<void> {
    const { config, host, report } = context;
    const present = await findContainerd(host);
    // The package brings runc, and the release archive does not.
    if (!present) await installPackages(context, ['containerd']);
    else if (!(await findTool(host, 'runc')) && !(await findTool(host, 'crun')))
      await installPackages(context, ['runc']);
    const found = present ?? (await findContainerd(host));
    const cgroupDriver = await wantedDriver(context);
    if (!found) {
      report.info(
        `Once installed, containerd gets the CRI, the pause image, ${cgroupDriver} cgroups and ${CNI_FOLDER}`,
      );
      const check = async (): Promise<string> => 'its package did not bring the program';
      return host.waitFor({ what: 'containerd', timeout: 0, hint: 'Install its package again.', check });
    }
    const settings = {
      cgroupDriver,
      pauseImage: await wantedPause(context, found.config),
      cniFolders: await wantedCniFolders(host, cniFoldersOf(found.config)),
    };
    applySettings(found.config, settings);
    await runContainerd(host, found, config.node.criSocket, settings);
  },
};

/** Nothing if containerd names a mirror and the config does not: the host may reach no other registry. */
async function wantedPause({ config, host }: PhaseContext, current: CriConfig): Promise<string | undefined> {
  const { imageRepository, kubernetesVersion } = config.given.cluster ?? {};
  const image = current.get('sandbox');
  if (!imageRepository && typeof image === 'string' && image && !OFFICIAL_PAUSE.test(image)) return undefined;
  // With no version given, init will go by the kubelet, which this run may have only just installed.
  const installed = kubernetesVersion ? undefined : await installedKubeletVersion(host);
  return pauseImage({ ...config.cluster, ...(installed && { kubernetesVersion: installed }) });
}

async function wantedDriver(context: PhaseContext): Promise<CgroupDriver> {
  const { config, host, report } = context;
  const wanted =
    (await kubeletSetting(context, 'cgroupDriver', 'cgroup-driver')) === 'cgroupfs' ? 'cgroupfs' : 'systemd';
  const inUse = (await driverInUse(host, config.node.criSocket)) ?? wanted;
  if (inUse !== wanted) {
    report.warn(`Pods run here with the ${inUse} cgroup driver, and would break if it changed to ${wanted}`, {
      hint: 'To change it, drain and reset this node, and run the same command again.',
    });
  }
  return inUse;
}
