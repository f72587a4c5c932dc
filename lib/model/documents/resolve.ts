import { ipFamily, isLoopback } from '../../base/addresses/address.js';
import type { Problem } from '../../base/errors/error.js';
import { NEWEST_VERIFIED_VERSION } from '../../base/versions/table.js';
import { isVersionLabel, withV } from '../../base/versions/version.js';
import { completeCluster } from '../config/cluster-defaults.js';
import type { ClusterConfiguration, Config } from '../config/config.js';
import { completeInitNode, completeJoinNode, type FoundDefaults } from '../config/node-defaults.js';
import { quote, Report } from '../config/report.js';
import type { ResolvedCluster, ResolvedConfig, ResolvedNode } from '../config/resolved.js';
import { hardenCluster } from '../hardening/flags.js';
import { verifyingKubelets } from '../hardening/kubelet-ca.js';
import { checkHardening } from '../hardening/validate.js';
import type { Patch } from '../patches/patch.js';
import { DOCUMENT_TYPES } from '../schema/documents.js';
import { checkConfig } from '../validation/check.js';
import { checkCluster } from '../validation/cluster.js';
import { isDnsName } from '../validation/formats.js';
import { primaryServiceFamily } from '../validation/networking.js';
import { checkInit, checkJoin } from '../validation/node.js';
import { inlinePatches } from './patches.js';

export { isVersionLabel } from '../../base/versions/version.js';
export { type FoundDefaults, isUnspecifiedAddress, resolveTimeouts } from '../config/node-defaults.js';

const ADDON_PHASES = { dns: 'addon/coredns', proxy: 'addon/kube-proxy' } as const;

/** Checks a cluster document with the exact version that it will have, and returns that version. */
function checkVersionedCluster(cluster: ClusterConfiguration, found: string | undefined, report: Report): string {
  const given = cluster.kubernetesVersion;
  const version =
    (given === undefined || isVersionLabel(given) ? found : undefined) ?? given ?? NEWEST_VERIFIED_VERSION;
  if (isVersionLabel(version)) {
    const hint = `Give an exact version, such as ${NEWEST_VERIFIED_VERSION}.`;
    report.error('cluster.kubernetesVersion', `the label ${version} has not been resolved to a version`, hint);
  }
  checkCluster(cluster, version, report);
  return withV(version);
}

/** Checks the values that came from the host, where the config has none. */
function checkFoundValues(node: ResolvedNode, document: 'init' | 'join', given: Config, report: Report): void {
  if (given[document]?.nodeRegistration?.name === undefined && !isDnsName(node.name)) {
    const message = `the host's name ${quote(node.name)} cannot be a node's, since it is not a DNS name`;
    report.error(
      `${document}.nodeRegistration.name`,
      message,
      'Give another with the config field `nodeRegistration.name`.',
    );
  }
  if (node.role === 'worker') return;
  const path = `${document === 'init' ? 'init' : 'join.controlPlane'}.localAPIEndpoint.advertiseAddress`;
  if (node.localAPIEndpoint.advertiseAddress !== '') return;
  const { advertiseAddress = '' } =
    (document === 'init' ? given.init : given.join?.controlPlane)?.localAPIEndpoint ?? {};
  if (isLoopback(advertiseAddress)) {
    const message = `${advertiseAddress} is a loopback address, which no pod or other node can reach, and the interface lo has no other`;
    report.error(path, message, 'Give an address that other nodes reach this one at, or leave it out.');
  } else {
    const hint = 'Give it with the config field `advertiseAddress`.';
    report.error(path, 'is not set, and no address was found on the host', hint);
  }
}

/** A file meant for another command must not make a cluster of defaults. */
function checkFileIsForInit({ source }: Config, report: Report): void {
  const has = (name: string): boolean => source?.positions[name] !== undefined;
  const other = (['join', 'reset', 'upgrade'] as const).find(has);
  if (!other || has('init') || has('cluster')) return;
  const message = `the file has a ${DOCUMENT_TYPES[other].kind}, but no InitConfiguration or ClusterConfiguration`;
  report.error(`${other}.kind`, message, `It is a file for \`tkadm ${other}\`.`);
}

