import { formatDuration } from '../../base/time/duration.js';
import { NEWEST_VERIFIED_VERSION } from '../../base/versions/table.js';
import { isVersionLabel, withV } from '../../base/versions/version.js';
import { dumpGoYaml, dumpYaml } from '../../base/yaml/dump.js';
import { compact, completeCluster } from '../config/cluster-defaults.js';
import type {
  ClusterConfiguration,
  Config,
  InitConfiguration,
  Inventory,
  JoinConfiguration,
} from '../config/config.js';
import {
  completeInitNode,
  completeJoinNode,
  DEFAULT_BIND_PORT,
  DEFAULT_CRI_SOCKET,
  resolveTimeouts,
} from '../config/node-defaults.js';
import type { ResolvedNode } from '../config/resolved.js';
import { DOCUMENT_NAMES, DOCUMENT_TYPES } from '../schema/documents.js';
import { completeReset, completeUpgrade } from './maintenance.js';

type NodeDocument = InitConfiguration | JoinConfiguration;

const NO_HOST = { hostname: '', criSocket: DEFAULT_CRI_SOCKET };
const FIRST_KEYS = 'apiVersion kind name role ssh address labels taints target type key value'.split(' ');
const EXAMPLE_TOKEN = 'abcdef.0123456789abcdef';

function withTimeouts<Document extends Pick<NodeDocument, 'timeouts'>>(document: Document): Document {
  const timeouts = Object.entries(resolveTimeouts(document.timeouts)).map(([name, ms]) => [name, formatDuration(ms)]);
  return { ...document, timeouts: Object.fromEntries(timeouts) };
}

function withRegistration<Document extends NodeDocument>(document: Document, node: ResolvedNode): Document {
  const { nodeRegistration: given = {} } = document;
  const { imagePullPolicy, imagePullSerial } = node;
  const nodeRegistration = {
    ...given,
    imagePullPolicy,
    imagePullSerial,
    name: given.name && node.name,
    criSocket: given.criSocket && node.criSocket,
    taints: node.role === 'worker' ? given.taints : node.taints,
  };
  return withTimeouts({ ...document, nodeRegistration });
}

function withEndpoint<Part extends Pick<InitConfiguration, 'localAPIEndpoint'>>(part: Part): Part {
  const bindPort = part.localAPIEndpoint?.bindPort || DEFAULT_BIND_PORT;
  return { ...part, localAPIEndpoint: { ...part.localAPIEndpoint, bindPort } };
}

function spellOutInit(init: InitConfiguration): InitConfiguration {
  const node = completeInitNode(init, NO_HOST);
  return withEndpoint(withRegistration({ ...init, bootstrapTokens: node.bootstrapTokens }, node));
}

function spellOutJoin(join: JoinConfiguration): JoinConfiguration {
  const node = completeJoinNode(join, NO_HOST);
  const discovery = { ...join.discovery, tlsBootstrapToken: node.join?.discovery.tlsBootstrapToken };
  const controlPlane = join.controlPlane && withEndpoint(join.controlPlane);
  return withRegistration({ ...join, caCertPath: node.join?.caCertPath, discovery, controlPlane }, node);
}

function spellOutCluster(cluster: ClusterConfiguration, bindPort: number | undefined): ClusterConfiguration {
  const version = cluster.kubernetesVersion;
  const kubernetesVersion = version === undefined || isVersionLabel(version) ? version : withV(version);
  return { ...completeCluster(cluster, { kubernetesVersion: NEWEST_VERIFIED_VERSION, bindPort }), kubernetesVersion };
}

/**
 * A valid config with its defaults written out. What depends on the host, such as its name, its address and a random
 * token, stays unset, so that the result suits the same hosts as before.
 */
