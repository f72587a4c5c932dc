import type { V1Node } from '@kubernetes/client-node';
import { kubeProxyConfig } from '../../../componentconfigs/kube-proxy.js';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { together } from '../../../lib/base/effects/together.js';
import { TkadmError } from '../../../lib/base/errors/error.js';
import { unverifiedWarning } from '../../../lib/base/versions/table.js';
import { dumpYaml } from '../../../lib/base/yaml/dump.js';
import type { PrepareContext, Prepared } from '../../../lib/engine/workflow.js';
import type { Config } from '../../../lib/model/config/config.js';
import type { ResolvedConfig, ResolvedNode } from '../../../lib/model/config/resolved.js';
import { resolveJoinNode } from '../../../lib/model/documents/resolve.js';
import { documentOf, type KubeconfigEntry } from '../../../lib/model/kubeconfig/document.js';
import { CONTROL_PLANE_LABEL, nodeRef } from '../../../lib/model/objects/refs.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { requireRoot } from '../../../lib/node/checks/root.js';
import { hasAddress } from '../../../lib/node/defaults/address.js';
import { findNodeDefaults, reportWarnings, requireLinux } from '../../../lib/node/defaults/found.js';
import { discover, explainRefusedToken } from '../../../lib/node/discovery/discover.js';
import { continueFrom, earlierRun } from '../../../lib/node/history/earlier-run.js';
import { isReady } from '../../../lib/node/kubelet/node-object.js';
import { observeNode, requireIntact } from '../../../lib/node/observe/observe.js';
import { PASSWORD_FILE } from '../../../lib/node/passwords/password.js';
import { PATCHES_FILE } from '../../../lib/node/store/patches.js';
import { nodeSettings } from '../../../lib/node/store/settings.js';
import type { NodeState } from '../../../lib/node/store/state.js';
import { readClusterConfiguration } from '../../../lib/node/stored/cluster-config.js';
import { protectionsOf, readProtections } from '../../../lib/node/stored/protections.js';
import { readPatches } from '../../../lib/ports/files/patches.js';
import { recordSteps } from '../shared/steps.js';
import { adminEntry } from './admin-entry.js';
import { discoverySource, hasJoined, ownEntry } from './membership.js';
import { refuseOtherSettings, withOwnSettings } from './own-settings.js';
import { withOwnCredentials } from './without-token.js';

/**
 * Finds the cluster, comes to trust it, and reads its configuration. It writes nothing.
 * @param find takes the place of discovery
 */
export async function prepareJoin(context: PrepareContext, find: typeof discover = discover): Promise<Prepared> {
  const { host, report, phases, isWhole } = context;
  await requireLinux(host);
  const observed = await observeNode(host);
  const earlier = earlierRun(context, observed, 'join');
  const asked = withOwnSettings(context, observed, earlier);
  const tokenless = await withOwnCredentials(context, asked, observed, earlier);
  const given = tokenless ?? asked;
  const admin = await adminEntry(context);
  const { node, found } = await resolveNode(context, admin?.given ?? given, earlier);
  if (phases.includes('preflight')) await requireRoot(host, report, node.ignorePreflightErrors);

  // A node that has its own credentials does without the token, which may have expired since.
  const own = await ownEntry(context, node, observed, earlier);
  const entry = own ?? admin?.entry ?? (await find(context, node.join?.discovery ?? {}, node.timeouts.discovery));
  const isJoined = isWhole && hasJoined(node, observed, earlier, entry);
  const keepsPatches = isJoined && !given.source?.positions.join;
  if (keepsPatches) requireIntact(observed, [PATCHES_FILE]);
  const { holder, ...prepared } = await readCluster(
    { ...context, given },
    { ...node, rememberedPatches: keepsPatches ? observed.patches : undefined },
    { entry, isOwnEntry: own !== undefined, isJoined },
  );
  const patches = await readPatches(host, prepared.config, report);
  if (!isWhole) return prepared;
  if (isJoined && !earlier) {
    refuseOtherSettings(observed, node, patches);
    // The join that finished here left no record: it may have been kubeadm's.
    return { ...prepared, history: 'finished' };
  }
  const run = {
    workflow: 'join',
    found,
    settings: nodeSettings(node, patches),
    discovery: tokenless ? earlier?.discovery : discoverySource(node),
    caPath: node.join?.caCertPath ?? '',
    patches,
  } as const;
  const continued = continueFrom(earlier, run);
  // A Node that registers again has lost a control plane's labels and taints.
  const isMarked = holder?.metadata?.labels?.[CONTROL_PLANE_LABEL] !== undefined;
  const settled = continued.settled?.filter((path) => isMarked || !path.endsWith('/mark-control-plane'));
  return { ...prepared, ...continued, settled, steps: await recordSteps(context, earlier, run) };
}

/** Prepares join's phases for a node that init has set up, and whose record stays init's. */
export async function prepareRegistration(context: PrepareContext, entry: KubeconfigEntry): Promise<Prepared> {
  const { node } = await resolveNode(context, context.given);
  const { config, connection } = await readCluster(context, node, { entry });
  return { config, connection };
}

