import type { V1Node } from '@kubernetes/client-node';
import { parseVersion, tryParseVersion } from '../../lib/base/versions/version.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { componentsFor } from '../../lib/model/components/catalog.js';
import { pauseImage } from '../../lib/model/components/images.js';
import { mainContainer } from '../../lib/model/objects/containers.js';
import { CONTROL_PLANE_LABEL } from '../../lib/model/objects/refs.js';
import { manifestPath } from '../../lib/model/paths.js';
import { compareManifests } from '../../lib/node/changes/compare.js';
import { comparedKubelet } from '../../lib/node/changes/kubelet.js';
import { type Check, error, type Finding, runChecks, warning } from '../../lib/node/checks/check.js';
import { upgradeChecks } from '../../lib/node/checks/node-checks.js';
import { containerRuntime, imagePull } from '../../lib/node/checks/runtime.js';
import { isReady } from '../../lib/node/kubelet/node-object.js';
import { installedKubeletVersion } from '../../lib/node/kubelet/version.js';
import { readClusterConfiguration } from '../../lib/node/stored/cluster-config.js';
import { etcdProblems, lackOfQuorum } from '../../lib/ports/etcd/health.js';
import { ADDONS, findAddon, upgradedImage } from '../addon/running.js';
import { refusesCgroupV1 } from '../preflight.js';

/** Refuses to upgrade a node whose next kubelet would not start, and a control plane that is not well. */
export async function checkNode(context: PhaseContext): Promise<void> {
  const { config, host, report, signal } = context;
  const version = nextKubelet(await installedKubeletVersion(host), config.cluster.kubernetesVersion);
  const kubelet = {
    version,
    refusesCgroupV1: async () => refusesCgroupV1(config, version, (await comparedKubelet(context)).document),
  };
  const checks = [
    ...upgradeChecks(context, kubelet),
    ...(config.node.role === 'control-plane' ? healthChecks(context) : [manifestsExist(context)]),
  ];
  await runChecks(checks, report, config.node.ignorePreflightErrors, signal);
}

/** As in kubeadm, a kubelet that is behind is taken to move up by one minor version. */
function nextKubelet(installed: string | undefined, target: string): string {
  const own = installed === undefined ? undefined : tryParseVersion(installed);
  return own ? `v${own.major}.${own.minor + (own.minor < parseVersion(target).minor ? 1 : 0)}.0` : target;
}

/** Refuses to upgrade a control plane that is not well. */
export async function checkHealth(context: PhaseContext): Promise<void> {
  await runChecks(healthChecks(context), context.report, context.config.node.ignorePreflightErrors, context.signal);
}

function healthChecks(context: PhaseContext): Check[] {
  const { config, host } = context;
  const checks = [containerRuntime(host, config.node.criSocket), nodesReady(context), manifestsExist(context)];
  return config.cluster.etcd.local ? [...checks, etcdHealth(context)] : checks;
}

/** Pulls the new version's images, except those of what is not to be upgraded. */
export async function pullUpgradeImages(context: PhaseContext): Promise<void> {
  const { config, host, report, signal } = context;
  const stored = await readClusterConfiguration(context.cluster);
  // The rollout pulls the etcd that it settles on, which may be the one that runs.
  const pods = (await compareManifests(context, { stored, isUpgrade: true })).filter(({ name }) => name !== 'etcd');
  const images = pods.flatMap(({ document }) => mainContainer(document)?.image ?? []);
  for (const addon of ADDONS)
    if (typeof (await findAddon(context, addon)) !== 'string') images.push(await upgradedImage(context, addon));
  images.push(pauseImage(config.cluster));
  await runChecks([imagePull(host, config.node, images)], report, config.node.ignorePreflightErrors, signal);
}

function nodesReady({ cluster }: PhaseContext): Check {
  return {
    name: 'ControlPlaneNodesReady',
    async run(): Promise<Finding[]> {
      const nodes = await cluster.list<V1Node>({ apiVersion: 'v1', kind: 'Node', labelSelector: CONTROL_PLANE_LABEL });
      return nodes
        .filter((node) => !isReady(node))
        .map(({ metadata }) => error(`The control plane ${metadata?.name} is not Ready`, 'Run `tkadm status` there.'));
    },
  };
}

function manifestsExist({ config, host }: PhaseContext): Check {
  return {
    name: 'StaticPodManifest',
    async run(): Promise<Finding[]> {
      const paths = componentsFor(config).map(({ name }) => manifestPath(name));
      const found = await Promise.all(paths.map((path) => host.stat(path)));
      const hint = 'Put it back, or ignore this check to leave that component out.';
      return paths.filter((_, index) => !found[index]).map((path) => error(`There is no ${path}`, hint));
    },
  };
}

function etcdHealth({ etcd }: PhaseContext): Check {
  return {
    name: 'EtcdHealth',
    async run(isWorthWaiting): Promise<Finding[]> {
      const port = isWorthWaiting() ? etcd : etcd.using({ timeout: 0 });
      const health = await port.awaitHealth((now) => (isWorthWaiting() ? lackOfQuorum(now) : undefined));
      const finding = health.hasQuorum && health.alarms.length === 0 ? warning : error;
      return etcdProblems(health).map(({ message, hint }) => finding(message, hint));
    },
  };
}
