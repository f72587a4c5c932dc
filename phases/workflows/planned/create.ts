import { canonicalIp, joinHostPort, splitHostPort } from '../../../lib/base/addresses/address.js';
import type { Problem } from '../../../lib/base/errors/error.js';
import { tryParseDuration } from '../../../lib/base/time/duration.js';
import { SHARED_ENCRYPTION_KEY } from '../../../lib/model/catalogs/shared.js';
import { DEFAULT_CERTIFICATES_DIR } from '../../../lib/model/config/cluster-defaults.js';
import type {
  Config,
  InitConfiguration,
  InventoryHost,
  JoinConfiguration,
  NodePlan,
} from '../../../lib/model/config/config.js';
import { DEFAULT_BIND_PORT } from '../../../lib/model/config/node-defaults.js';
import { dumpConfig } from '../../../lib/model/documents/print.js';
import { validateConfig } from '../../../lib/model/documents/validate.js';
import { resolveHardening } from '../../../lib/model/hardening/flags.js';
import { caPins } from '../../../lib/model/pki/pins.js';
import {
  founderOf,
  invalidPlan,
  nodeProblems,
  PLAN_FORMAT,
  type PlannedNode,
  withRole,
} from '../../../lib/model/plan/nodes.js';
import { SEALED_ETCD_TOKEN, SEALED_TOKEN, sealAll, sealedTokenName } from '../../../lib/model/plan/sealing.js';
import { clusterProblems, evenMembersWarning, forControlPlanes, withFamilyDefaults } from './cluster.js';
import { readInventory, withHostPatches, withHostSettings } from './inventory.js';
import { checkSecrets, type PlanSecrets } from './secrets.js';

/** A machine of a plan. */
export interface PlanHost {
  readonly name: string;
  /** The IP address that the other nodes reach it at. */
  readonly address: string;
}

/** What {@link createPlan} takes. */
export interface PlanOptions {
  readonly secrets: PlanSecrets;
  /** What every file starts from. It must have a `cluster.controlPlaneEndpoint`. Its `inventory` may list the nodes. */
  readonly config: Config;
  /** This and the two other lists cannot be given beside an Inventory. */
  readonly controlPlanes?: readonly PlanHost[];
  /** Without any, each control plane runs etcd. */
  readonly etcdNodes?: readonly PlanHost[];
  readonly workers?: readonly PlanHost[];
  /** How long after the secrets were made the cluster may be founded, as a Go duration. `24h` by default. */
  readonly foundWithin?: string;
}

/** The config files of a whole cluster. */
export interface Plan {
  /** What `init` needs beside the file of a control plane or an etcd node. */
  readonly certificateKey: string;
  /** `file` is the text of its config file. The list of roles is open. */
  readonly nodes: readonly (PlannedNode & { readonly file: string })[];
  /** A config file for any number of workers, which take their hosts' names. */
  readonly anyWorker: string;
  readonly warnings: readonly Problem[];
}

export const ETCD_ROLE = 'node-role.kubernetes.io/etcd';
/** Machines that are ordered together come up minutes apart. */
const TIMEOUTS = { discovery: '30m0s' };

/**
 * The second step of a plan: makes each node's config file. The same options give the same files.
 * @throws `invalid-plan` or `invalid-config`, with every problem in `problems`
 */
export function createPlan(options: PlanOptions): Plan {
  const { secrets, controlPlanes = [], etcdNodes = [], workers = [], foundWithin = '24h' } = options;
  checkSecrets(secrets);
  const inventory = readInventory(options.config ?? {}, [...controlPlanes, ...etcdNodes, ...workers]);
  const lists = { etcd: etcdNodes, 'control-plane': controlPlanes, worker: workers };
  const nodes = (['etcd', 'control-plane', 'worker'] as const).flatMap((role) =>
    (inventory?.hosts.filter((host) => host.role === role) ?? lists[role]).map(({ name = '', address = '' }) => ({
      name: name.toLowerCase(),
      address: canonicalIp(address) ?? address,
      role,
    })),
  );
  const base = { ...options.config, cluster: withFamilyDefaults(options.config?.cluster ?? {}, nodes) };
  // The plan supplies a worker's discovery, without which its document is not whole.
  const warnings = validateConfig({ ...base, join: undefined });
  const window = tryParseDuration(foundWithin) ?? 0;
  const problems = [...nodeProblems(nodes), ...clusterProblems(base.cluster, nodes)];
  if (window <= 0) problems.push({ subject: 'foundWithin', message: 'must be a duration above zero, such as 2h' });
  if (base.plan) problems.push({ message: "The base config is a planned node's file", hint: 'Give a plain one.' });
  if (problems.length > 0) throw invalidPlan(problems);

  const foundBefore = new Date(Date.parse(secrets.createdAt) + window).toISOString().replace(/\.\d+/, '');
  const inputs = { base, secrets, nodes, foundBefore };
  const anyWorker = workerConfig(inputs);
  validateConfig({ ...anyWorker, source: base.source });
  const configOf = (node: PlannedNode): Config => {
    const host = inventory?.hosts.find(({ name }) => name === node.name);
    const own = { ...inputs, host, base: { ...base, tkadm: withHostPatches(base.tkadm, host) } };
    return (node.role === 'worker' ? workerConfig : equalConfig)(own, node);
  };
  return {
    certificateKey: secrets.certificateKey,
    nodes: nodes.map((node) => ({ ...node, file: dumpConfig(configOf(node)) })),
    anyWorker: dumpConfig(anyWorker),
    warnings: [...warnings, ...(inventory?.warnings ?? []), ...evenMembersWarning(base.cluster, nodes)],
  };
}

