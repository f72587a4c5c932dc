// The config of phases that are aimed at a cluster: the one that it stores, with the caller's on top.

import { codeOf, messageOf, TkadmError } from '../../../lib/base/errors/error.js';
import { NEWEST_VERIFIED_VERSION } from '../../../lib/base/versions/table.js';
import type { PrepareContext, Prepared } from '../../../lib/engine/workflow.js';
import { CLUSTER_INFO } from '../../../lib/model/bootstrap/cluster-info.js';
import type { ClusterConfiguration, Config } from '../../../lib/model/config/config.js';
import {
  completeInitNode,
  DEFAULT_CRI_SOCKET,
  type FoundDefaults,
  isUnspecifiedAddress,
  resolveTimeouts,
} from '../../../lib/model/config/node-defaults.js';
import { overlaid } from '../../../lib/model/config/overlay.js';
import type { ResolvedCluster, ResolvedConfig, ResolvedNode } from '../../../lib/model/config/resolved.js';
import { resolveInit } from '../../../lib/model/documents/resolve.js';
import { findNodeDefaults, reportWarnings } from '../../../lib/node/defaults/found.js';
import { defaultVersion } from '../../../lib/node/defaults/version.js';
import type { ObservedNode } from '../../../lib/node/observe/observe.js';
import { nodeSettingsOf } from '../../../lib/node/observe/settings.js';
import { readClusterConfiguration } from '../../../lib/node/stored/cluster-config.js';
import { keepCluster } from '../apply/keep.js';
import { type Aim, phaseThatNeeds } from './aim.js';
import { advertisedEndpoint, chosenComponentConfigs, servedVersion } from './stored.js';

/** Phases that set a host up may be about to start the API server. */
const BRIEFLY = { timeout: 1_500, awaitsAnswer: true };
/** The needs of the phases that write to the cluster what its config says. */
const FROM_CONFIG = ['config', 'keys', 'node', 'tokens'] as const;
/** It only gets a config through its checks, and is taken out again. */
const NO_ADDRESS = '192.0.2.1';

/** Nothing on a control plane whose cluster has no say: it stores no config yet, or this run replaces that. */
export async function aimedConfig(
  outer: PrepareContext,
  aim: Aim,
  observed: ObservedNode,
): Promise<Pick<Prepared, 'config' | 'stored'> | undefined> {
  const timeout = resolveTimeouts(outer.given.init?.timeouts).kubernetesAPICall;
  // For a caller's own phases a refusal is no failure, and so not worth waiting out.
  const grace = phaseThatNeeds(aim, ...FROM_CONFIG) ? undefined : 0;
  const patience = phaseThatNeeds(aim, 'host') && !aim.isElsewhere ? BRIEFLY : { timeout, grace };
  const context = { ...outer, cluster: outer.cluster.using({ ...aim.connection, ...patience }) };
  const asks = [...aim.needs.values()].some((need) => need !== 'api');
  const cluster = asks && !replacesStored(context) ? await storedCluster(context, aim) : undefined;
  if (!aim.isElsewhere && !cluster) return undefined;

  const node = aim.isElsewhere ? await nodeElsewhere(context, aim, asks) : await ownNode(context, observed);
  const base = cluster && { cluster, node, given: {} };
  const stored = base && { ...base, given: await chosenComponentConfigs(context, base) };
  const version = stored ? undefined : (asks && (await servedVersion(context))) || NEWEST_VERIFIED_VERSION;
  const config = await resolveOver(
    context,
    node,
    stored
      ? over(context, stored)
      : { ...context.given, cluster: { kubernetesVersion: version, ...context.given.cluster } },
  );
  if (aim.isElsewhere) await refuseUnmet(context, aim, config);
  // On its own node, `init phase` writes its objects anew, as kubeadm's does.
  return { config, stored: context.isList || aim.isElsewhere ? stored : undefined };
}

/** That is how a stored config is mended, with either tool. Skipping an addon sets `dns` or `proxy`, and is no config. */
function replacesStored({ isList, phases, given }: PrepareContext): boolean {
  const { dns, proxy, ...others } = given.cluster ?? {};
  const isGiven = Boolean(given.source ?? given.kubelet) || Object.keys(others).length > 0;
  return !isList && phases.includes('upload-config') && isGiven;
}

async function storedCluster(context: PrepareContext, aim: Aim): Promise<ResolvedCluster | undefined> {
  try {
    return await readClusterConfiguration(context.cluster);
  } catch (error) {
    context.signal.throwIfAborted();
    const code = codeOf(error);
    if (code === 'config-absent' || (phaseThatNeeds(aim, 'host') && !aim.isElsewhere)) return undefined;
    // admin.conf gets its rights in this very run, so nothing has been stored yet.
    if (code === 'config-forbidden' && context.options.kubeconfig === undefined) return undefined;
    const isOnlyThisConfig = code === 'config-forbidden' || code === 'invalid-config';
    if (!isOnlyThisConfig || phaseThatNeeds(aim, ...FROM_CONFIG)) throw error;
    context.report.warn(
      `The phases get the default configuration, since the cluster's cannot be used. ${messageOf(error)}`,
      {
        hint: 'If a phase of yours reads its config, give the settings as `config`.',
      },
    );
    return undefined;
  }
}

