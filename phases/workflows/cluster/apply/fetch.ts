// Getting the new version's images and kubelet onto every host, before any node is touched.

import { inPool } from '../../../../lib/base/effects/pool.js';
import { type Context, withSession } from '../../../../lib/engine/session.js';
import { componentImage, pauseImage } from '../../../../lib/model/components/images.js';
import type { Config } from '../../../../lib/model/config/config.js';
import type { ResolvedCluster } from '../../../../lib/model/config/resolved.js';
import { runChecks } from '../../../../lib/node/checks/check.js';
import { imagePull } from '../../../../lib/node/checks/runtime.js';
import { nodeSettingsOf } from '../../../../lib/node/observe/settings.js';
import { readClusterConfiguration } from '../../../../lib/node/stored/cluster-config.js';
import { ADDONS, findAddon, upgradedImage } from '../../../addon/running.js';
import { fetchKubelet } from '../../kubelet/index.js';
import { run } from '../../run/run.js';
import { upgradeApply } from '../../upgrade/index.js';
import { isControlPlane, type Member } from '../member.js';
import type { Pass } from '../pass.js';
import { isBehind, type Plan } from './plan.js';

const FETCHES_AT_ONCE = 20;

/** The config of the workflows that upgrade a node. */
export function upgradeConfig({ fleet: { file } }: Pass, { version }: Plan): Config {
  const { upgrade } = file.config;
  return { upgrade: { ...upgrade, apply: { ...upgrade?.apply, kubernetesVersion: version } } };
}

export function needsKubelet({ cluster, version }: Plan, { name }: Member): boolean {
  const node = cluster?.nodes.get(name);
  return node !== undefined && isBehind(node, version);
}

export async function fetchEverywhere(pass: Pass, plan: Plan, members: readonly Member[]): Promise<void> {
  const { cluster, images } = await pass.onCluster(plan.lead, { action: 'fetch' }, (context) =>
    sharedImages(context, plan.version),
  );
  const config = upgradeConfig(pass, plan);
  const fetch = (member: Member): Promise<void> =>
    pass.onHost(member, { action: 'fetch', title: `Fetching ${plan.version}` }, async (session) => {
      if (needsKubelet(plan, member))
        await run(fetchKubelet, {
          ...session,
          programs: pass.fleet.file.programs,
          config: { ...config, cluster: { kubernetesVersion: plan.version } },
        });
      // A dry run would show a control plane's pulls here, and again with its upgrade.
      if (isControlPlane(member) && pass.dryRun) return;
      if (isControlPlane(member)) await run(upgradeApply, { ...session, config, only: 'preflight' });
      const etcd =
        member.observed.manifests.has('etcd') && cluster.etcd.local && config.upgrade?.apply?.etcdUpgrade !== false;
      await withSession(session, async ({ host, report, signal }) => {
        const node = await nodeSettingsOf(host, member.observed, config.upgrade?.node);
        const own = isControlPlane(member) ? [] : images;
        // The kubelet may have a login for them that the runtime lacks, and etcd may stay as it is. So a failure only warns.
        await runChecks(
          [imagePull(host, node, [...own, ...(etcd ? [componentImage(cluster, 'etcd')] : [])])],
          report,
          ['all'],
          signal,
        );
      });
    });
  await inPool(FETCHES_AT_ONCE, members, (member) => pass.tolerating(member, () => fetch(member)));
}

/** The cluster's config at the new version, and the images that any node may run. */
async function sharedImages(
  context: Context,
  kubernetesVersion: string,
): Promise<{ cluster: ResolvedCluster; images: string[] }> {
  const cluster = { ...(await readClusterConfiguration(context.cluster)), kubernetesVersion };
  const upgraded = { ...context, config: { ...context.config, cluster } };
  const images = [pauseImage(cluster)];
  for (const addon of ADDONS)
    if (typeof (await findAddon(upgraded, addon)) !== 'string') images.push(await upgradedImage(upgraded, addon));
  return { cluster, images };
}