interface Inputs {
  readonly base: Config & Required<Pick<Config, 'cluster'>>;
  readonly secrets: PlanSecrets;
  readonly nodes: readonly PlannedNode[];
  readonly foundBefore: string;
  /** The Inventory's entry for the node whose file is being made. */
  readonly host?: InventoryHost;
}

/** The file of a control plane or an etcd node. */
function equalConfig(inputs: Inputs, node: PlannedNode): Config {
  const { base, secrets, nodes, foundBefore } = inputs;
  const { certificateKey, bootstrapTokens = [], ...common } = base.init ?? {};
  const isEtcd = node.role === 'etcd';
  const registration = registrationOf(inputs, common, node);
  const init: InitConfiguration = {
    ...common,
    nodeRegistration: isEtcd ? { ...registration, taints: etcdTaints(inputs.host) } : registration,
    localAPIEndpoint: { ...common.localAPIEndpoint, advertiseAddress: node.address },
    timeouts: { ...TIMEOUTS, ...common.timeouts },
    bootstrapTokens:
      setsUpApi(inputs, node) && bootstrapTokens.length > 0
        ? bootstrapTokens.map((settings) => ({ ...settings, token: undefined }))
        : undefined,
  };
  const plan: NodePlan = {
    formatVersion: PLAN_FORMAT,
    thisNode: node.name,
    nodes,
    foundBefore: node === founderOf(nodes) ? foundBefore : undefined,
    sealed: sealAll(secretsOf(inputs, node), secrets.certificateKey),
  };
  const { cluster, kubelet, kubeProxy, tkadm } = base;
  return isEtcd
    ? { init, cluster, kubelet, tkadm, plan }
    : { init, cluster: forControlPlanes(cluster, nodes), kubelet, kubeProxy, tkadm, plan };
}

function etcdTaints(host: InventoryHost | undefined): InventoryHost['taints'] {
  const others = host?.taints?.filter(({ key, effect }) => key !== ETCD_ROLE || effect !== 'NoSchedule') ?? [];
  return [{ key: ETCD_ROLE, effect: 'NoSchedule' }, ...others];
}

function setsUpApi({ nodes }: Inputs, node: PlannedNode): boolean {
  return node === withRole(nodes, 'control-plane')[0];
}

function secretsOf(inputs: Inputs, node: PlannedNode): Record<string, string> {
  const { files, token, etcdToken } = inputs.secrets;
  const hasEtcdNodes = withRole(inputs.nodes, 'etcd').length > 0;
  const needs = (name: string): boolean => {
    if (name.startsWith('etcd-ca.')) return !inputs.base.cluster.etcd?.external;
    if (node.role === 'etcd') return name === 'ca.crt';
    return name !== SHARED_ENCRYPTION_KEY || resolveHardening(inputs.base.tkadm).encryptSecrets;
  };
  const isFirst = setsUpApi(inputs, node);
  const laterTokens = (inputs.base.init?.bootstrapTokens ?? []).flatMap((settings, index) =>
    index > 0 && settings.token ? [[sealedTokenName(index), settings.token]] : [],
  );
  return {
    ...Object.fromEntries(Object.entries(files).filter(([name]) => needs(name))),
    ...(isFirst && { [SEALED_TOKEN]: token, ...Object.fromEntries(laterTokens) }),
    ...((node.role === 'etcd' || (isFirst && hasEtcdNodes)) && { [SEALED_ETCD_TOKEN]: etcdToken }),
  };
}

function workerConfig(inputs: Inputs, node?: PlannedNode): Config {
  const { base, secrets } = inputs;
  const { controlPlane, ...common } = base.join ?? {};
  const { host, port = base.init?.localAPIEndpoint?.bindPort || DEFAULT_BIND_PORT } = splitHostPort(
    base.cluster.controlPlaneEndpoint ?? '',
  );
  const bootstrapToken = {
    apiServerEndpoint: joinHostPort(host, port),
    token: secrets.token,
    caCertHashes: caPins(secrets.files['ca.crt'] ?? ''),
  };
  const join: JoinConfiguration = {
    caCertPath: `${base.cluster.certificatesDir ?? DEFAULT_CERTIFICATES_DIR}/ca.crt`,
    ...common,
    nodeRegistration: registrationOf(inputs, common, node),
    discovery: { bootstrapToken },
    timeouts: { ...TIMEOUTS, ...common.timeouts },
  };
  return { join, tkadm: base.tkadm, plan: { formatVersion: PLAN_FORMAT, thisNode: node?.name, nodes: node && [node] } };
}

/** Left alone, a kubelet prefers IPv4 and the default route. One address would take a family from a dual-stack Node. */
function registrationOf(
  { base, nodes, host }: Inputs,
  { nodeRegistration: shared = {} }: InitConfiguration | JoinConfiguration,
  node: PlannedNode | undefined,
): InitConfiguration['nodeRegistration'] {
  const nodeRegistration = withHostSettings(shared, host);
  const { kubeletExtraArgs: args = [] } = nodeRegistration;
  const { podSubnet, serviceSubnet } = base.cluster.networking ?? {};
  const isLeftAlone = `${podSubnet}${serviceSubnet}`.includes(',') || args.some(({ name }) => name === 'node-ip');
  const value = node?.address ?? (nodes[0]?.address.includes(':') ? '::' : undefined);
  const kubeletExtraArgs = value && !isLeftAlone ? [...args, { name: 'node-ip', value }] : args;
  return { ...nodeRegistration, name: node?.name, ...(kubeletExtraArgs.length > 0 && { kubeletExtraArgs }) };
}
