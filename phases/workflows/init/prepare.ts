import { posix } from 'node:path';
import type { Outputs, PhaseContext } from '../../../lib/engine/phase.js';
import type { PrepareContext, Prepared } from '../../../lib/engine/workflow.js';
import { controlPlaneUrl, localApiUrl } from '../../../lib/model/config/derived.js';
import { DEFAULT_CRI_SOCKET, type FoundDefaults } from '../../../lib/model/config/node-defaults.js';
import type { ResolvedConfig } from '../../../lib/model/config/resolved.js';
import { resolveInit } from '../../../lib/model/documents/resolve.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import {
  findNodeDefaults,
  inheritedProxyVariables,
  reportWarnings,
  requireLinux,
} from '../../../lib/node/defaults/found.js';
import { defaultVersion } from '../../../lib/node/defaults/version.js';
import { continueFrom, earlierRun, unlessUnreadable } from '../../../lib/node/history/earlier-run.js';
import { apiServerAddress, type ObservedNode, observeNode } from '../../../lib/node/observe/observe.js';
import { clusterSettings, nodeSettings } from '../../../lib/node/store/settings.js';
import type { NodeState } from '../../../lib/node/store/state.js';
import { loadKubeConfig } from '../../../lib/ports/cluster/credentials.js';
import { readPatches } from '../../../lib/ports/files/patches.js';
import { adminText } from '../shared/admin-text.js';
import { adminRightsSteps, firstChange, recordSteps } from '../shared/steps.js';
import { findAim } from './aim.js';
import { aimedConfig } from './aimed-config.js';
import { checkCorrection, clearEarlierConfig, isCorrected, updateEtcdAddress } from './correct.js';
import { headStart } from './head-start.js';
import { refuseChangeInUse, refuseMember } from './live-cluster.js';

/** What init, or a bare list of phases, returns. */
export interface InitResult extends Readonly<Outputs> {
  /** The path of the administrator's kubeconfig, on the run's host. */
  readonly kubeconfig: string;
  /** Its text, which works as the option `kubeconfig` on any machine. It holds a key. Absent if the host has no such file. */
  readonly kubeconfigText?: string;
  /** The URL of the API server: the cluster's shared one, or else this node's. */
  readonly server: string;
  readonly nodeName: string;
  readonly kubernetesVersion: string;
  /** Only with a planned file. `isFirst` is false for a node that joined others of its role. */
  readonly planned?: { readonly role: 'control-plane' | 'etcd'; readonly isFirst: boolean };
}

const API_PHASE = /^(upload-config|mark-control-plane|bootstrap-token|addon)\b/;

/** Fills in the config from the host, checks it, and decides how this run stands to an earlier one. */
export async function prepareInit(context: PrepareContext): Promise<Prepared> {
  const { given, host, report, options, isWhole } = context;
  const observed = await observeNode(host);
  const aim = await findAim(context, observed);
  const aimed = aim && (await aimedConfig(context, aim, observed));
  if (aimed) {
    await readPatches(host, aimed.config, report);
    return { ...aimed, ...(await access(context, aimed.config, observed)) };
  }

  if (!options.executor) await requireLinux(host);
  const earlier = earlierRun(context, observed, 'init');
  const [nodeDefaults, kubernetesVersion] = await Promise.all([
    options.executor
      ? processDefaults(context, earlier)
      : findNodeDefaults(host, { ...given.init, isControlPlane: true }, earlier),
    defaultVersion(context, given, earlier?.found.kubernetesVersion),
  ]);
  const found = { ...nodeDefaults, kubernetesVersion };
  const { config, warnings } = resolveInit(given, found);
  reportWarnings(report, warnings);
  // Reading them now makes a bad patch fail before anything is written.
  const patches = await readPatches(host, config, report);
  const { steps: rights = [], ...prepared } = await access(context, config, observed, earlier);
  if (!isWhole) return { ...prepared, config, steps: rights };

  const settings = { ...clusterSettings(config), ...nodeSettings(config.node, patches) };
  if (!earlier) await refuseMember(context, config, observed);
  const caPath = posix.join(config.cluster.certificatesDir, 'ca.crt');
  const run = { workflow: 'init', found, settings, caPath, patches } as const;
  const continued = continueFrom(earlier, run);
  const isResumed = earlier?.status === 'unfinished';
  // Other nodes of a plan join at any moment, and its files do not change.
  if (isResumed && !given.plan)
    await refuseChangeInUse(context, { config, settings, api: apiServerAddress(observed) }, earlier);
  const isCorrection = isResumed && isCorrected(earlier, run);
  if (isCorrection) await checkCorrection(context, config, observed, earlier);
  // Each correction comes before the record changes, so that a kill in between is not taken for "already done".
  const steps = [
    ...(isCorrection && context.phases.includes('kubelet-start')
      ? [{ phase: clearEarlierConfig(earlier), before: firstChange(context) }]
      : []),
    ...(isResumed && !given.plan ? [{ phase: updateEtcdAddress }] : []),
    ...(await recordSteps(context, earlier, run)),
    ...rights,
  ];
  return {
    ...prepared,
    ...continued,
    config,
    steps,
    headStart: earlier ? undefined : await headStart(context, config, patches),
  };
}

