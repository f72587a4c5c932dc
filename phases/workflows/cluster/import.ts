// The file for a cluster that exists.

import { hostname } from 'node:os';
import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { canonicalIp, trySplitHostPort } from '../../../lib/base/addresses/address.js';
import { type Destination, formatDestination, parseDestination } from '../../../lib/base/addresses/destination.js';
import type { Reporter } from '../../../lib/base/effects/events.js';
import { TkadmError } from '../../../lib/base/errors/error.js';
import { type Context, contextFor, type Session, withSession } from '../../../lib/engine/session.js';
import { API_ENDPOINT_ANNOTATION } from '../../../lib/model/components/api-server.js';
import { compact } from '../../../lib/model/config/cluster-defaults.js';
import type { Config, InventoryHost } from '../../../lib/model/config/config.js';
import { DEFAULT_BIND_PORT } from '../../../lib/model/config/node-defaults.js';
import { type WrittenPatch, writtenPatch } from '../../../lib/model/documents/patches.js';
import { SYSTEM_NAMESPACE } from '../../../lib/model/objects/refs.js';
import type { Patch } from '../../../lib/model/patches/patch.js';
import { readProtections } from '../../../lib/node/stored/protections.js';
import { splitPatches } from '../../../lib/operations/config/edits.js';
import { announceSecrets } from '../../../lib/operations/config/secrets.js';
import { storedDocuments } from '../../../lib/operations/config/stored.js';
import { ownLabelsAndTaints } from '../../../lib/operations/nodes/labels.js';
import type { Absent } from './fleet.js';
import { type ImportedHost, importHost, type Stranger, strangerAt } from './import-host.js';
import { readClusterFacts, roleOf, throughLead } from './lead.js';
import type { Member } from './member.js';
import type { ConnectOptions } from './options.js';
import { resolveDestination, visit, visitAll } from './visit.js';

/** An API server that is down does not come up by being waited for. */
const API_PATIENCE = 10_000;

/** What {@link importCluster} takes. */
export interface ImportOptions extends ConnectOptions {
  /** The login to one control plane, such as `ops@192.0.2.11`. By default this machine is that control plane. */
  readonly ssh?: string;
}

/**
 * The config that describes a running cluster, with an Inventory of its nodes. `dumpConfig` gives its text. The other
 * nodes are reached at their InternalIP, with the same user and port. It only reads. Warnings name each node that could
 * not be read, and each part that may hold a secret.
 */
export function importCluster(options: ImportOptions = {}): Promise<Config> {
  const { ssh, onEvent, signal, clock } = options;
  const first = {
    name: ssh === undefined ? hostname() : parseDestination(ssh).host,
    role: 'control-plane',
    ssh,
  } as const;
  return withSession({ onEvent, signal, clock }, (local) =>
    visit(first, options, async (lead) => {
      requireControlPlane(lead);
      const login = ssh === undefined ? {} : await resolveDestination(local, ssh);
      const host = { ...lead.host, name: lead.observed.name };
      const briefly = { host, onEvent, signal, clock, apiTimeout: API_PATIENCE };
      return throughLead(briefly, lead, (api) => describeCluster({ local, api, lead, login, options }));
    }),
  );
}

function requireControlPlane({ name, observed }: Member): void {
  if (observed.role === 'control-plane') return;
  throw new TkadmError({
    code: 'not-a-control-plane',
    message: `${name} is not a control plane`,
    hint: "Give the login to one of the cluster's control planes, with the option `ssh`.",
  });
}

interface Import {
  readonly local: Session;
  /** On the control plane that was given. */
  readonly api: Context;
  readonly lead: Member;
  readonly login: Omit<Destination, 'host'>;
  readonly options: ImportOptions;
}

