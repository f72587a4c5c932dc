import { canonicalIp, ipFamily, splitHostPort } from '../../../lib/base/addresses/address.js';
import type { Reporter } from '../../../lib/base/effects/events.js';
import { TkadmError } from '../../../lib/base/errors/error.js';
import type { RawDocument } from '../../../lib/base/yaml/value.js';
import { AUTHORITIES, baseOf } from '../../../lib/model/catalogs/certificates.js';
import type { Config } from '../../../lib/model/config/config.js';
import { socketPath } from '../../../lib/model/config/node-defaults.js';
import type { Arg, ResolvedConfig } from '../../../lib/model/config/resolved.js';
import { resolveInit } from '../../../lib/model/documents/resolve.js';
import { defaultAddress, hasAddress } from '../../../lib/node/defaults/address.js';
import { detectCriSocket } from '../../../lib/node/defaults/cri-socket.js';
import { reportWarnings } from '../../../lib/node/defaults/found.js';
import {
  type KubeletSettings,
  SERVING_FIELDS,
  SERVING_FLAGS,
  savedKubelet,
  servingFiles,
} from '../../../lib/operations/backup/kubelet.js';
import { type Backup, savedFile } from '../../../lib/operations/backup/verify.js';
import type { HostPort } from '../../../lib/ports/host/port.js';

/** Where the restored node is to differ from the one that was backed up. */
export interface NodeChoices {
  readonly nodeName?: string;
  /** By default the old one. A host without it uses its own, if the cluster has a shared address elsewhere. */
  readonly advertiseAddress?: string;
  readonly criSocket?: string;
  readonly ignorePreflightErrors?: readonly string[];
}

/** These follow from the node's name, runtime and version, so they are made anew. */
const DERIVED_FLAGS = ['container-runtime-endpoint', 'hostname-override', 'pod-infra-container-image'];

/** The config of the node that is about to be restored. */
export async function restoredConfig(
  host: HostPort,
  report: Reporter,
  backup: Backup,
  choices: NodeChoices,
): Promise<ResolvedConfig> {
  const { node: old } = backup.archive;
  const name = choices.nodeName ?? old.name;
  const advertiseAddress = await chooseAddress(host, report, backup, choices.advertiseAddress);
  const hasOldSocket =
    old.criSocket !== undefined && (await host.stat(socketPath(old.criSocket)).catch(() => undefined));
  const criSocket = choices.criSocket ?? (hasOldSocket ? old.criSocket : undefined) ?? (await detectCriSocket(host));
  const nodeRegistration = { name, criSocket, ignorePreflightErrors: choices.ignorePreflightErrors };
  const init = { nodeRegistration, localAPIEndpoint: { advertiseAddress, bindPort: old.bindPort } };
  const found = { hostname: name, criSocket, proxyVariables: [] };
  const { config, warnings } = resolveInit({ cluster: backup.cluster, init } as Config, found);
  reportWarnings(report, warnings);

  const isRenamed = config.node.name !== old.name;
  const address = config.node.localAPIEndpoint.advertiseAddress;
  if (isRenamed || address !== old.advertiseAddress) requireCaKeys(backup);
  const { document, flags } = kubeletSettings(backup, report);
  const kubeletExtraArgs = kubeletArgs(flags, old.advertiseAddress, address);
  // Under its old name, the Node comes back with the taints that it had.
  const node = { ...config.node, taints: isRenamed ? old.taints : [], kubeletExtraArgs };
  return { cluster: config.cluster, node, given: { kubelet: await withUsableResolver(host, document) } };
}

async function chooseAddress(
  host: HostPort,
  report: Reporter,
  { archive, cluster }: Backup,
  given: string | undefined,
): Promise<string> {
  const old = archive.node.advertiseAddress;
  if (given === undefined ? await hasAddress(host, old) : canonicalIp(given) === old) return old;
  const shared = cluster.controlPlaneEndpoint && splitHostPort(cluster.controlPlaneEndpoint).host;
  if (shared && canonicalIp(shared) !== old) {
    const address = given ?? (await defaultAddress(host, ipFamily(old))) ?? '';
    report.warn(`The control plane moves from ${old} to ${address}`, { hint: `Point ${shared} at it.` });
    return address;
  }
  if (given !== undefined) {
    const hint = 'Correct their kubeconfigs, and the ConfigMaps kube-system/kube-proxy and kube-public/cluster-info.';
    report.warn(`The control plane moves to ${given}, but workers and clients still look for it at ${old}`, { hint });
    return given;
  }
  throw new TkadmError({
    code: 'address-not-here',
    message: `This host does not have ${old}, where the cluster's workers and clients look for the API server`,
    hint: 'Give the host that address. To restore under another all the same, give that one with the option `advertiseAddress`.',
  });
}

function requireCaKeys(backup: Backup): void {
  const missing = AUTHORITIES.filter(({ name }) => name !== 'front-proxy-ca')
    .map((authority) => `${baseOf(authority, backup.cluster)}.key`)
    .filter((path) => !savedFile(backup, path));
  if (missing.length === 0) return;
  const { name, advertiseAddress } = backup.archive.node;
  throw new TkadmError({
    code: 'external-ca',
    message: `The backup has no ${missing.join(' or ')}, so nothing can sign certificates for another name or address`,
    hint: `Restore it as ${name} at ${advertiseAddress}.`,
  });
}

/** As that kubelet ran, patches included, but without a serving certificate that the archive lacks. */
function kubeletSettings(backup: Backup, report: Reporter): KubeletSettings {
  const { document, flags } = savedKubelet(backup.archive.files);
  const missing = servingFiles(backup.archive.files).filter((path) => !savedFile(backup, path));
  if (missing.length === 0) return { document, flags };
  report.warn(`The backup has no ${missing.join(' or ')}, so the kubelet makes its own serving certificate`, {
    hint: `To use yours, put it on this host and set ${SERVING_FIELDS.join(' and ')} again.`,
  });
  return {
    document: Object.fromEntries(Object.entries(document).filter(([field]) => !SERVING_FIELDS.includes(field))),
    flags: flags.filter(({ name }) => !SERVING_FLAGS.includes(name)),
  };
}

function kubeletArgs(flags: readonly Arg[], oldAddress: string, address: string): Arg[] {
  const moved = (ip: string): string => (canonicalIp(ip) === oldAddress ? address : ip);
  return flags
    .filter(({ name }) => !DERIVED_FLAGS.includes(name))
    .map(({ name, value }) => ({ name, value: value.split(',').map(moved).join(',') }));
}

/** A resolver file that this host lacks would keep every pod from starting. */
async function withUsableResolver(host: HostPort, document: RawDocument): Promise<RawDocument> {
  const { resolvConf, ...rest } = document;
  return typeof resolvConf === 'string' && resolvConf && !(await host.stat(resolvConf)) ? rest : document;
}