/** The host as it was set up, or as init would find it. */
async function ownNode({ given, host }: PrepareContext, observed: ObservedNode): Promise<ResolvedNode> {
  if (observed.endpoint) return nodeSettingsOf(host, observed);
  return completeInitNode({}, await findNodeDefaults(host, { ...given.init, isControlPlane: true }));
}

/** Stands for any control plane. Only files that are written under a root get this machine's name. */
async function nodeElsewhere(context: PrepareContext, aim: Aim, asks: boolean): Promise<ResolvedNode> {
  const hostname = phaseThatNeeds(aim, 'host') ? (await context.host.facts()).hostname : '';
  const localAPIEndpoint = asks ? await advertisedEndpoint(context) : undefined;
  const found = { hostname, criSocket: DEFAULT_CRI_SOCKET, advertiseAddress: localAPIEndpoint?.advertiseAddress };
  return { ...completeInitNode({ localAPIEndpoint }, found), isElsewhere: true };
}

function over({ given, isList, phases }: PrepareContext, stored: ResolvedConfig): Config {
  const { dns, proxy } = stored.cluster;
  // `init phase addon` is how an addon that init skipped is installed later.
  const isNamed = !isList && phases.includes('addon');
  const base = isNamed
    ? { ...stored.cluster, dns: { ...dns, disabled: false }, proxy: { ...proxy, disabled: false } }
    : stored.cluster;
  const quiet = { info: () => {}, warn: () => {} };
  const cluster: ClusterConfiguration = keepCluster(quiet, base, given.cluster ?? {}, {});
  return {
    ...given,
    cluster,
    kubelet: overlaid(stored.given.kubelet, given.kubelet, [null]),
    kubeProxy: overlaid(stored.given.kubeProxy, given.kubeProxy, [null]),
  };
}

/** Checks the config, and fills in what it leaves out about the node. */
async function resolveOver(context: PrepareContext, node: ResolvedNode, given: Config): Promise<ResolvedConfig> {
  const { advertiseAddress, bindPort } = node.localAPIEndpoint;
  const { nodeRegistration, localAPIEndpoint } = given.init ?? {};
  const found: FoundDefaults = {
    hostname: node.name || 'localhost',
    criSocket: node.criSocket,
    advertiseAddress: advertiseAddress || NO_ADDRESS,
    proxyVariables: node.proxyVariables,
    kubernetesVersion: await defaultVersion(context, given),
  };
  const init = {
    ...given.init,
    localAPIEndpoint: { ...localAPIEndpoint, bindPort: localAPIEndpoint?.bindPort || bindPort },
  };
  const { config, warnings } = resolveInit({ ...given, init }, found);
  reportWarnings(context.report, warnings);
  const hasAddress = advertiseAddress !== '' || !isUnspecifiedAddress(localAPIEndpoint?.advertiseAddress);
  const own: Partial<ResolvedNode> = {
    isElsewhere: node.isElsewhere,
    rememberedPatches: node.rememberedPatches,
    ...(!nodeRegistration?.name && { name: node.name }),
    ...(!nodeRegistration?.kubeletExtraArgs && { kubeletExtraArgs: node.kubeletExtraArgs }),
    ...(!hasAddress && { localAPIEndpoint: node.localAPIEndpoint }),
  };
  return { ...config, node: { ...config.node, ...own } };
}

/** Refuses the phases for which a control plane's own host would have had to stand in. */
async function refuseUnmet(
  { given, cluster }: PrepareContext,
  aim: Aim,
  { cluster: settings, node }: ResolvedConfig,
): Promise<void> {
  const refuse = (phase: string, lack: string, hint: string): never => {
    const message = `Nothing was changed: this host is no control plane of the cluster, so the phase ${phase} needs ${lack}`;
    throw new TkadmError({ code: 'not-a-control-plane', message, hint });
  };
  const [marks, issues] = [phaseThatNeeds(aim, 'node'), phaseThatNeeds(aim, 'tokens')];
  if (marks && !given.init?.nodeRegistration?.name)
    refuse(marks, "a Node's name", 'Give it with the config field `nodeRegistration.name`.');
  if (issues && !given.init?.bootstrapTokens?.length && (await cluster.get(CLUSTER_INFO)))
    refuse(
      issues,
      'to be told which tokens to create',
      'List them in `init.bootstrapTokens`. Or make one with `createToken`, or with `tkadm token create`.',
    );
  const proxy = [...aim.needs.keys()].find(
    (path) => /(^|\/)kube-proxy$/.test(path) && aim.needs.get(path) === 'config',
  );
  if (proxy && !settings.proxy.disabled && !settings.controlPlaneEndpoint && !node.localAPIEndpoint.advertiseAddress)
    refuse(
      proxy,
      "the API server's address, which the cluster does not publish",
      'Give it with the config field `controlPlaneEndpoint`.',
    );
}