async function describeCluster({ local: { report }, api, lead, login, options }: Import): Promise<Config> {
  const { stored, nodes } = await readClusterFacts(api);
  const context = contextFor({ ...api, report }, { ...api.config, cluster: stored });
  const [protections, advertised] = [await readProtections(api.cluster), await advertisedAddresses(api)];
  const documents = await storedDocuments(context, protections);
  const destinationOf = (host: string): string => formatDestination({ ...login, host });

  const own = { name: lead.observed.name, role: 'control-plane', ssh: options.ssh } as const;
  const others = linuxNodes(report, nodes)
    .filter(([name]) => name !== own.name)
    .map(([name, node]) => ({ name, role: roleOf(node), ssh: destinationOf(internalIp(node) ?? name) }));
  const read = (member: Member, ports: Pick<Context, 'host' | 'report'>): Promise<ImportedHost> =>
    importHost(
      { ...context, host: ports.host, report: ports.report },
      member,
      internalIp(nodes.get(member.listed.name)),
    );
  const found: (ImportedHost | Stranger | Absent)[] = [
    await read({ ...lead, listed: own }, api),
    ...(await visitAll(others, options, async (member, session) => strangerAt(member, lead) ?? read(member, session))),
  ];

  const { shared, own: patches } = splitPatches(
    found.map((one) => ({ role: one.listed.role, edits: 'edits' in one ? one.edits : undefined })),
  );
  const ips = [...nodes.values()].map(internalIp);
  const hosts = found.map((one, index): InventoryHost => {
    const { name, role } = one.listed;
    const node = nodes.get(name);
    const settings = { ...(node && ownLabelsAndTaints(node)), ...compact({ patches: written(patches[index] ?? []) }) };
    if ('edits' in one) return { ...one.listed, ...settings };
    // An address that leads to another machine must not be in the file, or a later run would work on that one.
    const ip = internalIp(node);
    const isDoubtful = 'stranger' in one || ips.indexOf(ip) !== ips.lastIndexOf(ip);
    const ssh = isDoubtful ? destinationOf(name) : one.listed.ssh;
    warnOfUnread(report, one, `${ssh}`);
    const address = role === 'worker' || isDoubtful ? undefined : (advertised.get(name) ?? ip);
    return { ...compact({ name, role, ssh, address }), ...settings };
  });

  for (const [name, document] of Object.entries(documents)) announceSecrets(report, `its ${name} settings`, document);
  announcePatches(report, 'the shared patches', shared);
  for (const [index, { name, kubeletExtraArgs }] of hosts.entries()) {
    announceSecrets(report, `the kubeletExtraArgs of ${name}`, kubeletExtraArgs);
    announcePatches(report, `the patches of ${name}`, patches[index] ?? []);
  }
  const tkadm = { ...protections, ...compact({ patches: written(shared) }) };
  return compact({
    init: sharedPort(found),
    ...documents,
    tkadm: Object.keys(tkadm).length > 0 ? tkadm : undefined,
    inventory: { hosts: hosts.toSorted(byRoleAndName) },
  });
}

function linuxNodes(report: Reporter, nodes: ReadonlyMap<string, V1Node>): [string, V1Node][] {
  const isWindows = ([, { status, metadata }]: [string, V1Node]): boolean =>
    (status?.nodeInfo?.operatingSystem || metadata?.labels?.['kubernetes.io/os']) === 'windows';
  const names = [...nodes].filter(isWindows).map(([name]) => name);
  const hint = 'tkadm works on Linux only. Go on upgrading those with kubeadm.';
  if (names.length > 0) report.warn(`The file leaves out the Windows nodes: ${names.join(', ')}`, { hint });
  return [...nodes].filter((entry) => !isWindows(entry));
}

function internalIp(node: V1Node | undefined): string | undefined {
  return canonicalIp(node?.status?.addresses?.find(({ type }) => type === 'InternalIP')?.address ?? '');
}

/** By node, for control planes that cannot be asked. */
async function advertisedAddresses({ cluster }: Context): Promise<Map<string | undefined, string | undefined>> {
  const labelSelector = 'component=kube-apiserver,tier=control-plane';
  const pods = await cluster.list<V1Pod>({ apiVersion: 'v1', kind: 'Pod', namespace: SYSTEM_NAMESPACE, labelSelector });
  return new Map(
    pods.map(({ metadata, spec }) => [
      spec?.nodeName,
      trySplitHostPort(metadata?.annotations?.[API_ENDPOINT_ANNOTATION] ?? '')?.host || undefined,
    ]),
  );
}

function warnOfUnread(report: Reporter, one: Stranger | Absent, ssh: string): void {
  const { name } = one.listed;
  const [reason, step] =
    'stranger' in one
      ? [one.stranger, `If ${name} is gone, delete its Node. Otherwise check that its \`ssh\`, ${ssh}, leads to it.`]
      : [one.error.message, one.error.hint ?? 'Mend that.'];
  report.warn(`${name} is listed without its kubelet's flags and its patches. ${reason}`, {
    hint: `${step} Then import again. Until then, \`tkadm cluster apply\` keeps what the file does not mention.`,
  });
}

function written(patches: readonly Patch[]): WrittenPatch[] {
  return patches
    .map(writtenPatch)
    .map((patch) => compact({ ...patch, type: patch.type === 'strategic' ? undefined : patch.type }));
}

function announcePatches(report: Reporter, where: string, patches: readonly Patch[]): void {
  for (const { target, body } of patches) announceSecrets(report, `${where} for ${target}`, body);
}

/** A control plane that joins later is to listen where the others do. */
function sharedPort(found: readonly (ImportedHost | Stranger | Absent)[]): Config['init'] {
  const [bindPort, ...others] = new Set(found.flatMap((one) => ('edits' in one && one.bindPort) || []));
  return others.length > 0 || bindPort === DEFAULT_BIND_PORT ? undefined : { localAPIEndpoint: { bindPort } };
}

function byRoleAndName(a: InventoryHost, b: InventoryHost): number {
  return a.role.localeCompare(b.role, 'en') || a.name.localeCompare(b.name, 'en', { numeric: true });
}
