// What an upgrade would do.

import { kubeProxyConfig } from '../../../componentconfigs/kube-proxy.js';
import { redact } from '../../../lib/base/effects/redact.js';
import type { PhaseContext } from '../../../lib/engine/phase.js';
import type { SessionOptions } from '../../../lib/engine/session.js';
import { componentImage, tagIn, tagOf } from '../../../lib/model/components/images.js';
import type { Config } from '../../../lib/model/config/config.js';
import type { ResolvedCluster } from '../../../lib/model/config/resolved.js';
import { manifestPath } from '../../../lib/model/paths.js';
import { storedKubeletConfig } from '../../../lib/node/changes/kubelet.js';
import { manifestSteps } from '../../../lib/node/changes/manifests.js';
import { desiredNode } from '../../../lib/node/desired/desired.js';
import { observeNode } from '../../../lib/node/observe/observe.js';
import { readClusterConfiguration } from '../../../lib/node/stored/cluster-config.js';
import { ADDONS, findAddon, runningImage } from '../../addon/running.js';
import { checkHealth } from '../../upgrade/preflight.js';
import { settingsOf } from '../../upgrade/settings.js';
import { runningVersions } from '../../upgrade/versions.js';
import { run } from '../run/run.js';
import { prepareUpgrade } from './prepare.js';

/** What {@link planUpgrade} and {@link diffUpgrade} take. They read `upgrade.plan` and `upgrade.diff` of the config. */
export interface PreviewOptions extends Omit<SessionOptions, 'dryRun'> {
  readonly config?: Config;
}

/** One program's way. Addons have no node. */
export interface ComponentUpgrade {
  readonly name: string;
  readonly currentVersion: string;
  readonly newVersion: string;
  readonly nodeName?: string;
}

/** What {@link planUpgrade} returns, with the field names of kubeadm's output. */
export interface UpgradePlan {
  /** Empty when everything is at the newest version that is known. */
  readonly availableUpgrades: readonly {
    readonly description: string;
    readonly components: readonly ComponentUpgrade[];
  }[];
  readonly configVersions: readonly {
    readonly group: string;
    readonly currentVersion: string;
    readonly preferredVersion: string;
    readonly manualUpgradeRequired: boolean;
  }[];
  /** The stored config at the planned version. */
  readonly cluster: ResolvedCluster;
}

async function preview<T>(
  command: 'plan' | 'diff',
  options: PreviewOptions,
  look: (context: PhaseContext) => Promise<T>,
): Promise<T> {
  const workflow = {
    name: `upgrade ${command}`,
    phases: [],
    prepare: (context: Parameters<typeof prepareUpgrade>[0]) => prepareUpgrade(context, command),
    result: async (context: PhaseContext) => ({ value: await look(context) }),
  };
  return (await run(workflow, { ...options, dryRun: true })).value;
}

/** Checks that the cluster can be upgraded, and says what would go from which version to which. It changes nothing. */
export function planUpgrade(options: PreviewOptions = {}): Promise<UpgradePlan> {
  return preview('plan', options, async (context) => {
    const { cluster } = context.config;
    await checkHealth(context);
    const components = await componentUpgrades(context);
    const isDue = components.some(({ currentVersion, newVersion }) => currentVersion !== newVersion);
    const proxy = cluster.proxy.disabled ? undefined : await kubeProxyConfig.read(context);
    const documents = [...(proxy?.status === 'found' ? [proxy.config] : []), await storedKubeletConfig(context)];
    // Reading them has refused any version but the one that tkadm writes.
    const configVersions = documents.map(({ apiVersion }) => {
      const [group = '', version = ''] = `${apiVersion}`.split('/');
      return { group, currentVersion: version, preferredVersion: version, manualUpgradeRequired: false };
    });
    return {
      availableUpgrades: isDue ? [{ description: cluster.kubernetesVersion, components }] : [],
      configVersions,
      cluster,
    };
  });
}

async function componentUpgrades(context: PhaseContext): Promise<ComponentUpgrade[]> {
  const { config, host, cluster } = context;
  const wanted = desiredNode(config, await observeNode(host), { isUpgrade: true }).components;
  const etcd = settingsOf(config.given, 'plan').etcdUpgrade ? wanted.find(({ name }) => name === 'etcd') : undefined;
  const etcdTag = etcd && tagOf(etcd.pod);
  const components: ComponentUpgrade[] = (await runningVersions(host, cluster, config.node.name)).map(
    ({ name, nodeName, version }) => ({
      name,
      currentVersion: version,
      newVersion: name === 'etcd' ? etcdTag || version : config.cluster.kubernetesVersion,
      nodeName,
    }),
  );
  for (const addon of ADDONS) {
    const found = await findAddon(context, addon);
    if (typeof found === 'string') continue;
    const newVersion = tagIn(componentImage(config.cluster, addon.name));
    components.push({ name: addon.title, currentVersion: tagIn(runningImage(addon, found)), newVersion });
  }
  return components;
}

/** How an upgrade would change this node's manifests, as unified diffs with secrets hidden. It changes nothing. */
export function diffUpgrade(options: PreviewOptions = {}): Promise<{ readonly path: string; readonly diff: string }[]> {
  return preview('diff', options, async (context) => {
    const { createTwoFilesPatch, FILE_HEADERS_ONLY } = await import('diff');
    const layout = { context: context.config.given.upgrade?.diff?.contextLines ?? 3, headerOptions: FILE_HEADERS_ONLY };
    const steps = await manifestSteps(context, await readClusterConfiguration(context.cluster), 'release');
    return steps
      .flatMap(({ name, files }) => files.filter(({ path }) => path === manifestPath(name)))
      .map(({ path, before = '', after = '' }) => ({
        path,
        diff: createTwoFilesPatch(path, 'new manifest', redact(before), redact(after), undefined, undefined, layout),
      }));
  });
}