export function spellOutDefaults(config: Config): Config {
  const { cluster, join, reset, upgrade } = config;
  const init = (config.init ?? cluster) && spellOutInit(config.init ?? {});
  return compact({
    ...config,
    init,
    cluster: init && spellOutCluster(cluster ?? {}, init.localAPIEndpoint?.bindPort),
    join: join && spellOutJoin(join),
    reset: reset && withTimeouts(completeReset(reset)),
    upgrade: upgrade && withTimeouts(completeUpgrade(upgrade)),
  });
}

/** A config to start from for one command: its defaults, and examples where a value has to be chosen. */
export function defaultConfig(options: { command: 'init' | 'join' | 'reset' | 'upgrade'; hostname?: string }): Config {
  const nodeRegistration = { name: options.hostname ?? 'node', criSocket: DEFAULT_CRI_SOCKET };
  const bootstrapToken = {
    token: EXAMPLE_TOKEN,
    apiServerEndpoint: 'kube-apiserver:6443',
    unsafeSkipCAVerification: true,
  };
  const examples: Record<typeof options.command, Config> = {
    init: {
      init: {
        nodeRegistration,
        bootstrapTokens: [{ token: EXAMPLE_TOKEN }],
        localAPIEndpoint: { advertiseAddress: '1.2.3.4' },
      },
    },
    join: { join: { nodeRegistration, discovery: { bootstrapToken } } },
    reset: { reset: { criSocket: DEFAULT_CRI_SOCKET } },
    upgrade: { upgrade: {} },
  };
  const config = spellOutDefaults(examples[options.command]);
  const { init } = config;
  // Scripts replace the line that kubeadm prints, which has no v and no patch release.
  const kubernetesVersion = NEWEST_VERIFIED_VERSION.replace(/^v(\d+\.\d+).*/, '$1.0');
  // As in kubeadm, the example leaves the taints to the node's role.
  return init
    ? compact({
        ...config,
        cluster: { ...config.cluster, kubernetesVersion },
        init: { ...init, nodeRegistration: { ...init.nodeRegistration, taints: undefined } },
      })
    : config;
}

/** A config as the text of a file, one YAML document for each part. */
export function dumpConfig(config: Config): string {
  const documents = DOCUMENT_NAMES.filter((name) => config[name]).map((name) => {
    const { apiVersion, kind } = DOCUMENT_TYPES[name];
    if (name === 'inventory') return dumpInventory({ ...config.inventory, apiVersion, kind } as Inventory);
    if (DOCUMENT_TYPES[name].raw) return dumpGoYaml({ ...config[name], apiVersion, kind });
    const registration = name === 'init' || name === 'join' ? config[name]?.nodeRegistration : undefined;
    // kubeadm writes null for unset taints, and scripts replace that line.
    const nodeRegistration = registration && { ...registration, taints: registration.taints ?? null };
    return dumpYaml({ ...config[name], ...(nodeRegistration && { nodeRegistration }), apiVersion, kind });
  });
  return documents.join('---\n');
}

/** People read and edit this document most, so a host starts with its name and a patch with its target. */
function dumpInventory(inventory: Inventory): string {
  const rank = (key: string): number => (FIRST_KEYS.includes(key) ? FIRST_KEYS.indexOf(key) : FIRST_KEYS.length);
  const asItem = (item: object): string => `- ${inOrder(item).replace(/\n(?=[^\n])/g, '\n  ') || '{}\n'}`;
  const inOrder = (fields: object): string =>
    Object.entries(fields)
      .filter(([, value]) => value !== undefined)
      .sort(([a], [b]) => rank(a) - rank(b) || a.localeCompare(b))
      .map(([key, value]) =>
        ['hosts', 'patches', 'taints'].includes(key) && Array.isArray(value) && value.length > 0
          ? `${key}:\n${value.map(asItem).join('')}`
          : // A text that ends in empty lines is followed by the mark of a document's end.
            dumpYaml({ [key]: value }).replace(/^\.\.\.\n/m, ''),
      )
      .join('');
  return inOrder(inventory);
}