function checkAddressFamily(cluster: ClusterConfiguration, node: ResolvedNode, report: Report): void {
  const [own, services] = [ipFamily(node.localAPIEndpoint.advertiseAddress), primaryServiceFamily(cluster)];
  if (!own || !services || own === services) return;
  const message = `starts with an IPv${services} range, but the API server advertises an IPv${own} address`;
  report.warn('cluster.networking.serviceSubnet', message, 'The API server starts only when the two families match.');
}

function patchesOf(checked: Config, report: Report): Pick<ResolvedNode, 'inlinePatches'> {
  const patches = inlinePatches(checked, report);
  return patches ? { inlinePatches: patches } : {};
}

/** The patches in a config's TkadmConfiguration, checked. */
export function resolvePatches({ tkadm, source }: Config): Patch[] | undefined {
  const report = new Report(source);
  const patches = inlinePatches(checkConfig({ tkadm, source }, report), report);
  report.finish();
  return patches;
}

/** A skipped addon is stored as disabled, so that an upgrade leaves it out too, and a disabled one is skipped. */
function reconcileAddons(cluster: ResolvedCluster, node: ResolvedNode): Pick<ResolvedConfig, 'cluster' | 'node'> {
  const skipped = new Set(node.skipPhases);
  const addons = { dns: cluster.dns, proxy: cluster.proxy };
  for (const addon of ['dns', 'proxy'] as const) {
    if (skipped.has('addon') || skipped.has(ADDON_PHASES[addon])) addons[addon] = { ...addons[addon], disabled: true };
    else if (addons[addon].disabled) skipped.add(ADDON_PHASES[addon]);
  }
  return { cluster: { ...cluster, ...addons }, node: { ...node, skipPhases: [...skipped] } };
}

/**
 * The configuration of a cluster and its first node, with defaults. The warnings include those of `given.source`.
 * @throws `invalid-config`, with every problem in `problems`
 */
export function resolveInit(given: Config, found: FoundDefaults): { config: ResolvedConfig; warnings: Problem[] } {
  const report = new Report(given.source);
  const checked = checkConfig(given, report);
  const { cluster = {}, init = {} } = checked;
  const isEtcdNode = checked.plan?.nodes?.some(({ name, role }) => name === checked.plan?.thisNode && role === 'etcd');
  const node: ResolvedNode = {
    ...completeInitNode(init, found),
    ...patchesOf(checked, report),
    ...(isEtcdNode && { role: 'etcd' }),
  };
  const kubernetesVersion = checkVersionedCluster(cluster, found.kubernetesVersion, report);
  checkFileIsForInit(checked, report);
  checkInit(init, report);
  checkFoundValues(node, 'init', checked, report);
  checkAddressFamily(cluster, node, report);
  checkHardening(checked, report);
  const warnings = report.finish();
  const complete = completeCluster(cluster, { kubernetesVersion, bindPort: node.localAPIEndpoint.bindPort });
  const hardened = hardenCluster(complete, checked.tkadm);
  if (!checked.tkadm?.kubeletServingCertificates)
    return { config: { ...reconcileAddons(hardened, node), given: checked }, warnings };
  // In a new cluster no kubelet ever serves with another certificate, so the API server can verify them from the start.
  const serving = { ...checked, kubelet: { ...checked.kubelet, serverTLSBootstrap: true } };
  return { config: { ...reconcileAddons(verifyingKubelets(hardened, true), node), given: serving }, warnings };
}

/**
 * The configuration of a node that joins, with defaults. The warnings include those of `given.source`.
 * @throws `invalid-config`, with every problem in `problems`
 */
export function resolveJoinNode(given: Config, found: FoundDefaults): { node: ResolvedNode; warnings: Problem[] } {
  const report = new Report(given.source);
  const checked = checkConfig(given, report);
  const { join = {} } = checked;
  const node = { ...completeJoinNode(join, found), ...patchesOf(checked, report) };
  checkJoin(join, report);
  checkFoundValues(node, 'join', checked, report);
  return { node, warnings: report.finish() };
}

/**
 * A cluster document alone with its defaults, such as the one that a cluster stores.
 * @param source where it was read, for the positions of problems
 */
export function resolveCluster(given: Config['cluster'], source?: Config['source']): ResolvedCluster {
  const report = new Report(source);
  const { cluster = {} } = checkConfig({ cluster: given }, report);
  const kubernetesVersion = checkVersionedCluster(cluster, undefined, report);
  report.finish();
  return completeCluster(cluster, { kubernetesVersion });
}