async function resolveNode(
  context: PrepareContext,
  given: Config,
  earlier?: NodeState,
): Promise<{ node: ResolvedNode; found: NodeState['found'] }> {
  const { nodeRegistration, controlPlane } = given.join ?? {};
  const settings = {
    nodeRegistration,
    localAPIEndpoint: controlPlane?.localAPIEndpoint,
    isControlPlane: Boolean(controlPlane),
  };
  const found = await findNodeDefaults(context.host, settings, earlier);
  const { node, warnings } = resolveJoinNode(given, found);
  reportWarnings(context.report, warnings);
  warnOfUnusedDocuments(context);
  return { node, found };
}

/** How the cluster is reached, and whether this host is known to be one of its nodes. */
interface Access {
  readonly entry: KubeconfigEntry;
  /** The credentials are those that an earlier join won. */
  readonly isOwnEntry?: boolean;
  readonly isJoined?: boolean;
}

/** Reads the cluster's configuration, and the Node that holds this name. It refuses a name that is another host's. */
async function readCluster(
  context: PrepareContext,
  node: ResolvedNode,
  { entry, isOwnEntry, isJoined }: Access,
): Promise<Pick<Prepared, 'config' | 'connection'> & { holder: V1Node | undefined }> {
  const { host, phases } = context;
  const bootstrap = { kubeconfig: dumpYaml(documentOf(entry)), timeout: node.timeouts.kubernetesAPICall };
  const cluster = context.cluster.using(bootstrap);
  const [read, holder, tkadm] = await together([
    readConfig({ ...context, cluster }, node, { withOptional: !isOwnEntry }),
    phases.includes('kubelet-start') ? cluster.get<V1Node>(nodeRef(node.name)) : undefined,
    // Most clusters have none, and so answer with a 403 that is not worth waiting out.
    readProtections(context.cluster.using({ ...bootstrap, grace: 0 }), { mayBeForbidden: true }),
  ]).catch((error: unknown) => {
    throw explainRefusedToken(error, entry);
  });
  const config = { ...read, given: { ...read.given, tkadm } };
  // A Node stays Ready for a while after a reset. Whether this host is that node is for the approver to say.
  if (
    !isOwnEntry &&
    !isJoined &&
    holder &&
    isReady(holder) &&
    !(tkadm.nodePasswords && (await host.stat(PASSWORD_FILE))) &&
    !(await isOwnNode(context, holder))
  )
    throw nameInUse(node.name);

  const connection = node.role === 'control-plane' ? { kubeconfig: kubeconfigPath('admin') } : bootstrap;
  return { config: withDiscovered(config, entry), connection, holder };
}

function warnOfUnusedDocuments({ given, report }: PrepareContext): void {
  const documents = {
    ClusterConfiguration: given.cluster,
    KubeletConfiguration: given.kubelet,
    KubeProxyConfiguration: given.kubeProxy,
    // Every file of a plan has it.
    TkadmConfiguration: !given.plan && Object.values(protectionsOf(given.tkadm)).some(Boolean),
  };
  for (const [kind, document] of Object.entries(documents)) {
    if (document)
      report.warn(`A node that joins takes its ${kind} from the cluster, so the given one is not used`, {
        hint: "Use the config field `patches.directory` for what is this node's own.",
      });
  }
}

async function readConfig(
  context: PrepareContext,
  node: ResolvedNode,
  { withOptional }: { withOptional: boolean },
): Promise<ResolvedConfig> {
  const [cluster, kubelet] = await together([readClusterConfiguration(context.cluster), kubeletConfig.read(context)]);
  // After the required ones, so that a token without rights gets their error and no misleading warning.
  const kubeProxy = withOptional ? await kubeProxyConfig.read(context) : undefined;
  const unverified = unverifiedWarning(cluster.kubernetesVersion);
  if (unverified) reportWarnings(context.report, [unverified]);
  const given: Config = {
    ...context.given,
    cluster: undefined,
    kubelet: kubelet.status === 'found' ? kubelet.config : undefined,
    kubeProxy: kubeProxy?.status === 'found' ? kubeProxy.config : undefined,
  };
  return { cluster, node, given };
}

function withDiscovered(config: ResolvedConfig, discovered: KubeconfigEntry): ResolvedConfig {
  const { join } = config.node;
  return { ...config, node: { ...config.node, join: join && { ...join, discovered } } };
}

/** A planned host that was wiped finds its own Node, which stays Ready for most of a minute. */
async function isOwnNode({ host, given }: PrepareContext, { status }: V1Node): Promise<boolean> {
  const addresses = given.plan?.thisNode ? (status?.addresses ?? []) : [];
  return (await Promise.all(addresses.map(({ address }) => hasAddress(host, address)))).includes(true);
}

function nameInUse(name: string): TkadmError {
  return new TkadmError({
    code: 'node-name-taken',
    message: `The cluster already has a Ready Node named ${name}`,
    hint: `Give this one another name with the config field \`nodeRegistration.name\`. If the old one is gone for good, run \`kubectl delete node ${name}\` first.`,
  });
}
