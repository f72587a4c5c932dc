import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { clusterRoleBinding, group } from '../cluster/rbac.js';
import { controlPlaneUrl, localApiUrl } from '../config/derived.js';
import { resolveInit } from '../config/resolve.js';
import type { ResolvedConfig } from '../config/resolved.js';
import { readPatches } from '../patches/read.js';
import type { Outputs, PhaseContext } from '../workflow/phase.js';
import type { PrepareContext, Prepared } from '../workflow/workflow.js';
import { defaultVersion } from './default-version.js';
import { findNodeDefaults, reportWarnings, requireLinux } from './found-defaults.js';
import { alreadySetUp, continueFrom, earlierRun, membership, unlessUnreadable } from './history.js';
import { endOutdatedPods } from './outdated-pods.js';
import { kubeconfigPath } from './paths.js';
import { clusterSettings, differences, nodeSettings } from './settings.js';
import type { NodeState } from './state.js';
import { localApiEndpoint, readClusterConfiguration } from './stored-config.js';

/** What init, or a bare list of phases, returns. */
export interface InitResult extends Readonly<Outputs> {
  /** The path of the administrator's kubeconfig. */
  readonly kubeconfig: string;
  /** The URL of the API server: the cluster's shared one, or else this node's. */
  readonly server: string;
  readonly nodeName: string;
  readonly kubernetesVersion: string;
  /** Only with a planned file. `isFirst` is false for a node that joined others of its role. */
  readonly planned?: { readonly role: 'control-plane' | 'etcd'; readonly isFirst: boolean };
}

/** A binding that was just made takes a moment to take effect, and longer on a busy host. */
const NEW_RIGHTS_GRACE = 5_000;

/** Fills in the config from the host, checks it, and decides how this run stands to an earlier one. */
export async function prepareInit(context: PrepareContext): Promise<Prepared> {
  const { given, host, report, options, isWhole } = context;
  await requireLinux(host);
  const earlier = await earlierRun(context, 'init');
  const [nodeDefaults, kubernetesVersion] = await Promise.all([
    findNodeDefaults(host, { ...given.init, isControlPlane: true }, earlier),
    defaultVersion(context, given, earlier?.found.kubernetesVersion),
  ]);
  // Only plain processes, which serve no pod or node, listen on loopback itself.
  const ownAddress = options.executor && { advertiseAddress: given.init?.localAPIEndpoint?.advertiseAddress };
  const found = { ...nodeDefaults, ...ownAddress, kubernetesVersion };
  const { config, warnings } = resolveInit(given, found);
  reportWarnings(report, warnings);
  // Reading them now makes a bad patch fail before anything is written.
  const patches = await readPatches(host, config, report);

  const admin = kubeconfigPath('admin', options.kubeconfigDirectory);
  // A manifest that cannot be read is about to be written again, or to be refused in preflight.
  const running = await localApiEndpoint(host).catch(() => undefined);
  // The shared address may be a load balancer that is not up yet, so init talks to its own API server.
  const server =
    isWhole || context.phases.includes('control-plane') ? localApiUrl(config) : running && `https://${running}`;
  const connection = { kubeconfig: admin, server, grace: NEW_RIGHTS_GRACE };
  const prepared = {
    config,
    connection,
    clusterIsAbsent:
      options.kubeconfig === undefined &&
      (isWhole ? earlier?.status !== 'finished' : !(await unlessUnreadable(host.stat(admin)))),
    beforeFirstCall: (phaseContext: PhaseContext) => grantAdminRights(phaseContext, server),
  };
  if (!isWhole) return prepared;

  if (!earlier) await refuseMember(context, config, running);
  const settings = { ...clusterSettings(config), ...nodeSettings(config.node, patches) };
  const caPath = posix.join(config.cluster.certificatesDir, 'ca.crt');
  const record = continueFrom(earlier, { workflow: 'init', found, settings, caPath, patches });
  if (!earlier || !context.phases.includes('kubelet-start') || !isCorrected(earlier, { found, settings })) {
    return { ...prepared, ...record };
  }
  const beforeFirstWrite = async (phaseContext: PhaseContext): Promise<void> => {
    // Before the record changes, so that a kill in between is not taken for "already done".
    await endOutdatedPods(phaseContext, JSON.parse(earlier.settings['nodeRegistration.name'] ?? '""') as string);
    await record.beforeFirstWrite?.(phaseContext);
  };
  return { ...prepared, ...record, beforeFirstWrite };
}

function isCorrected(earlier: NodeState, now: Pick<NodeState, 'found' | 'settings'>): boolean {
  const isSameProxy = isDeepStrictEqual(earlier.found.proxyVariables ?? [], now.found.proxyVariables ?? []);
  return earlier.status === 'unfinished' && (!isSameProxy || differences(earlier.settings, now.settings).length > 0);
}

/** admin.conf has its rights from a binding, which only super-admin.conf can make. */
async function grantAdminRights({ host, cluster, options }: PhaseContext, server: string | undefined): Promise<void> {
  const kubeconfig = kubeconfigPath('super-admin', options.kubeconfigDirectory);
  if (options.kubeconfig !== undefined || !(await host.stat(kubeconfig))) return;
  const binding = clusterRoleBinding('kubeadm:cluster-admins', 'cluster-admin', [group('kubeadm:cluster-admins')]);
  await cluster.using({ kubeconfig, server }).ensure(binding, { policy: 'create' });
}

async function refuseMember(
  { host, cluster }: PrepareContext,
  config: ResolvedConfig,
  api: string | undefined,
): Promise<void> {
  const server = await membership(host);
  if (server === undefined) return;
  if (api === undefined) throw alreadySetUp(`this node is a worker of the cluster at ${server}`);
  const local = cluster.using({ kubeconfig: kubeconfigPath('admin'), server: `https://${api}`, timeout: 1_000 });
  const stored = await readClusterConfiguration(local).catch(() => undefined);
  const problems =
    stored && differences(clusterSettings({ cluster: stored, given: {} }), clusterSettings({ ...config, given: {} }));
  throw alreadySetUp(`this node is a control plane at ${api} that \`tkadm init\` did not make`, problems);
}

export function initResult({ config, host, options, outputs }: PhaseContext): InitResult {
  const kubeconfig = host.locate(kubeconfigPath('admin', options.kubeconfigDirectory));
  return {
    kubeconfig,
    server: controlPlaneUrl(config),
    nodeName: config.node.name,
    kubernetesVersion: config.cluster.kubernetesVersion,
    ...outputs,
  };
}
