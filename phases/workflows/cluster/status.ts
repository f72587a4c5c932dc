// How a whole cluster is doing.

import type { V1Node } from '@kubernetes/client-node';
import { TkadmError } from '../../../lib/base/errors/error.js';
import { isVersionLabel, withV } from '../../../lib/base/versions/version.js';
import { type Context, type Session, withSession } from '../../../lib/engine/session.js';
import { versionOf } from '../../../lib/model/components/pods.js';
import type { InventoryHost } from '../../../lib/model/config/config.js';
import { reportWarnings } from '../../../lib/node/defaults/found.js';
import { installedKubeletVersion } from '../../../lib/node/kubelet/version.js';
import { readRotationState } from '../../../lib/node/stored/rotation-record.js';
import { check, error, PATIENCE, type StatusCheck, warning } from '../../../lib/operations/status/check.js';
import { rotationStatus } from '../../../lib/operations/status/credentials.js';
import { statusOf } from '../../../lib/operations/status/index.js';
import { csrStatus } from '../../../lib/operations/status/requests.js';
import { isSameCluster } from './checks.js';
import { readClusterFile } from './file.js';
import type { Absent } from './fleet.js';
import { type ClusterFacts, readClusterFacts, throughLead } from './lead.js';
import { isControlPlane, type Member } from './member.js';
import type { ClusterOptions } from './options.js';
import { visit, visitAll } from './visit.js';

/** How one host of an Inventory is doing. */
export interface HostStatus {
  readonly name: string;
  /** As the Inventory lists it. */
  readonly role: InventoryHost['role'];
  /** None of its checks has an error. */
  readonly healthy: boolean;
  /** As its Node reports it, or else the installed one. */
  readonly kubeletVersion?: string;
  /** Of its API server's manifest. Only a control plane that can be reached has one. */
  readonly controlPlaneVersion?: string;
  /** Absent if the API is down, or has no such Node. */
  readonly ready?: boolean;
  /** Absent if the API is down, or has no such Node. */
  readonly cordoned?: boolean;
  /** First `host`, which says whether the machine answers and is the node that is listed. Then those of `nodeStatus`. */
  readonly checks: readonly StatusCheck[];
}

/** What {@link clusterStatus} returns. */
export interface ClusterStatus {
  /** No check has an error, of the cluster or of a host. */
  readonly healthy: boolean;
  /** `file` is absent if the file names none, and `cluster` if the API is down. */
  readonly kubernetesVersion: { readonly file?: string; readonly cluster?: string };
  /** What concerns no single host: the API, the version, CSRs and a rotation. The list of names is open. */
  readonly checks: readonly StatusCheck[];
  /** In the order of the file. */
  readonly hosts: readonly HostStatus[];
  /** The names of the Nodes that the file lacks. They do not make the cluster unhealthy. */
  readonly unlisted: readonly string[];
}

interface Seen extends Pick<Member, 'listed' | 'state' | 'caPins'> {
  readonly node: Pick<Member['observed'], 'name' | 'role'>;
  readonly installed: string | undefined;
  readonly controlPlaneVersion: string | undefined;
  readonly checks: readonly StatusCheck[];
}

/**
 * Says how the cluster and each of its hosts are doing. It only reads, and needs no API server. A host that cannot be
 * reached is a finding, and no failure.
 */
export function clusterStatus(options: ClusterOptions): Promise<ClusterStatus> {
  const { onEvent, signal, clock } = options;
  return withSession({ onEvent, signal, clock }, async (local) => {
    const file = readClusterFile(options.config);
    reportWarnings(local.report, file.warnings);
    const visited = await visitAll(file.hosts, options, look);
    const nodes = visited.filter((one): one is Seen => 'node' in one && one.caPins.length > 0);
    const controlPlanes = nodes.filter((one) => one.node.role === 'control-plane');
    const reference = mostUsual(controlPlanes.filter(isControlPlane), nodes) ?? mostUsual(nodes, nodes);
    const { facts, checks } = await askApi(
      controlPlanes.filter((one) => reference && isSameCluster(one, reference)),
      options,
    );

    const hosts = await Promise.all(visited.map((one) => hostStatus(one, reference, facts?.nodes)));
    const given = file.config.cluster?.kubernetesVersion;
    const kubernetesVersion = {
      file: given && !isVersionLabel(given) ? withV(given) : given,
      cluster: facts?.stored.kubernetesVersion,
    };
    const all = [...checks, ...(await versionChecks(kubernetesVersion))];
    const names = new Set(file.hosts.map(({ name }) => name));
    local.signal.throwIfAborted();
    return {
      healthy: isHealthy(all) && hosts.every(({ healthy }) => healthy),
      kubernetesVersion,
      checks: all,
      hosts,
      unlisted: [...(facts?.nodes.keys() ?? [])].filter((name) => !names.has(name)),
    };
  });
}

