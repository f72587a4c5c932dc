import type { V1Node } from '@kubernetes/client-node';
import { componentImage, requiredImages } from '../../lib/components/images.js';
import { etcdProblems } from '../../lib/etcd/health.js';
import { isReady } from '../../lib/kubelet/node-object.js';
import { manifestPath } from '../../lib/node/paths.js';
import { type Check, error, type Finding, runChecks, warning } from '../../lib/preflight/check.js';
import { containerRuntime, imagePull } from '../../lib/preflight/runtime.js';
import type { PhaseContext } from '../../lib/workflow/phase.js';
import { ADDONS, findAddon } from '../running/addons.js';
import { CONTROL_PLANE_LABEL } from '../running/node.js';

const ETCD_PATIENCE = 10_000;

/** Refuses to upgrade a control plane that is not well. */
export async function checkHealth(context: PhaseContext): Promise<void> {
  const { config, host, report, signal } = context;
  const checks = [containerRuntime(host, config.node.criSocket), nodesReady(context), manifestsExist(context)];
  if (config.cluster.etcd.local) checks.push(etcdHealth(context));
  await runChecks(checks, report, config.node.ignorePreflightErrors, signal);
}

/** Pulls the new version's images, except those of what is not to be upgraded. */
export async function pullUpgradeImages(context: PhaseContext): Promise<void> {
  const { config, host, report, signal } = context;
  // The rollout pulls the etcd that it settles on, which may be the one that runs.
  const unneeded = [componentImage(config.cluster, 'etcd')];
  for (const addon of ADDONS) {
    if (typeof (await findAddon(context, addon)) === 'string')
      unneeded.push(componentImage(config.cluster, addon.name));
  }
  const images = requiredImages(config.cluster).filter((image) => !unneeded.includes(image));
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

function manifestsExist({ host }: PhaseContext): Check {
  return {
    name: 'StaticPodManifest',
    async run(): Promise<Finding[]> {
      const paths = ['kube-controller-manager', 'kube-scheduler'].map(manifestPath);
      const found = await Promise.all(paths.map((path) => host.stat(path)));
      const hint = 'Put it back, or ignore this check to leave that component out.';
      return paths.filter((_, index) => !found[index]).map((path) => error(`There is no ${path}`, hint));
    },
  };
}

function etcdHealth({ etcd }: PhaseContext): Check {
  return {
    name: 'EtcdHealth',
    async run(): Promise<Finding[]> {
      const health = await etcd.using({ timeout: ETCD_PATIENCE }).health();
      const finding = health.hasQuorum && health.alarms.length === 0 ? warning : error;
      return etcdProblems(health).map(({ message, hint }) => finding(message, hint));
    },
  };
}
