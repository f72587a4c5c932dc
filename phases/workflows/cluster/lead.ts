// The cluster's API, through any control plane whose own API server answers.

import type { V1Node } from '@kubernetes/client-node';
import { together } from '../../../lib/base/effects/together.js';
import { TkadmError } from '../../../lib/base/errors/error.js';
import { withDeadline } from '../../../lib/base/time/retry.js';
import { type Context, contextFor, type SessionOptions, withSession } from '../../../lib/engine/session.js';
import type { InventoryHost, Protections } from '../../../lib/model/config/config.js';
import type { ResolvedCluster } from '../../../lib/model/config/resolved.js';
import { CONTROL_PLANE_LABEL, NODES } from '../../../lib/model/objects/refs.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { apiServerAddress, observeNode } from '../../../lib/node/observe/observe.js';
import { nodeSettingsOf } from '../../../lib/node/observe/settings.js';
import { inTurn, type Turn } from '../../../lib/node/rollout/turn.js';
import { readClusterConfiguration } from '../../../lib/node/stored/cluster-config.js';
import { readProtections } from '../../../lib/node/stored/protections.js';
import type { ClusterPort } from '../../../lib/ports/cluster/port.js';
import { ETCD_ROLE } from '../planned/create.js';
import type { Fleet } from './fleet.js';
import { isControlPlane, type Member } from './member.js';

const ANSWER_WITHIN = 3_000;

/** The control planes that are set up. */
export function controlPlanesOf({ members }: Pick<Fleet, 'members'>): Member[] {
  return members.filter(({ state, observed }) => state === 'node' && observed.role === 'control-plane');
}

/** The first of these control planes whose API server is ready, or else the first. */
export async function chooseLead(fleet: Pick<Fleet, 'on'>, candidates: readonly Member[]): Promise<Member> {
  for (const member of candidates.length > 1 ? candidates : []) {
    const ready = throughLead(fleet.on(member), member, ({ cluster, signal }) =>
      withDeadline(signal, ANSWER_WITHIN, (soon) => cluster.probe('/readyz', soon)),
    );
    if ((await ready.catch(() => undefined))?.status === 200) return member;
  }
  if (candidates[0]) return candidates[0];
  throw new TkadmError({
    code: 'not-a-control-plane',
    message: 'No listed host that answers is a control plane',
    hint: 'Check that the control planes are up. To create the cluster, run `tkadm cluster apply`.',
  });
}

/**
 * Works with the API server of a control plane. That goes past the shared endpoint, which may not be up yet. The
 * context's config is what the node's own files tell.
 */
export function throughLead<T>(
  options: SessionOptions & { readonly apiTimeout?: number },
  lead: Pick<Member, 'observed'>,
  work: (context: Context) => Promise<T>,
): Promise<T> {
  return withSession(options, async (session) => {
    // It may have become a control plane since it was observed.
    const observed = apiServerAddress(lead.observed) ? lead.observed : await observeNode(session.host);
    const server = apiServerAddress(observed);
    const cluster = session.cluster.using({
      kubeconfig: kubeconfigPath('admin'),
      server: server && `https://${server}`,
      proxy: false,
    });
    const config = { cluster: observed.cluster, node: await nodeSettingsOf(session.host, observed), given: {} };
    return work(contextFor({ ...session, cluster, etcd: session.etcd.using({ cluster }) }, config));
  });
}

/** The same context, with the cluster's stored config in the place of what the node's files tell. */
export async function withStoredConfig(context: Context): Promise<Context> {
  return contextFor(context, { ...context.config, cluster: await readClusterConfiguration(context.cluster) });
}

/** What a cluster says of itself. */
export interface ClusterFacts {
  readonly stored: ResolvedCluster;
  readonly protections: Protections;
  readonly nodes: ReadonlyMap<string, V1Node>;
}

export async function readClusterFacts({ cluster }: Pick<Context, 'cluster'>): Promise<ClusterFacts> {
  const [stored, protections, nodes] = await together([
    readClusterConfiguration(cluster),
    readProtections(cluster),
    readNodes(cluster),
  ]);
  return { stored, protections, nodes };
}

/** Without their lists of images and most of their bookkeeping, which are nearly all of a Node's size. */
async function readNodes(cluster: ClusterPort): Promise<Map<string, V1Node>> {
  const nodes = new Map<string, V1Node>();
  for await (const { metadata: { managedFields, ...metadata } = {}, spec, status = {} } of cluster.each<V1Node>(
    NODES,
  )) {
    const { addresses, nodeInfo, conditions } = status;
    nodes.set(`${metadata.name}`, {
      // They tell who has cordoned it.
      metadata: spec?.unschedulable ? { ...metadata, managedFields } : metadata,
      spec,
      status: { addresses, nodeInfo, conditions: conditions?.filter(({ type }) => type === 'Ready') },
    });
  }
  return nodes;
}

export function roleOf({ metadata: { labels = {} } = {} }: V1Node): InventoryHost['role'] {
  return CONTROL_PLANE_LABEL in labels ? 'control-plane' : ETCD_ROLE in labels ? 'etcd' : 'worker';
}

/** Does the work while this run holds the cluster's Lease. Give the workflows that it runs `hasTurn`. */
export function withLease<T>(
  fleet: Fleet,
  lead: Member,
  work: (turn: Turn) => Promise<T>,
  isRepair = false,
): Promise<T> {
  // This run has these hosts' locks, so whoever took the Lease on one of them is gone.
  const locked = fleet.members.filter(isControlPlane).map(({ name }) => name);
  const holders = [lead.name, ...locked].map((name) => `tkadm cluster on ${name}`).concat(locked);
  const failure: { error?: unknown } = {};
  return throughLead(fleet.on(lead), lead, (context) =>
    inTurn(context, { holders, isRepair }, (turn) =>
      work(turn).catch((error: unknown) => {
        failure.error = error;
        return undefined as T;
      }),
    ),
  ).then((result) => {
    // Thrown out here, it is not taken for a failure of the lead.
    if ('error' in failure) throw failure.error;
    return result;
  });
}
