// What a run of `cluster apply` goes by. It is worked out anew by each run, from the file, the hosts and the cluster.

import type { V1Node } from '@kubernetes/client-node';
import lt from 'semver/functions/lt.js';
import { together } from '../../../../lib/base/effects/together.js';
import { isVersionLabel, tryParseVersion, withV } from '../../../../lib/base/versions/version.js';
import { withSession } from '../../../../lib/engine/session.js';
import type { Protections } from '../../../../lib/model/config/config.js';
import type { Manifest } from '../../../../lib/model/objects/manifests.js';
import { defaultVersion } from '../../../../lib/node/defaults/version.js';
import { protectionsOf } from '../../../../lib/node/stored/protections.js';
import { readUpgradeRecord, type UpgradeRecord } from '../../../../lib/node/stored/upgrade-record.js';
import { isCordonedByTkadm } from '../../../../lib/operations/nodes/cordon.js';
import { refuseProblems } from '../checks.js';
import type { ClusterFile } from '../file.js';
import type { Fleet } from '../fleet.js';
import { type ClusterFacts, chooseLead, controlPlanesOf, readClusterFacts, throughLead } from '../lead.js';
import { isControlPlane, type Member, versionOn } from '../member.js';
import { type HostSettings, readHostSettings } from './host-settings.js';
import type { ApplyClusterOptions } from './options.js';
import { problemsWithCluster, problemsWithHosts } from './problems.js';

export interface Plan {
  readonly options: ApplyClusterOptions;
  /** The control plane that the API is reached through. Without `cluster`, it is about to create the cluster. */
  readonly lead: Member;
  readonly cluster: ClusterFacts | undefined;
  readonly version: string;
  /** The listed nodes that an upgrade has yet to finish, those that are off too. */
  readonly toUpgrade: readonly string[];
  /** Some control planes have left the version that the cluster stores, or have yet to reach it. */
  readonly isBetweenVersions: boolean;
  /** The hosts that have yet to join, or to register again. */
  readonly toJoin: readonly Member[];
  readonly settingsOf: (member: Member) => HostSettings;
  readonly manifests: readonly Manifest[];
}

/** @throws `invalid-inventory`, with every host that stands in the way */
export async function makePlan(
  fleet: Fleet,
  options: ApplyClusterOptions,
  manifests: readonly Manifest[],
): Promise<Plan> {
  const existing = controlPlanesOf(fleet);
  const lead = existing.length > 0 ? await chooseLead(fleet, existing) : chooseFounder(fleet);
  const problems = problemsWithHosts(fleet);
  const reading = lead && existing.length > 0 ? readCluster(fleet, lead, problems.length > 0) : undefined;
  // With other problems to tell, a cluster that does not answer is most likely their result.
  const { cluster, record } =
    (await reading?.catch((error: unknown) => (problems.length > 0 ? undefined : Promise.reject(error)))) ?? {};
  if (!lead || (reading && !cluster)) refuseProblems(problems);
  const version = await versionFor(fleet, lead as Member, cluster);
  refuseProblems([...problems, ...problemsWithCluster(fleet, cluster, version)]);

  const isBetweenVersions = existing.some((member) => versionOn(member) !== cluster?.stored.kubernetesVersion);
  const isRecorded = record?.kubernetesVersion === version;
  const begins = !isRecorded && (isBetweenVersions || cluster?.stored.kubernetesVersion !== version);
  const isDue = (name: string, node: V1Node): boolean =>
    begins ||
    isCordonedByTkadm(node) ||
    (isRecorded && record.nodes.includes(name)) ||
    (options.prune === true && isBehind(node, version));
  const isNew = (name: string): boolean =>
    fleet.members.some((member) => member.name === name && member.state !== 'node');
  return {
    options,
    lead: lead as Member,
    cluster,
    version,
    toUpgrade: fleet.file.hosts.flatMap(({ name }) => {
      const node = cluster?.nodes.get(name);
      return node && !isNew(name) && isDue(name, node) ? [name] : [];
    }),
    isBetweenVersions,
    toJoin: fleet.members.filter(
      (member) => (cluster || member !== lead) && (member.state !== 'node' || !cluster?.nodes.has(member.name)),
    ),
    settingsOf: await readHostSettings(fleet, version),
    manifests,
  };
}

/** Any control plane will do. One that has begun, or has been given a CA, is the natural one. */
function chooseFounder({ members }: Fleet): Member | undefined {
  const candidates = members.filter(isControlPlane);
  return (
    candidates.find(({ state }) => state === 'founding') ??
    candidates.find(({ caPins }) => caPins.length > 0) ??
    candidates[0]
  );
}

function readCluster(
  fleet: Fleet,
  lead: Member,
  isBrief: boolean,
): Promise<{ cluster: ClusterFacts; record?: UpgradeRecord }> {
  const options = fleet.on(lead);
  return throughLead(isBrief ? { ...options, apiTimeout: 2_000 } : options, lead, async (context) => {
    const [cluster, record] = await together([readClusterFacts(context), readUpgradeRecord(context.cluster)]);
    return { cluster, record };
  });
}

/** The file's version. A file without one leaves a cluster at the one that it has. */
async function versionFor(fleet: Fleet, lead: Member, cluster: ClusterFacts | undefined): Promise<string> {
  const { config } = fleet.file;
  const given = config.cluster?.kubernetesVersion;
  if (given && !isVersionLabel(given)) return withV(given);
  if (!given && cluster) return cluster.stored.kubernetesVersion;
  const begun = cluster ? undefined : lead.observed.run?.found.kubernetesVersion;
  return `${await withSession(fleet.on(lead), (session) => defaultVersion(session, config, begun))}`;
}

/** The settings of the whole cluster once the file has been applied. */
export function protectionsAfter({ config }: ClusterFile, { cluster }: Plan): Protections {
  return { ...cluster?.protections, ...protectionsOf(config.tkadm) };
}

/** Whether a Node's kubelet is older than this version. */
export function isBehind({ status }: V1Node, version: string): boolean {
  const own = /^v\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?/.exec(status?.nodeInfo?.kubeletVersion ?? '')?.[0];
  return own !== undefined && tryParseVersion(own) !== undefined && lt(own, version);
}