async function look({ listed, state, caPins, observed }: Member, session: Session): Promise<Seen> {
  const failed = async (cause: unknown): Promise<StatusCheck[]> => [await check('setup', () => Promise.reject(cause))];
  const [checks, installed] = await Promise.all([
    state === 'new' ? [] : statusOf(session, observed, { isAlone: false }).then(({ checks }) => checks, failed),
    installedKubeletVersion(session.host),
  ]);
  const controlPlaneVersion = versionOf(observed.manifests.get('kube-apiserver'));
  const node = { name: observed.name, role: observed.role };
  return { listed, state, caPins, node, installed, controlPlaneVersion, checks };
}

/** The first of the candidates whose CA the most nodes have. That tells which cluster the file is about. */
function mostUsual(candidates: readonly Seen[], nodes: readonly Seen[]): Seen | undefined {
  const counted = candidates.map((one) => ({ one, count: nodes.filter((other) => isSameCluster(one, other)).length }));
  return counted.toSorted((a, b) => b.count - a.count)[0]?.one;
}

/** The lists that grow with the cluster are read once, through the first control plane that gives them. */
async function askApi(
  controlPlanes: readonly Seen[],
  options: ClusterOptions,
): Promise<{ facts?: ClusterFacts; checks: StatusCheck[] }> {
  const { onEvent, signal, clock } = options;
  const hint = 'Mend the first problem of a control plane. To create the cluster, run `tkadm cluster apply`.';
  let failure: unknown = new TkadmError({ code: 'api-unreachable', message: 'No listed API server is up', hint });
  const isUp = ({ checks }: Seen): boolean =>
    checks.some(({ name, state }) => ['kube-apiserver', 'cluster API'].includes(name) && state !== 'error');
  for (const { listed } of controlPlanes.filter(isUp)) {
    try {
      return await visit(listed, options, (member) => {
        const briefly = { host: member.host, onEvent, signal, clock, apiTimeout: PATIENCE };
        return throughLead(briefly, member, async (context) => ({
          facts: await readClusterFacts(context),
          checks: [
            await check('cluster API', async () => ({ detail: `answers on ${listed.name}` })),
            await check('CSRs', () => csrStatus(context)),
            ...(await rotationChecks(context)),
          ],
        }));
      });
    } catch (cause) {
      failure = cause;
    }
  }
  return { checks: [await check('cluster API', () => Promise.reject(failure))] };
}

async function rotationChecks({ cluster }: Context): Promise<StatusCheck[]> {
  const rotation = await readRotationState(cluster);
  return rotation ? [await check('rotation', async () => rotationStatus(rotation))] : [];
}

async function versionChecks({ file, cluster }: ClusterStatus['kubernetesVersion']): Promise<StatusCheck[]> {
  if (!cluster) return [];
  const message = `The file has Kubernetes ${file}, and the cluster ${cluster}`;
  const hint = 'If the file is the newer, `tkadm cluster apply` upgrades the cluster. Otherwise correct the file.';
  const problems = file && !isVersionLabel(file) && file !== cluster ? [warning(message, hint)] : [];
  return [await check('version', async () => ({ detail: cluster, problems }))];
}

async function hostStatus(
  one: Seen | Absent,
  reference: Seen | undefined,
  nodes: ReadonlyMap<string, V1Node> | undefined,
): Promise<HostStatus> {
  const { name, role } = one.listed;
  const seen = 'node' in one ? one : undefined;
  const node = nodes?.get(name);
  const identity = await check('host', async () => {
    if ('error' in one) return { detail: 'unreachable', problems: [error(one.error.message, one.error.hint)] };
    const [detail, message, hint] = mismatchOf(one, reference) ?? [];
    return { detail: detail ?? 'as listed', problems: message ? [error(message, hint)] : [] };
  });
  const checks = [identity, ...(seen?.checks ?? [])];
  return {
    name,
    role,
    healthy: isHealthy(checks),
    kubeletVersion: node?.status?.nodeInfo?.kubeletVersion || seen?.installed,
    controlPlaneVersion: seen?.controlPlaneVersion,
    ready: node && (node.status?.conditions ?? []).some(({ type, status }) => type === 'Ready' && status === 'True'),
    cordoned: node && node.spec?.unschedulable === true,
    checks,
  };
}

function mismatchOf(
  one: Seen,
  reference: Seen | undefined,
): [detail: string, message: string, hint: string] | undefined {
  const { listed, node, state } = one;
  if (state === 'new') return ['no node', `${listed.name} is not a node yet`, 'Run `tkadm cluster apply`.'];
  if (reference && one.caPins.length > 0 && !isSameCluster(one, reference)) {
    const message = `${listed.name} belongs to another cluster than ${reference.listed.name}: it has another CA`;
    return ['another cluster', message, 'Correct its `ssh`, or take it out of the file.'];
  }
  // Until its set-up has finished, a host's files do not tell its name or its role.
  if (state !== 'node') return undefined;
  if (node.name !== listed.name)
    return ['another node', `The host of ${listed.name} is the node ${node.name}`, 'Correct its `name` or its `ssh`.'];
  const message = `${listed.name} is listed with the role ${listed.role}, and has the role ${node.role}`;
  return node.role === listed.role ? undefined : ['another role', message, 'Correct its `role`.'];
}

function isHealthy(checks: readonly StatusCheck[]): boolean {
  return checks.every(({ state }) => state !== 'error');
}