/** How the phases reach the API, and the step that gives them their rights. */
async function access(
  context: PrepareContext,
  config: ResolvedConfig,
  observed: ObservedNode,
  earlier?: NodeState,
): Promise<Pick<Prepared, 'connection' | 'clusterIsAbsent' | 'steps'>> {
  const { host, options, isWhole } = context;
  if (options.kubeconfig !== undefined) return {};
  const admin = kubeconfigPath('admin', options.kubeconfigDirectory);
  // A manifest that cannot be read is about to be written again, or to be refused in preflight.
  const running = apiServerAddress(observed);
  // The shared address may be a load balancer that is not up yet, so init talks to its own API server.
  const server =
    isWhole || context.phases.includes('control-plane') ? localApiUrl(config) : running && `https://${running}`;
  // Deleting the binding is how a leaked admin.conf is revoked, so it is not made a second time.
  const wasGranted =
    isWhole && earlier?.status !== 'unfinished' && earlier?.phases.some((path) => API_PHASE.test(path));
  // A binding that was just made takes a while to take effect on a busy host.
  const grace = wasGranted ? undefined : config.node.timeouts.kubernetesAPICall;
  return {
    connection: { kubeconfig: admin, server, grace },
    clusterIsAbsent: isWhole ? earlier?.status !== 'finished' : !(await unlessUnreadable(host.stat(admin))),
    steps: wasGranted || config.node.role === 'etcd' ? [] : adminRightsSteps(context, server),
  };
}

/** Plain processes serve no pod or node, so they listen on loopback itself and need no route or container runtime. */
async function processDefaults({ given, host }: PrepareContext, earlier?: NodeState): Promise<FoundDefaults> {
  const { hostname, env } = await host.facts();
  const advertiseAddress = given.init?.localAPIEndpoint?.advertiseAddress;
  return {
    hostname,
    criSocket: DEFAULT_CRI_SOCKET,
    ...earlier?.found,
    proxyVariables: inheritedProxyVariables(env, earlier),
    advertiseAddress,
  };
}

export async function initResult(context: PhaseContext): Promise<InitResult> {
  const { config, host, options } = context;
  const kubeconfig = host.locate(kubeconfigPath('admin', options.kubeconfigDirectory));
  return {
    kubeconfig,
    kubeconfigText: await adminText(context),
    server: await serverOf(context),
    nodeName: config.node.name,
    kubernetesVersion: config.cluster.kubernetesVersion,
  };
}

/** A cluster that kubeadm did not make may publish no address of its own. */
async function serverOf({ config, host, options }: PhaseContext): Promise<string> {
  const isKnown = config.cluster.controlPlaneEndpoint ?? config.node.localAPIEndpoint.advertiseAddress;
  if (isKnown || options.kubeconfig === undefined) return controlPlaneUrl(config);
  return (await loadKubeConfig(options.kubeconfig, host.inputs)).getCurrentCluster()?.server ?? '';
}
