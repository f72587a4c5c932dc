import compare from 'semver/functions/compare.js';
import type { Reporter } from '../../../lib/base/effects/events.js';
import { TkadmError } from '../../../lib/base/errors/error.js';
import { NEWEST_VERIFIED_VERSION, releaseFor } from '../../../lib/base/versions/table.js';
import { parseVersion, tryParseVersion, withV } from '../../../lib/base/versions/version.js';
import type { PrepareContext, Prepared } from '../../../lib/engine/workflow.js';
import { versionOf } from '../../../lib/model/components/pods.js';
import { invalidConfig } from '../../../lib/model/config/report.js';
import type { ResolvedCluster } from '../../../lib/model/config/resolved.js';
import { resolveUpgrade } from '../../../lib/model/documents/maintenance.js';
import { resolveCluster } from '../../../lib/model/documents/resolve.js';
import { openNode } from '../../../lib/node/changes/open.js';
import { reportWarnings } from '../../../lib/node/defaults/found.js';
import { defaultVersion } from '../../../lib/node/defaults/version.js';
import { installedKubeletVersion } from '../../../lib/node/kubelet/version.js';
import { storedProtections } from '../../../lib/operations/protections/follow.js';
import { readPatches } from '../../../lib/ports/files/patches.js';
import type { UpgradeCommand } from '../../upgrade/settings.js';
import { settingsOf } from '../../upgrade/settings.js';
import { checkTarget, runningVersions } from '../../upgrade/versions.js';

/** Settles the version to go to, refuses one that may not follow, and gives the stored config at that version. */
export async function prepareUpgrade(context: PrepareContext, command: UpgradeCommand): Promise<Prepared> {
  const { given, host, report, isWhole, phases } = context;
  const { upgrade, warnings } = resolveUpgrade(given);
  reportWarnings(report, warnings);
  if (given.cluster || given.init || given.kubelet || given.kubeProxy) {
    const hint = 'To change the configuration, run `tkadm apply --config FILE`.';
    report.warn("An upgrade takes the cluster's stored configuration, and of this one only the UpgradeConfiguration", {
      hint,
    });
  }
  const settings = settingsOf({ upgrade }, command);
  if (command === 'apply' && !settings.kubernetesVersion && (isWhole || phases.includes('preflight'))) {
    const hint = `Name it, as in \`tkadm upgrade apply ${NEWEST_VERIFIED_VERSION}\`. \`tkadm upgrade plan\` suggests one.`;
    throw invalidConfig([{ subject: 'apply.kubernetesVersion', message: 'is needed', hint }]);
  }

  const choices = { ...settings, timeouts: upgrade.timeouts };
  const opened = await openNode(context, choices);
  const { node, stored, cluster, connection } = opened;
  if (command !== 'node' && node.role !== 'control-plane') {
    const message = `\`upgrade ${command}\` needs a control plane, and this node is none`;
    throw new TkadmError({ code: 'not-a-control-plane', message, hint: 'Here, run `tkadm upgrade node` afterwards.' });
  }
  const own = versionOf(opened.observed.manifests.get('kube-apiserver')) ?? stored.kubernetesVersion;
  const target = await targetOf(context, command, [stored.kubernetesVersion, own]);
  if (command === 'node') checkFollower(own, target);
  else {
    const running = await runningVersions(host, cluster, node.name);
    const controlPlane = running.filter(({ name }) => name === 'kube-apiserver').map(({ version }) => version);
    const kubelets = running.filter(({ name }) => name === 'kubelet');
    const allowed = command === 'diff' ? { forceUpgrade: true } : settings;
    reportWarnings(
      report,
      checkTarget(target, { controlPlane: [stored.kubernetesVersion, ...controlPlane], kubelets }, allowed),
    );
  }
  const tkadm = await storedProtections(host, opened);
  const config = { cluster: atVersion(stored, target, report), node, given: { upgrade, tkadm, source: given.source } };
  // Reading them now makes a bad patch fail before anything is written.
  await readPatches(host, config, report);
  return { config, connection };
}

async function targetOf(
  context: PrepareContext,
  command: UpgradeCommand,
  [stored, own]: [string, string],
): Promise<string> {
  if (command === 'node') return stored;
  const named = settingsOf(context.given, command).kubernetesVersion;
  if (named) return withV((await defaultVersion(context, { cluster: { kubernetesVersion: named } })) ?? named);
  const current = compare(own, stored) > 0 ? own : stored;
  if (command !== 'plan') return current;
  // No release server is asked: these are the versions that can be known here.
  const candidates = [await installedKubeletVersion(context.host), NEWEST_VERIFIED_VERSION].filter(
    (version = '') =>
      /^v[\d.]+$/.test(version) && (tryParseVersion(version)?.minor ?? 0) <= parseVersion(stored).minor + 1,
  );
  return candidates.find((version) => version && compare(version, current) > 0) ?? current;
}

/** The first control plane has decided the version, prereleases and all, but this one must not go back to it. */
function checkFollower(own: string, stored: string): void {
  if (parseVersion(own).minor <= parseVersion(stored).minor)
    return void checkTarget(stored, { controlPlane: [own] }, { forceUpgrade: true });
  throw new TkadmError({
    code: 'version-skew',
    message: `Nothing was changed: this node is at ${own}, and the cluster's config still at ${stored}`,
    hint: `Finish the upgrade with \`tkadm upgrade apply ${own}\`.`,
  });
}

function atVersion(stored: ResolvedCluster, kubernetesVersion: string, report: Reporter): ResolvedCluster {
  const known = new Map(Object.entries(releaseFor(kubernetesVersion).featureGates));
  const gates = Object.entries(stored.featureGates ?? {}).filter(([name]) => {
    const isRemoved = known.get(name)?.state === 'removed';
    if (isRemoved)
      report.warn(`The feature gate ${name} is dropped from the config, since ${kubernetesVersion} no longer has it`);
    return !isRemoved;
  });
  return resolveCluster({ ...stored, kubernetesVersion, featureGates: Object.fromEntries(gates) });
}
