// Adds this node to etcd. Each step starts from the current state of etcd and the disk, so a killed run can be repeated.

import { together } from '../../base/effects/together.js';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import { etcdComponent, etcdPeerUrl, type InitialMember } from '../../model/components/etcd.js';
import { initialMembersOf, podFlag } from '../../model/components/pods.js';
import { argValue } from '../../model/config/derived.js';
import { type EtcdMember, hasPeerUrl } from '../../ports/etcd/members.js';
import { wasRemoved } from '../../ports/etcd/refusals.js';
import type { Health } from '../../ports/executor/health.js';
import { readManifest } from '../../ports/files/manifests.js';
import { waitForKubelet } from '../diagnosis/wait.js';
import { replacingEtcdPod, stopEtcd, wakeApiServer } from '../rollout/early-pods.js';
import { waitForStaticPods } from '../rollout/wait-for-pods.js';
import { ensureLocalEtcd } from './local.js';

const WITHDRAWAL_TIMEOUT = 5_000;

/** The name, peer URL and data folder that this node's etcd is to have, the user's flags included. */
export function etcdIdentity({ config }: PhaseContext): InitialMember & { readonly data: string } {
  const { args } = etcdComponent(config);
  const [peerUrl = etcdPeerUrl(config.node)] = argValue(args, 'initial-advertise-peer-urls')?.split(',') ?? [];
  return { name: argValue(args, 'name') ?? '', peerUrl, data: `${config.cluster.etcd.local?.dataDir}/member` };
}

export async function hasData(context: PhaseContext): Promise<boolean> {
  return (await context.host.stat(`${etcdIdentity(context).data}/wal`)) !== undefined;
}

/** The member at this node's address, if there is one. It fails for a member that this node cannot stand in for. */
export async function ownMember(
  context: PhaseContext,
  members: readonly EtcdMember[],
): Promise<EtcdMember | undefined> {
  const { name, peerUrl } = etcdIdentity(context);
  const own = members.find((member) => hasPeerUrl(member, peerUrl));
  const namesake = members.find((member) => member !== own && member.name === name && !member.isLearner);
  const rival = namesake ?? (own && !own.isLearner && !(await hasData(context)) ? own : undefined);
  if (!rival) return own;
  throw new TkadmError({
    code: 'etcd-member-exists',
    message: `etcd already has a member ${rival.name} at ${rival.peerUrls.join(', ')}, whose data this host does not have`,
    hint: `If this host replaces it, run \`tkadm etcd member remove ${rival.name}\` on a control plane, and then the same command again.`,
  });
}

/** Makes this node a voter: it is added as a learner, started, and promoted once it has caught up. */
export async function joinEtcd(context: PhaseContext): Promise<void> {
  const { host, etcd, history } = context;
  const { peerUrl } = etcdIdentity(context);
  const startedAmong = initialMembersOf(await readManifest(host, 'etcd'));
  if (history === 'finished' && startedAmong.length > 0) return ensureLocalEtcd(context, startedAmong);

  try {
    // etcd takes one learner at a time, so a host whose kubelet is down must not add one.
    const [before] = await together([etcd.members(), waitForKubelet(context)]);
    await clearEarlierAttempt(context, before);
    if (!(await becomeVoter(context, startedAmong))) return;
  } catch (error) {
    // Also when adding it failed: etcd may have done so without its answer arriving.
    if (!context.signal.aborted) await withdraw(context, peerUrl);
    throw error;
  }
  await wakeApiServer(context);
}

/** Returns whether this node was a learner on the way, rather than a voter already. */
async function becomeVoter(context: PhaseContext, startedAmong: readonly InitialMember[]): Promise<boolean> {
  const { etcd } = context;
  const { name, peerUrl } = etcdIdentity(context);
  const members = await etcd.addLearner(peerUrl);
  const own = members.find((member) => hasPeerUrl(member, peerUrl));
  const current = members.flatMap((member) =>
    member.peerUrls.map((url) => ({ name: member === own ? name : member.name || member.id, peerUrl: url })),
  );
  // etcd reads the list only at its first start. A newer one would restart it for nothing.
  const among = startedAmong.length > 0 && (await hasData(context)) ? startedAmong : current;
  const write = (): Promise<void> => ensureLocalEtcd(context, among);
  await (own?.isLearner ? replacingEtcdPod(context, write) : write());
  // Its own readiness check will not do: from etcd 3.6, a learner fails it.
  await waitForStaticPods(context, ['etcd'], { probe: () => memberHealth(context, peerUrl) });
  if (own) await etcd.promote({ ...own, name });
  return own?.isLearner ?? false;
}

async function memberHealth({ etcd }: PhaseContext, peerUrl: string): Promise<Health> {
  const own = (await etcd.health()).members.find((member) => hasPeerUrl(member, peerUrl));
  if (!own) throw wasRemoved(peerUrl);
  return own.problem ?? true;
}

/** A learner cannot go on without its data or at another address, and data is of no use once its member is gone. */
async function clearEarlierAttempt(context: PhaseContext, members: readonly EtcdMember[]): Promise<void> {
  const { host, etcd, clock, report } = context;
  const own = await ownMember(context, members);
  const manifest = await readManifest(host, 'etcd');
  if (own && (!own.isLearner || (await hasData(context)) === (own.name !== ''))) return;

  const earlierUrl = podFlag(manifest, 'initial-advertise-peer-urls');
  const earlier = own ?? members.find((member) => earlierUrl && hasPeerUrl(member, earlierUrl));
  if (earlier && !earlier.isLearner) throw movedVoter(earlier);
  if (earlier) await etcd.remove(earlier);
  const { data } = etcdIdentity(context);
  if (!manifest && !(await host.stat(data))) return;
  await stopEtcd(context);
  // Inside the data folder, since that is often a volume of its own.
  const aside = `${data}.removed-${clock.now().toISOString().replace(/[-:.]/g, '')}`;
  if (await host.move({ from: data, to: aside }))
    report.warn(`The data of an etcd member that is no longer in the cluster was moved to ${aside}`, {
      hint: 'Delete it once you are sure that you do not need it.',
    });
}

/** Frees the learner's place for other hosts. A voter is left as it is. */
async function withdraw(context: PhaseContext, peerUrl: string): Promise<void> {
  const { etcd, report } = context;
  const briefly = etcd.using({ timeout: WITHDRAWAL_TIMEOUT });
  try {
    const own = (await briefly.members()).find((member) => hasPeerUrl(member, peerUrl));
    if (!own?.isLearner) return;
    await briefly.remove(own);
    await stopEtcd(context);
  } catch (error) {
    report.warn(
      `This node's etcd learner may be left, and other control planes cannot join meanwhile. ${messageOf(error)}`,
      {
        hint: 'The next join on this host takes it up again, and `tkadm reset` removes it.',
      },
    );
  }
}

function movedVoter({ name, peerUrls }: EtcdMember): TkadmError {
  return new TkadmError({
    code: 'etcd-member-exists',
    message: `This node is already the etcd member ${name}, at the other address ${peerUrls.join(', ')}`,
    hint: 'Join with that address, or run `tkadm reset` first.',
  });
}
